package conformance

import (
	"path"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/glovebox-dev/glovebox/test/stack"
)

// core is the tests that depend on what a runtime sets up.
var core = []func(*testing.T){
	TestNoHostFiles, TestNoHostProcesses, TestTheHostKeepsItsDevNull, TestCommandsInheritNothing, TestNoOtherSandbox, TestNoRouteOut,
	TestNoCapabilities, TestCommandsCannotTouchTheGuest, TestTheGuestIsNotStarved, TestOnlyScratchFoldersAreWritable, TestDeniedFile,
	TestInputsAreReadOnly, TestSyscallOffTheAllowlist, TestTerminal, TestKillEndsAllThatTheCommandStarted, TestOutOfMemory, TestOutOfDisk,
}

// crossings is the tests of what passes into and out of a kernel of the sandbox's own.
var crossings = []func(*testing.T){
	TestStreamsAndExitCodes, TestWriteAndReadFiles, TestConnectionsReachEgressWhole, TestPortsAndSamples, TestAVolumeOutlivesItsSandbox,
	TestACounterSurvivesFivePauses, TestSandboxesOutliveTheHostAgentAndEgress,
}

func nameOf(test func(*testing.T)) string {
	return path.Ext(runtime.FuncForPC(reflect.ValueOf(test).Pointer()).Name())[1:]
}

// corePattern is what -core gives -run.
func corePattern() string {
	var names []string
	for _, test := range slices.Concat(core, crossings) {
		names = append(names, nameOf(test))
	}
	return "^(" + strings.Join(names, "|") + ")$"
}

// The other tests get crun wherever it works.
func TestCoreUnderRunc(t *testing.T) {
	t.Parallel()
	if ownKernel() {
		return // No OCI runtime but runsc has a part in those.
	}
	ownStacks.Store(t.Name(), stack.Start(t, "--oci-runtime=runc"))
	for _, test := range core {
		t.Run(nameOf(test), test)
	}
}
