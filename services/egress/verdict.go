package egress

import (
	"net/http"
	"slices"

	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/netguard"
	"github.com/glovebox-dev/glovebox/internal/policy/engine"
	"github.com/glovebox-dev/glovebox/internal/policy/stake"
	"github.com/glovebox-dev/glovebox/services/egress/attempts"
	"github.com/glovebox-dev/glovebox/services/egress/credential"
)

// verdict is what becomes of a connection or a request. It feeds the reply and the record alike.
type verdict struct {
	attempt attempts.Attempt
	// refusal is nil for what may go on.
	refusal *refusal
	mode    engine.Mode
	reach   netguard.Reach
	// slot is where a credential goes, if one does.
	slot *credential.Slot
	// stake has risks if it may go on only through the gate.
	stake stake.Stake
}

// after refuses what an earlier verdict let out, unless this one lets it out on the same terms.
func (v verdict) after(first verdict) verdict {
	isNew := func(risk string) bool { return !slices.Contains(first.stake.Risks, risk) }
	switch {
	case v.refusal != nil:
	case v.mode != first.mode:
		v.refusal = denied("the policy now treats this host in another way; connect again", "")
	case v.secret() != first.secret():
		v.refusal = denied("the policy no longer gives it its credential", "")
	case slices.ContainsFunc(v.stake.Risks, isNew), v.stake.Write && !first.stake.Write:
		v.refusal = denied(v.stake.Reason+", which needs an approval that it does not have", "")
	}
	return v
}

func (v verdict) secret() string {
	if v.slot == nil {
		return ""
	}
	return v.slot.Binding.Name
}

const riskPII = "pii"

// take notes the engine's answer.
func (v *verdict) take(decision engine.Decision, err error) {
	v.mode = decision.Mode
	if decision.Mirror {
		v.reach = netguard.Private
	}
	if err != nil {
		v.mode, v.refusal = engine.Inspect, failed(http.StatusServiceUnavailable, "the policy could not be evaluated: %v", err)
	} else if !decision.Allow {
		v.refusal = denied(decision.Reason, decision.Fix)
	}
}

// judgeConnection decides on the name and port alone.
func (c *connection) judgeConnection(p *permit) verdict {
	v := verdict{attempt: c.attempt(""), mode: engine.Inspect}
	if c.isLiteral() {
		v.refusal = denied("an IP address cannot be allowed; connect by name", "")
		return v
	}
	decision, err := p.engine.Connect(c.life, c.to.Host, c.to.Port)
	v.take(decision, err)
	switch v.mode {
	case engine.Inspect:
		return v
	case engine.TCP:
		v.attempt.Protocol = attempts.TCP
	default:
		v.attempt.Protocol = attempts.Passthrough
	}
	if v.refusal == nil {
		v.stake = stake.OfConnection(decision)
	}
	return v
}

// judgeRequest decides on one request, and finds where its credential goes.
func (c *connection) judgeRequest(p *permit, asked engine.Request, message *credential.Message) verdict {
	v := verdict{attempt: c.requestAttempt(asked)}
	decision, err := p.engine.Decide(c.life, asked)
	if v.take(decision, err); v.refusal != nil {
		return v
	}
	for _, presented := range message.Tokens(p.Bindings) {
		if !p.issued(presented) {
			v.refusal = denied("the request carries a token that was not issued to this sandbox", "")
			return v
		}
	}
	var presented *credential.Slot
	secret, problem := stake.Secret(decision.Scopes, p.Bindings, asked.Host, func(binding *egressv1.Binding) bool {
		presented = message.Find(binding, p.tokens[binding.Scope])
		return presented != nil
	})
	if v.slot = presented; secret != nil {
		if v.attempt.Scope = secret.Scope; presented == nil {
			v.slot = credential.Add(secret)
		}
	}
	if problem == "" {
		v.stake, problem = stake.OfRequest(asked, message.Request(), decision, secret)
	}
	if problem != "" {
		v.refusal = denied(problem, "")
	}
	return v
}
