package artifacts

import (
	"errors"
	"fmt"
	"strconv"
	"testing"

	"google.golang.org/protobuf/types/known/durationpb"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestStagingSurvivesACrash(t *testing.T) {
	t.Parallel()
	admin, ctx := operator(stack.Start(t)), t.Context()
	const count = 60
	want := map[string]string{}
	for i := range count {
		want[strconv.Itoa(i)] = strconv.Itoa(i)
	}
	for _, victim := range []string{"api", "hostagent"} {
		before := len(admin.objects("staging"))
		sandbox := stack.Must(admin.CreateSandbox(ctx, process))(t)
		run := stack.Must(sandbox.Background(ctx, bash(fmt.Sprintf("for i in {0..%d}; do printf $i >$i; done", count-1)), glovebox.BackgroundOptions{}))(t)
		stack.Eventually(t, func() error {
			if len(admin.objects("staging")) == before {
				return errors.New("staging has not begun")
			}
			return nil
		})
		admin.stack.Kill(t, victim)
		stack.Eventually(t, func() error {
			finished, err := admin.Runs.GetRun(ctx, &v1.GetRunRequest{Id: run.Id, Wait: durationpb.New(stack.Patience)})
			if err == nil {
				stack.Equal(t, "the result without "+victim, finished.Ending+finished.Message, "exited")
				admin.holds(t, finished.Artifacts, want)
			}
			return err
		})
	}
}
