package artifacts

import (
	"testing"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestUnpromotedArtifactsExpire(t *testing.T) {
	t.Parallel()
	admin := operator(stack.Start(t, "--artifact-ttl=5s"))
	runner := admin.newKey(t, "runner")
	kept := stack.Must(admin.promote(t, admin.stage(t, "kept").Id))(t)
	a := runner.stage(t, "forgotten")
	approval := runner.ask(t, a.Id)

	admin.awaitState(t, a.Id, "expired")
	admin.awaitObjects(t, "staging", 0)
	admin.awaitDenial(t, approval)
	stack.Equal(t, "the event's artifact", admin.awaitEvent(t, "artifact.expired").Details["artifact"], a.Id)
	for _, err := range []error{stack.ErrOf(admin.promote(t, a.Id)), stack.ErrOf(admin.reject(t, a.Id)), stack.ErrOf(admin.read(t, a.Id))} {
		stack.Refused(t, err, connect.CodeFailedPrecondition, "expired")
	}
	stack.Equal(t, "a promoted artifact's bytes", stack.Must(admin.read(t, kept.Id))(t), "kept")
}
