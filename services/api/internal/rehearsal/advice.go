package rehearsal

import (
	"fmt"
	"net/http"

	"github.com/glovebox-dev/glovebox/internal/policy/engine"
	"github.com/glovebox-dev/glovebox/internal/policy/target"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// advice says what would help a denial that no added rule does.
func advice(v *v1.EgressVerdict, t target.Target) string {
	const ofKey = "A key's ceiling is fixed, so run the task with another key."
	switch v.Cause {
	case engine.CauseDenyRule:
		switch v.Source {
		case engine.SourcePolicy:
			return fmt.Sprintf("A deny rule beats every allow rule. Remove or narrow the one on line %d of the policy.", v.Line)
		case engine.SourceTenantCeiling:
			return fmt.Sprintf("No policy can lift a ceiling's deny rule. An admin can remove or narrow the one on line %d of the tenant's ceiling.", v.Line)
		}
		return "No policy can lift a ceiling's deny rule. " + ofKey
	case engine.CauseCeiling:
		if v.Source == engine.SourceKeyCeiling {
			return "No policy can exceed a ceiling. " + ofKey
		}
		return "No policy can exceed a ceiling. An admin can widen the tenant's."
	case engine.CauseLabel:
		if v.Source == engine.SourceKeyCeiling {
			return "A task keeps its labels, and the key's ceiling does not accept them here. Make the request from a task without them."
		}
		return "A task keeps its labels. Make the request from a task without them, or an admin can list them under `accepts` for this host in the tenant's ceiling."
	case engine.CauseTrust:
		return "A sandbox's trust is fixed when it starts, and no policy can lift it. Run the work at another trust."
	case engine.CauseRego:
		return "No policy can lift the tenant's Rego. An admin can change the module."
	case causeAddress:
		return "Rules match names only. Connect by name; an operator can name an internal service with `--egress-route`."
	case causeSecret:
		if t.Protocol == "https" && t.Method != http.MethodTrace {
			return "An admin can store a secret with this scope for this host."
		}
		return "Change the request, or take `token_scope` from the rule that matches it."
	case causeProtocol:
		return fmt.Sprintf("A host and port are carried in one way. Change or remove the rule on line %d of the policy.", v.Line)
	case causeUndeclared:
		return "List that risk under `risk` in the policy of a new task, or an admin can give the host `risk: read` in the tenant's ceiling."
	}
	return "No rule can allow it. The program must send another request."
}
