package calls

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/gatev1"
	"github.com/glovebox-dev/glovebox/internal/grant"
	"github.com/glovebox-dev/glovebox/internal/policy"
	"github.com/glovebox-dev/glovebox/internal/policy/engine"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/admit"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/permits"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const riskRead = "read"

// request is one that the tool layer would send.
type request struct {
	given *v1.CallRequest
	asked engine.Request
	// target is the path and the query, as they go out.
	target string
	header http.Header
}

func readRequest(given *v1.CallRequest) (*request, error) {
	address, err := url.Parse(given.Url)
	if err != nil || address.Scheme != "https" && address.Scheme != "http" || address.Hostname() == "" || address.User != nil {
		return nil, fault.Invalid("request.url", "must be an http or https URL with a host and no login")
	}
	port, err := strconv.ParseUint(cmp.Or(address.Port(), map[string]string{"https": "443", "http": "80"}[address.Scheme]), 10, 16)
	if err != nil || port == 0 {
		return nil, fault.Invalid("request.url", "its port must be between 1 and 65535")
	}
	if _, ok := policy.NormalMethod(given.Method); !ok {
		return nil, fault.Invalid("request.method", "%q is not an HTTP method", given.Method)
	}
	r := &request{given: given, target: address.RequestURI(), header: http.Header{}, asked: engine.Request{
		Host: strings.TrimSuffix(address.Hostname(), "."), Port: uint16(port), TLS: address.Scheme == "https",
		Method: given.Method, Path: cmp.Or(address.EscapedPath(), "/"),
	}}
	for _, field := range given.Headers {
		r.header.Add(field.Name, field.Value)
	}
	var agree bool
	if r.asked.Override, agree = engine.MethodOverride(r.header, address.RawQuery); !agree {
		return nil, fault.Denied("the request overrides its method in more than one way")
	}
	r.asked.Override = strings.ToValidUTF8(r.asked.Override, "?")
	return r, nil
}

func (r *request) host() string {
	if r == nil {
		return ""
	}
	return strings.ToLower(r.asked.Host)
}

// writes is also true of a git fetch, which no pack sends in this way.
func (r *request) writes() bool { return r.asked.Method == http.MethodPost || !r.asked.Safe() }

// stopsFor reports whether a risk would hold the same request of a sandbox at the gate.
func (r *request) stopsFor(risk string) bool {
	return risk == admit.PII || risk != riskRead && r.writes()
}

// size takes a body that was not given to be as large as the arguments that it was made from.
func (r *request) size(arguments string) int64 {
	size := len(r.given.Method) + len(r.given.Url) + len(r.given.Body)
	for _, field := range r.given.Headers {
		size += len(field.Name) + len(field.Value)
	}
	if r.given.Body == nil && r.writes() {
		size += len(arguments)
	}
	return int64(size)
}

// forRules is the request as the standing rules read it.
func (r *request) forRules() *gatev1.Request {
	size := uint64(len(r.given.Body))
	if r.given.Body == nil && r.writes() {
		size = grant.InlineBytes + 1
	}
	return &gatev1.Request{
		Method: r.asked.Method, Override: r.asked.Override, Tls: r.asked.TLS, Host: r.asked.Host, Port: uint32(r.asked.Port),
		Target: []byte(r.target), Header: grant.Fields(r.header), Body: r.given.Body, BodySize: size,
	}
}

// judge refuses a request that the call's task may not send, and returns the risk that the ceilings give it.
func (s *Service) judge(ctx context.Context, call db.Call, r *request, scopes []string) (risk string, err error) {
	return s.Permits.JudgeOutside(ctx, call.Tenant, call.TaskID, permits.Outside{Request: r.asked, Accepts: r.given.Accepts, Scopes: scopes})
}

// CheckRequest judges and counts a further request of a call. A grant is for the request that
// was shown, so this refuses one that the call's own risks or the ceilings' would stop.
func (s *Service) CheckRequest(ctx context.Context, p *auth.Principal, req *v1.CheckCallRequestRequest) error {
	call, err := s.underWay(ctx, p, req.Id)
	if err != nil {
		return err
	} else if err := s.Store.CheckRunning(ctx, call.Tenant, p.KeyID); err != nil {
		return err
	}
	r, err := readRequest(req.Request)
	if err != nil {
		return err
	}
	var scopes []string
	if r.host() == call.Host {
		scopes = call.Scopes
	}
	risk, err := s.judge(ctx, call, r, scopes)
	if err != nil {
		return err
	}
	risks := append(call.Risks, risk)
	if i := slices.IndexFunc(risks, r.stopsFor); i >= 0 {
		return fault.Denied("a further %s to %s has risk %s, and would need an approval of its own; call with that URL instead", r.asked.Method, r.host(), risks[i])
	}
	if err := s.Approvals.CountRequest(ctx, atGate(call), r.size("")); err != nil {
		return err
	}
	return s.recordRedirect(ctx, call, r)
}
