// Package stake says, of what the engine allows, which secret goes with it and
// whether it stops at the gate. Egress acts on that, and the API foretells it.
package stake

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/hostname"
	"github.com/glovebox-dev/glovebox/internal/policy/engine"
)

const riskRead, riskPII = "read", "pii"

// Stake is why something stops at the gate.
type Stake struct {
	Risks  []string
	Reason string
	// Write is false for what stops although it only reads.
	Write bool
}

// Stops reports whether it may go on only through the gate.
func (s Stake) Stops() bool { return len(s.Risks) > 0 }

func (s *Stake) add(risk, reason string) {
	if !slices.Contains(s.Risks, risk) {
		s.Risks = append(s.Risks, risk)
	}
	s.Reason = strings.TrimPrefix(s.Reason+"; "+reason, "; ")
}

// OfConnection weighs an allowed connection that is not inspected.
func OfConnection(decision engine.Decision) (s Stake) {
	for _, risk := range ruleRisks(decision) {
		s.add(risk, "a connection that cannot be inspected has risk "+risk)
	}
	return s
}

// OfRequest weighs an allowed request, of which it reads only the head. secret is nil if it
// gets none. A refusal says what it may never do with one.
func OfRequest(asked engine.Request, r *http.Request, decision engine.Decision, secret *egressv1.Binding) (s Stake, refusal string) {
	risks := ruleRisks(decision)
	if len(risks) == 0 && secret == nil {
		return s, ""
	}
	writes := !asked.Safe() || mayWrite(r, secret.GetAws() != nil)
	stops := func(risk string) bool { return risk == riskPII || risk != riskRead && writes }
	for _, risk := range risks {
		if stops(risk) {
			s.add(risk, "the ceiling or the policy gives this request risk "+risk)
		}
	}
	switch {
	case secret == nil:
	case !asked.TLS:
		return s, "a credential is never sent without TLS; use https"
	case strings.EqualFold(asked.Method, http.MethodTrace) || asked.Override == http.MethodTrace:
		return s, "TRACE would echo the credential"
	case stops(secret.Risk):
		s.add(secret.Risk, fmt.Sprintf("secret %s has risk %s", secret.Name, secret.Risk))
	}
	s.Write = writes && s.Stops()
	return s, ""
}

// ruleRisks returns the risks above read that rules give. One that a policy has raised does not
// take the place of the ceiling's, for which there may be standing rules.
func ruleRisks(decision engine.Decision) []string {
	switch {
	case decision.Risk == riskRead:
		return nil
	case decision.CeilingRisk == riskRead || decision.CeilingRisk == decision.Risk:
		return []string{decision.Risk}
	}
	return []string{decision.CeilingRisk, decision.Risk}
}

// Secret returns the one of stored that goes with a request, if any. It prefers the
// first whose token the request presents to one that egress adds by itself.
func Secret(scopes []engine.Scope, stored []*egressv1.Binding, host string, presents func(*egressv1.Binding) bool) (secret *egressv1.Binding, refusal string) {
	for _, scope := range scopes {
		i := slices.IndexFunc(stored, func(b *egressv1.Binding) bool { return b.Scope == scope.Name && hostname.Among(b.Hosts, host) })
		switch {
		case i < 0:
			refusal = fmt.Sprintf("no secret is stored for host %s and scope %s; an admin stores one with `glovebox secret put`", host, scope.Name)
		case scope.Env != "":
			if presents(stored[i]) {
				return stored[i], ""
			}
		case secret == nil:
			secret = stored[i]
		}
	}
	if secret != nil {
		return secret, ""
	}
	return nil, refusal
}
