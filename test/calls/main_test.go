// Package calls tests the sandbox layer's side of tool calls, by playing the tool layer.
// Every host that a sandbox here may reach has a route to loopback, and the API sends nothing.
package calls

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/glovebox-dev/glovebox/test/selfsigned"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// The API knows both tokens, as it would while they are changed.
const token, nextToken = "made-up-token", "made-up-next-token"

var check = stack.Check

func nameOf(run func(*world)) string {
	name := runtime.FuncForPC(reflect.ValueOf(run).Pointer()).Name()
	return name[strings.LastIndexByte(name, '.')+1:]
}

// TestCalls runs each case in a tenant of its own. Routes are fixed when egress starts.
func TestCalls(t *testing.T) {
	together := []func(*world){
		neitherKeyNorTokenActsAlone, aDelegateHasAShortReach, toolChangesAreLogged,
		everyCallIsRecorded, refusalsAreRecorded, noTextBreaksACall, callsShareTasksByName, namedTasksAreBounded, stopsEndCalls, budgetsRefuseCalls, deadCallsAreSwept,
		aCallsSandboxHasItsOwnPolicy, aCallsSandboxIsAdmitted, aCallsSandboxHasItsTasksLabelsAndLimits,
		aGrantCoversItsCallsSandbox, aGrantCoversNoMoreThanWasShown, aGrantCoversAConnection,
		aRiskyCallHappensOnce, aGrantIsForOneExactCall, effectsSettleAWrite, racingCallsSpendOneGrant, aDenialAnswersRepeats,
		writeLimitsCountCalls, noKeyThrottlesTheEndOfAnothersCall, nobodyApprovesTheirOwnCall, standingRulesDecideCalls, aCallIsNoWayAroundADenyRule,
		anApproverSeesTheCall, aLabelledTasksCallIsWithheld,
		ceilingsBindRequests, labelsBindRequests, aRedirectNeedsNoApproval, requestLimitsCountCalls,
	}
	alone := []func(*world){anAbandonedRunIsKilled, aCallSurvivesTheAPI, onlyRiskyCallsNeedTheGate, aRestartVoidsACallsGrant}

	certificate, trusted := selfsigned.New(t, shopHost, otherHost), filepath.Join(t.TempDir(), "ca.pem")
	check(t, os.WriteFile(trusted, certificate.PEM, 0o600))
	flags, origins := []string{"--egress-ca=" + trusted}, map[string]*origin{}
	for _, run := range append(together, alone...) {
		tenant := strings.ToLower(nameOf(run))
		origins[tenant] = newOrigin(t, certificate)
		for _, host := range []string{shopHost, otherHost} {
			flags = append(flags, fmt.Sprintf("--egress-route=%s:443=%s@%s", host, origins[tenant].Listener.Addr(), tenant))
		}
	}
	instance := stack.StartLone(t, flags...)
	instance.Services["api"].Stop(t)
	instance.Services["api"].Start(t, "--listen="+strings.TrimPrefix(instance.URL, "http://"),
		fmt.Sprintf("--tools-token-sha256=%x", sha256.Sum256([]byte(token))), fmt.Sprintf("--tools-token-sha256=%x", sha256.Sum256([]byte(nextToken))))

	runAll := func(t *testing.T, cases []func(*world), parallel bool) {
		for _, run := range cases {
			t.Run(nameOf(run), func(t *testing.T) {
				if parallel {
					t.Parallel()
				}
				tenant := strings.ToLower(nameOf(run))
				run(newWorld(t, instance, tenant, origins[tenant]))
			})
		}
	}
	t.Run("together", func(t *testing.T) { runAll(t, together, true) })
	runAll(t, alone, false)
}
