package admit

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/internal/fault"
)

// Replacement refuses a task's new policy if it changes what is fixed when a sandbox starts,
// or what an approver may have agreed to.
func Replacement(currentText, nextText string) error {
	current, err := Policy(currentText)
	if err != nil {
		return err
	}
	next, err := Policy(nextText)
	if err != nil {
		return err
	}
	const advice = "differs from the task's, and only `egress` can change in a live task; keep it as it is, or make a new task"
	if !proto.Equal(current.Files(), next.Files()) {
		return fault.Invalid("policy", "`files` %s", advice)
	}
	if !slices.Equal(current.Declared(), next.Declared()) {
		return fault.Invalid("policy", "`risk` %s", advice)
	}
	if !current.Limits().Equal(next.Limits()) {
		return fault.Invalid("policy", "`limits` %s", advice)
	}
	// A policy that names no profile takes its sandbox's default, which may be either.
	for _, byDefault := range []string{"code", "tool"} {
		if !proto.Equal(current.Syscalls(byDefault), next.Syscalls(byDefault)) {
			return fault.Invalid("policy", "`syscalls` %s", advice)
		}
	}
	return nil
}
