package glovebox

import (
	"cmp"
	"fmt"
	"strings"
)

// Shell returns the Args that run a script in /bin/sh.
func Shell(script string) []string { return []string{"/bin/sh", "-c", script} }

// CommandError is a command that did not exit with 0. Only [Check] returns it.
type CommandError struct{ Run *Run }

func (e *CommandError) Error() string {
	said := strings.TrimSpace(e.Run.GetStderr())
	said = cmp.Or(e.Run.GetMessage(), strings.ToValidUTF8(said[max(len(said)-2000, 0):], ""))
	return strings.TrimSuffix(fmt.Sprintf("%s ended with code %d (%s): %s", e.Run.GetId(), e.Run.GetExitCode(), e.Run.GetEnding(), said), ": ")
}

// Check turns a command that failed into a [*CommandError]: run, err := glovebox.Check(sandbox.Exec(ctx, command)).
func Check(run *Run, err error) (*Run, error) {
	if err == nil && (run.GetEnding() != "exited" || run.GetExitCode() != 0) {
		err = &CommandError{Run: run}
	}
	return run, err
}
