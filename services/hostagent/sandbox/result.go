package sandbox

import (
	"cmp"
	"fmt"
	"syscall"

	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/phrase"
	"github.com/glovebox-dev/glovebox/services/hostagent/guestconn"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
)

// cause is why the host killed a run.
type cause string

const (
	causeTimeout cause = "timeout"
	causeExpired cause = "expired"
	causeKilled  cause = "killed"
	causeLost    cause = "lost"
)

func causeOf(sandboxEnding string) cause {
	switch sandboxEnding {
	case endKilled:
		return causeKilled
	case endLost:
		return causeLost
	default:
		return causeExpired
	}
}

const (
	exitTimeout = 124
	exitLost    = 125
	exitSignal  = 128
	exitKilled  = exitSignal + int32(syscall.SIGKILL)
)

// judge names how a run ended, from the guest's account (nil if it gave none)
// and from what the host itself did and measured.
func judge(exit *guestv1.Exit, run runRecord, after runtime.Usage, box record) *hostv1.Result {
	result := &hostv1.Result{Ending: "exited", ExitCode: exit.GetCode() & 0xff, StdoutSize: exit.GetStdoutSize(), StderrSize: exit.GetStderrSize()}
	signal := syscall.Signal(exit.GetSignal() & 0x7f)
	if signal != 0 {
		result.Ending, result.ExitCode = "signaled", exitSignal+int32(signal)
	}
	if exit.GetOutputs() {
		result.OutputsUser = cmp.Or(run.User, "user")
	}
	hit := func(limit, message string) {
		result.LimitsHit, result.Message = append(result.LimitsHit, limit), message
	}
	if exit.GetDiskFull() && box.DiskMiB > 0 {
		hit("disk", fmt.Sprintf("the sandbox's disk of %d MiB, or /dev/shm, is full; raise --disk", box.DiskMiB))
	} else if exit.GetDiskFull() {
		hit("disk", fmt.Sprintf("the sandbox's disk is full: files may take half its memory, %d MiB; raise --memory or add --disk", box.MemoryMiB/2))
	}
	if after.RefusedForks > run.Before.RefusedForks || exit.GetOutOfProcesses() {
		hit("processes", fmt.Sprintf("the sandbox reached its limit of %d processes and threads; raise --max-processes", box.MaxProcesses))
	}
	outOfMemory := after.OOMKills > run.Before.OOMKills || exit.GetOutOfMemory()
	if outOfMemory {
		hit("memory", fmt.Sprintf("a process was killed at the sandbox's memory limit of %d MiB; raise --memory", box.MemoryMiB))
	}

	// A command that ended by itself just before the host's kill keeps its own ending.
	killed := exit == nil || signal == syscall.SIGKILL
	switch {
	case killed && run.Cause == causeTimeout:
		result.Ending, result.ExitCode = "timeout", exitTimeout
		result.Message = fmt.Sprintf("%s of %v", phrase.CommandTimedOut, run.Timeout)
	case killed && run.Cause == causeExpired:
		result.Ending, result.ExitCode, result.Message = "timeout", exitTimeout, "the sandbox reached its time to live"
	case killed && run.Cause == causeKilled:
		result.Ending, result.ExitCode = "killed", exitKilled
	case exit == nil && outOfMemory:
		result.Ending, result.ExitCode = "out_of_memory", exitKilled
		result.Message = fmt.Sprintf("the sandbox went far past its memory limit of %d MiB, and was ended; raise --memory", box.MemoryMiB)
	case exit == nil || killed && run.Cause == causeLost:
		result.Ending, result.ExitCode, result.Message = "lost", exitLost, "the sandbox stopped answering, so the command's outcome is unknown"
	case exit.StartError != "":
		result.Message = guestconn.Clip(exit.StartError)
	case outOfMemory && result.ExitCode == exitKilled:
		// This also catches a shell that passes on its child's death.
		result.Ending = "out_of_memory"
	case signal == syscall.SIGSYS:
		result.Ending = "blocked_syscall"
		result.Message = "the command made a system call that its profile does not allow; see `syscalls` in the policy"
	}
	return result
}
