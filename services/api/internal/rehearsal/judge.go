// Package rehearsal answers questions about a permit with the code that egress decides with.
// It sends nothing, resolves no name, and does not ask the gate.
package rehearsal

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/hostname"
	"github.com/glovebox-dev/glovebox/internal/policy"
	"github.com/glovebox-dev/glovebox/internal/policy/engine"
	"github.com/glovebox-dev/glovebox/internal/policy/stake"
	"github.com/glovebox-dev/glovebox/internal/policy/target"
	"github.com/glovebox-dev/glovebox/internal/policy/urlpath"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// The outcomes of a verdict.
const (
	Allowed = "allowed"
	Held    = "held"
	Denied  = "denied"
)

// The causes of a denial that lie outside the engine.
const (
	causeAddress    = "address"
	causeMalformed  = "malformed"
	causeProtocol   = "protocol"
	causeSecret     = "secret"
	causeUndeclared = "undeclared"
)

// judge holds one permit.
type judge struct {
	*egressv1.Permit
	parsed *policy.Policy
	engine *engine.Engine
}

func newJudge(permit *egressv1.Permit) (*judge, error) {
	parsed, err := policy.Parse(permit.Rules.Policy)
	if err != nil {
		return nil, err
	}
	decider, err := engine.New(permit.Rules)
	return &judge{permit, parsed, decider}, err
}

// verdict leaves in Rule what the engine offers, which is not checked yet.
func (j *judge) verdict(ctx context.Context, t target.Target) (*v1.EgressVerdict, error) {
	v := &v1.EgressVerdict{Outcome: Denied, Trust: j.Rules.Trust, Labels: j.Rules.Labels}
	if _, err := hostname.Normal(t.Host); errors.Is(err, hostname.ErrAddress) {
		return deny(v, causeAddress, "an IP address cannot be allowed; connect by name"), nil
	}
	connection, err := j.engine.Connect(ctx, t.Host, t.Port)
	switch {
	case err != nil && t.Opaque(): // A request is judged anew.
		return j.failure(ctx, v, err)
	case connection.Mode == engine.Passthrough && t.Protocol != "https" && t.Protocol != "passthrough":
		take(v, connection)
		v.Rule = j.engine.Suggest(ctx, t.Host, t.Port, engine.TCP)
		return deny(v, causeProtocol, "the policy passes only TLS through here, and this is another protocol"), nil
	case connection.Mode != engine.Inspect:
		return j.tunnel(v, connection), nil
	case t.Opaque():
		return j.uncarried(ctx, v, t, connection)
	}
	return j.request(ctx, v, t)
}

// failure is the verdict where the rules cannot be evaluated, as when the tenant's Rego has a type error.
func (j *judge) failure(ctx context.Context, v *v1.EgressVerdict, err error) (*v1.EgressVerdict, error) {
	if ctx.Err() != nil || j.Rules.Rego == "" {
		return nil, err
	}
	v.Source = engine.SourceRego
	return deny(v, engine.CauseRego, fmt.Sprintf("the policy could not be evaluated: %v", err)), nil
}

func (j *judge) tunnel(v *v1.EgressVerdict, connection engine.Decision) *v1.EgressVerdict {
	take(v, connection)
	s := stake.OfConnection(connection)
	if !j.declares(s.Risks...) {
		return deny(v, causeUndeclared, s.Reason+", so it must be approved before the task starts")
	}
	return pass(v, s, connection.Risk)
}

func (j *judge) declares(risks ...string) bool {
	return !slices.ContainsFunc(risks, func(risk string) bool { return !slices.Contains(j.parsed.Declared(), risk) })
}

