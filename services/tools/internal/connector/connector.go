// Package connector does the calls of `http` packs, each as one request by the tool layer itself.
//
// A request is built twice from the same arguments: with its credentials' names
// for the gate, and with their values to be sent. Whatever comes back is scrubbed
// before anything else reads it, and none of it is logged.
package connector

import (
	"context"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/netguard"
	"github.com/glovebox-dev/glovebox/internal/pack"
	"github.com/glovebox-dev/glovebox/internal/secretstore"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
	"github.com/glovebox-dev/glovebox/services/tools/internal/credentials"
)

// maxJudgedBody is the longest body that the gate takes with a request.
const maxJudgedBody = 1 << 20

// Credentials are a tenant's, as a [credentials.Service] has them.
type Credentials interface {
	Describe(ctx context.Context, tenant, name string) (credentials.Credential, error)
	ValueFor(ctx context.Context, tenant string, c credentials.Credential, host string) (secretstore.Value, error)
}

// Runner is a [call.Runner].
type Runner struct {
	credentials Credentials
	dialer      *netguard.Dialer
}

// New returns a runner whose every connection goes through dialer.
func New(credentials Credentials, dialer *netguard.Dialer) *Runner {
	return &Runner{credentials: credentials, dialer: dialer}
}

// exchange is one call.
type exchange struct {
	*Runner
	*call.Call
	http *pack.HTTP
	// known are the credentials that the manifest or the approval names.
	known []credentials.Credential
	// first is the request without the credentials' values.
	first *pack.Request
	// write is set if the request may change something, and so is sent at most once.
	write    bool
	scrubber scrubber
	// status is that of the last reply, and connected whether any byte can have left.
	status    int
	connected bool
}

// Prepare implements [call.Runner].
func (r *Runner) Prepare(ctx context.Context, c *call.Call) (*call.Plan, error) {
	e := &exchange{Runner: r, Call: c, http: c.Pack.HTTP}
	names := c.Pack.Secrets()
	var problems []pack.Problem
	if e.http.AnyHost() {
		names = c.Pack.Terms.Secrets
		e.first, problems = wholeRequest(c.Arguments)
	} else {
		placeholders := map[string]string{}
		for _, name := range names {
			placeholders[name] = "${vault:" + name + "}"
		}
		e.first, problems = e.http.Request(c.Arguments, placeholders)
	}
	if problems != nil {
		return nil, unsendable(problems...)
	}
	if err := e.checkReach(e.first.URL); err != nil {
		return nil, err
	}
	for _, name := range names {
		credential, err := r.credentials.Describe(ctx, c.Caller.Tenant, name)
		if err != nil {
			return nil, err
		}
		e.known = append(e.known, credential)
	}
	sent, refusal := e.credentialsFor(e.first)
	if refusal != nil {
		return nil, refusal
	}

	plan := &call.Plan{Effect: e.first.Method + " " + e.first.URL.String(), Request: e.judged(e.first), Do: e.do}
	overridden := overridesMethod(e.first)
	if overridden {
		plan.Effect += ", with a method override"
	}
	unsafe := overridden || !pack.IsSafe(e.first.Method)
	plan.Risks = risks(c.Pack.Risk, e.http.Method != "", unsafe, sent)
	e.write = unsafe || slices.ContainsFunc(plan.Risks, func(risk string) bool { return risk != pii })
	for _, credential := range sent {
		plan.Scopes = append(plan.Scopes, credential.Scope)
	}
	slices.Sort(plan.Scopes)
	plan.Scopes = slices.Compact(plan.Scopes)
	return plan, nil
}

const pii = "pii"

// risks returns those for which a request stops at the gate, from the lowest. A pack with a fixed
// method stops whatever that is, since its author may know that a GET writes.
func risks(ofPack string, fixedMethod, unsafe bool, sent []credentials.Credential) []string {
	return slices.DeleteFunc(pack.Risks()[1:], func(risk string) bool {
		stops := unsafe || risk == pii
		ofCredential := slices.ContainsFunc(sent, func(c credentials.Credential) bool { return c.Risk == risk })
		held := risk == ofPack && (stops || fixedMethod) || ofCredential && stops
		return !held
	})
}

// methodParameter matches the names that frameworks take a method from. PHP takes a dot for _.
var methodParameter = regexp.MustCompile(`(?i)^\s*([_.]method|\$httpMethod)($|[^a-z0-9_])`)

// overridesMethod need not look into a body, since no request with a safe method has one.
func overridesMethod(r *pack.Request) bool {
	for pair := range strings.FieldsFuncSeq(r.URL.RawQuery, func(c rune) bool { return c == '&' || c == ';' }) {
		written, _, _ := strings.Cut(pair, "=")
		if name, _ := url.QueryUnescape(written); methodParameter.MatchString(name) {
			return true
		}
	}
	return slices.ContainsFunc(slices.Collect(maps.Keys(r.Header)), pack.OverridesMethod)
}

// judged is a request as the gate sees it.
func (e *exchange) judged(r *pack.Request) *v1.CallRequest {
	request := &v1.CallRequest{Method: r.Method, Url: r.URL.String(), Accepts: e.Pack.Terms.Accepts}
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		request.Headers = append(request.Headers, &v1.Header{Name: name, Value: r.Header[name][0]})
	}
	if len(r.Body) <= maxJudgedBody {
		request.Body = append([]byte{}, r.Body...)
	}
	return request
}

func unsendable(problems ...pack.Problem) *call.Error {
	return call.Misfit(call.InvalidArguments, "the arguments cannot be sent", problems)
}
