package egress

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/netguard"
	"github.com/glovebox-dev/glovebox/internal/policy/engine"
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
}

func (v verdict) secret() string {
	if v.slot == nil {
		return ""
	}
	return v.slot.Binding.Name
}

const riskRead, riskPII = "read", "pii"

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
	if v.refusal == nil && decision.Risk != riskRead {
		v.refusal = needsApproval(fmt.Sprintf("a connection that cannot be inspected has risk %s", decision.Risk),
			"an admin can give the host `risk: read` in the ceiling")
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
	if v.slot, v.refusal = p.findSlot(decision.Scopes, asked.Host, message); v.refusal != nil {
		return v
	}
	if v.slot != nil {
		v.attempt.Scope = v.slot.Binding.Scope
	}
	v.refusal = gate(asked, message, decision.Risk, v.slot)
	return v
}

// findSlot prefers the scope whose token the request presents to one that egress adds by itself.
func (p *permit) findSlot(scopes []engine.Scope, host string, message *credential.Message) (slot *credential.Slot, problem *refusal) {
	for _, scope := range scopes {
		binding := p.binding(scope.Name, host)
		switch {
		case binding == nil:
			problem = denied(fmt.Sprintf("no secret is stored for host %s and scope %s; an admin stores one with `glovebox secret put`", host, scope.Name), "")
		case scope.Env != "":
			if presented := message.Find(binding, p.tokens[scope.Name]); presented != nil {
				return presented, nil
			}
		case slot == nil:
			slot = credential.Add(binding)
		}
	}
	if slot != nil {
		return slot, nil
	}
	return nil, problem
}

// gate refuses what an allowed request may still not do.
func gate(asked engine.Request, message *credential.Message, ceilingRisk string, slot *credential.Slot) *refusal {
	stops := func(risk string) bool {
		return risk == riskPII || risk != riskRead && (!asked.Safe() || message.MayWrite(slot))
	}
	switch {
	case stops(ceilingRisk):
		return needsApproval("the ceiling gives this request risk "+ceilingRisk, "an admin can change the ceiling")
	case slot == nil:
		return nil
	case !asked.TLS:
		return denied("a credential is never sent without TLS; use https", "")
	case strings.EqualFold(asked.Method, http.MethodTrace) || asked.Override == http.MethodTrace:
		return denied("TRACE would echo the credential", "")
	case stops(slot.Binding.Risk):
		return needsApproval(fmt.Sprintf("secret %s has risk %s", slot.Binding.Name, slot.Binding.Risk),
			"if such requests change nothing that matters, an admin can store it with --risk read")
	}
	return nil
}

func needsApproval(why, instead string) *refusal {
	return denied(why+", which needs an approval that this version cannot ask for; "+instead, "")
}
