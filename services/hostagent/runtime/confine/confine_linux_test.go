package confine

import (
	"errors"
	"testing"

	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
)

func TestRulesThatTheKernelCannotEnforceAreRefused(t *testing.T) {
	for needed, rules := range map[int]*hostv1.FileRules{0: {Deny: []string{"/etc"}}, 2: {LimitRead: true}, 3: {LimitWrite: true}} {
		for version := range 5 {
			_, err := landlockRules(rules, nil, version)
			if refused := errors.As(err, new(*runtime.RuleError)); refused != (version < needed) {
				t.Errorf("%v under Landlock %d: %v", rules, version, err)
			}
		}
	}
}