// uncarried is the verdict on a connection that egress would inspect or refuse.
func (j *judge) uncarried(ctx context.Context, v *v1.EgressVerdict, t target.Target, connection engine.Decision) (*v1.EgressVerdict, error) {
	mode := engine.TCP
	if t.Protocol == "passthrough" {
		mode = engine.Passthrough
	}
	own, err := j.engine.Carry(ctx, t.Host, t.Port, mode)
	if err != nil {
		return j.failure(ctx, v, err)
	}
	if connection.Allow && (own.Allow || own.Cause == engine.CauseUnlisted) {
		take(v, connection)
		deny(v, causeProtocol, "the policy allows only HTTP here, and this is another protocol")
	} else {
		take(v, own)
	}
	v.Rule = j.engine.Suggest(ctx, t.Host, t.Port, mode)
	return v, nil
}

func (j *judge) request(ctx context.Context, v *v1.EgressVerdict, t target.Target) (*v1.EgressVerdict, error) {
	asked := engine.Request{Host: t.Host, Port: t.Port, TLS: t.Protocol == "https", Method: t.Method, Path: t.Path, Upgrade: t.Upgrade}
	head := &http.Request{Method: t.Method, URL: &url.URL{RawQuery: t.Query}, Header: http.Header{}}
	if strings.HasSuffix(t.Path, "/git-upload-pack") {
		head.Header.Set("Content-Type", stake.GitFetchType)
	}
	var agree bool
	if asked.Override, agree = engine.MethodOverride(nil, t.Query); !agree {
		return deny(v, causeMalformed, "the request overrides its method in more than one way"), nil
	} else if strings.EqualFold(t.Method, http.MethodConnect) {
		return deny(v, causeMalformed, "CONNECT is not passed on; programs need no proxy setting here"), nil
	}
	decision, err := j.engine.Decide(ctx, asked)
	if err != nil {
		return j.failure(ctx, v, err)
	}
	if readings, _ := urlpath.Readings(t.Path); len(readings) > 1 {
		for _, reading := range readings {
			v.Readings = append(v.Readings, strings.ToValidUTF8(reading, "\uFFFD"))
		}
	}
	if take(v, decision); !decision.Allow {
		return v, nil
	}
	secret, refusal := stake.Secret(decision.Scopes, j.Bindings, t.Host, func(*egressv1.Binding) bool { return true })
	for _, rule := range j.parsed.Egress().Allow {
		if rule.Scope != "" && (secret == nil || rule.Scope == secret.Scope) && slices.Contains(decision.Lines, rule.Line) {
			v.Line, v.Scope = uint32(rule.Line), rule.Scope
			break
		}
	}
	var s stake.Stake
	if refusal == "" {
		s, refusal = stake.OfRequest(asked, head, decision, secret)
	}
	if refusal != "" {
		return deny(v, causeSecret, refusal), nil
	}
	return pass(v, s, higher(decision.Risk, secret.GetRisk())), nil
}

func take(v *v1.EgressVerdict, decision engine.Decision) {
	v.Cause, v.Reason, v.Source, v.Rule = decision.Cause, decision.Reason, decision.Source, decision.Fix
	if v.Cause == "" {
		v.Cause = causeMalformed
	}
	if len(decision.Lines) > 0 {
		v.Line = uint32(decision.Lines[0])
	}
}

func deny(v *v1.EgressVerdict, cause, reason string) *v1.EgressVerdict {
	v.Cause, v.Reason = cause, reason
	return v
}

func pass(v *v1.EgressVerdict, s stake.Stake, risk string) *v1.EgressVerdict {
	v.Outcome, v.Risk = Allowed, risk
	what := map[string]string{engine.CauseRule: "the rule", engine.CausePreset: "a preset", engine.CauseDefault: "`default: public`"}[v.Cause]
	if v.Reason = fmt.Sprintf("%s on line %d allows it", what, v.Line); s.Stops() {
		v.Outcome, v.Reason = Held, s.Reason
	}
	return v
}

func higher(a, b string) string {
	if slices.Index(policy.Risks(), b) > slices.Index(policy.Risks(), a) {
		return b
	}
	return a
}
