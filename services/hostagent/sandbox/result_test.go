package sandbox

import (
	"strings"
	"testing"
	"time"

	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
)

func TestJudge(t *testing.T) {
	type exit = guestv1.Exit
	// Earlier runs met both limits, which must not count against this one.
	before := runtime.Usage{OOMKills: 3, RefusedForks: 7}
	for name, c := range map[string]struct {
		exit        *exit
		cause       cause
		ooms, forks uint64
		ending      string
		code        int32
		limits      string
		says        string
	}{
		"success":                  {exit: &exit{}, ending: "exited"},
		"137 by choice":            {exit: &exit{Code: 137}, ending: "exited", code: 137},
		"159 by choice":            {exit: &exit{Code: 159}, ending: "exited", code: 159},
		"a signal":                 {exit: &exit{Signal: 15}, ending: "signaled", code: 143},
		"killed from inside":       {exit: &exit{Signal: 9}, ending: "signaled", code: 137},
		"blocked":                  {exit: &exit{Signal: 31}, ending: "blocked_syscall", code: 159, says: "syscalls"},
		"cannot start":             {exit: &exit{Code: 127, StartError: "x\x1b: not found"}, ending: "exited", code: 127, says: "x\uFFFD: not found"},
		"timeout":                  {exit: &exit{Signal: 9}, cause: causeTimeout, ending: "timeout", code: 124, says: "2s"},
		"timeout, silent guest":    {cause: causeTimeout, ending: "timeout", code: 124, says: "2s"},
		"done just in time":        {exit: &exit{Code: 3}, cause: causeTimeout, ending: "exited", code: 3},
		"timeout after an OOM":     {exit: &exit{Signal: 9}, cause: causeTimeout, ooms: 1, ending: "timeout", code: 124, limits: "memory", says: "2s"},
		"time to live":             {exit: &exit{Signal: 9}, cause: causeExpired, ending: "timeout", code: 124, says: "time to live"},
		"killed":                   {exit: &exit{Signal: 9}, cause: causeKilled, ending: "killed", code: 137},
		"no account":               {ending: "lost", code: 125, says: "unknown"},
		"killed with a lost guest": {exit: &exit{Signal: 9}, cause: causeLost, ending: "lost", code: 125, says: "unknown"},
		"out of memory":            {exit: &exit{Signal: 9}, ooms: 1, ending: "out_of_memory", code: 137, limits: "memory", says: "64 MiB"},
		"a shell passes it on":     {exit: &exit{Code: 137}, ooms: 1, ending: "out_of_memory", code: 137, limits: "memory", says: "64 MiB"},
		"only a child ran out":     {exit: &exit{}, ooms: 1, ending: "exited", limits: "memory", says: "--memory"},
		"out of processes":         {exit: &exit{Code: 1}, forks: 1, ending: "exited", code: 1, limits: "processes", says: "20 processes"},
		"out of disk":              {exit: &exit{Code: 1, DiskFull: true}, ending: "exited", code: 1, limits: "disk", says: "32 MiB"},
		"out of everything":        {exit: &exit{DiskFull: true}, ooms: 1, forks: 1, ending: "exited", limits: "disk processes memory", says: "--memory"},
		"an impossible code":       {exit: &exit{Code: -1}, ending: "exited", code: 255},
		"an impossible signal":     {exit: &exit{Signal: -1}, ending: "signaled", code: 255},
	} {
		after := runtime.Usage{OOMKills: before.OOMKills + c.ooms, RefusedForks: before.RefusedForks + c.forks}
		got := judge(c.exit, runRecord{Timeout: 2 * time.Second, Cause: c.cause, Before: before}, after, record{MemoryMiB: 64, MaxProcesses: 20})
		if got.Ending != c.ending || got.ExitCode != c.code || strings.Join(got.LimitsHit, " ") != c.limits ||
			!strings.Contains(got.Message, c.says) || (got.Message == "") != (c.says == "") {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
