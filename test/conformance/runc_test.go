package conformance

import (
	"testing"

	"github.com/glovebox-dev/glovebox/test/stack"
)

// The other tests get crun wherever it works. These are the ones that depend on what the OCI runtime sets up.
func TestCoreUnderRunc(t *testing.T) {
	t.Parallel()
	if ownKernel() {
		return // No OCI runtime but runsc has a part in those.
	}
	ownStacks.Store(t.Name(), stack.Start(t, "--oci-runtime=runc"))
	for name, test := range map[string]func(*testing.T){
		"host files":     TestNoHostFiles,
		"host processes": TestNoHostProcesses,
		"host's devices": TestTheHostKeepsItsDevNull,
		"inheritance":    TestCommandsInheritNothing,
		"other sandbox":  TestNoOtherSandbox,
		"route":          TestNoRouteOut,
		"capabilities":   TestNoCapabilities,
		"guest":          TestCommandsCannotTouchTheGuest,
		"guest's limits": TestTheGuestIsNotStarved,
		"read-only root": TestOnlyScratchFoldersAreWritable,
		"denied file":    TestDeniedFile,
		"inputs":         TestInputsAreReadOnly,
		"syscalls":       TestSyscallOffTheAllowlist,
		"terminal":       TestTerminal,
		"kill":           TestKillEndsAllThatTheCommandStarted,
		"memory":         TestOutOfMemory,
		"disk":           TestOutOfDisk,
	} {
		t.Run(name, test)
	}
}
