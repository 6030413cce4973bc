package api

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/durationpb"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// attach reads a run's stream to its end, and returns its standard output.
func (c caller) attach(t testing.TB, request *v1.AttachRunRequest) (stdout string, _ error) {
	t.Helper()
	stream := stack.Must(c.Runs.AttachRun(patient(t), request))(t)
	defer stream.Close()
	var finished bool
	for stream.Receive() {
		finished = stream.Msg().GetFinished() != nil
		if piece := stream.Msg().GetOutput(); piece != nil && !piece.Stderr {
			stdout += string(piece.Data)
		}
	}
	if stream.Err() == nil && !finished {
		t.Error("the stream ended without `finished`")
	}
	return stdout, stream.Err()
}

func TestAReplyKeepsTheFirstFourMiB(t *testing.T) {
	admin := newTenant(t)
	run := stack.Must(admin.Runs.CreateRun(t.Context(), &v1.CreateRunRequest{Isolation: "process", Command: sh(`yes é | head -c 9000000; printf '\377a' >&2`)}))(t)
	for _, run := range []*v1.Run{run, admin.awaitRun(t, run.Id)} {
		stack.Equal(t, "stdout, without the character that the cut split", run.Stdout, strings.Repeat("é\n", 4<<20/3))
		stack.Equal(t, "truncated, raw stdout", fmt.Sprint(run.Truncated, run.StdoutRaw != nil), "true false")
		stack.Equal(t, "stderr", run.Stderr+" "+string(run.StderrRaw), "\uFFFDa \xffa")
	}
	stack.Refused(t, stack.ErrOf(admin.attach(t, &v1.AttachRunRequest{Id: run.Id, StdoutOffset: new(uint64(5 << 20))})), connect.CodeOutOfRange, "stdout_offset")
	stack.Equal(t, "output in a list", stack.All(t, admin.ListRuns(t.Context(), glovebox.RunFilter{}))[0].Stdout, "")
}

func TestABackgroundRunTakesInputAndResumesByOffset(t *testing.T) {
	admin, ctx := newTenant(t), t.Context()
	run := stack.Must(admin.Runs.CreateRun(ctx, &v1.CreateRunRequest{Isolation: "process", Command: []string{"cat"}, Background: true, OpenStdin: true}))(t)
	waited := stack.Must(admin.Runs.GetRun(ctx, &v1.GetRunRequest{Id: run.Id, Wait: durationpb.New(50 * time.Millisecond)}))(t)
	stack.Equal(t, "states", run.State+" "+waited.State, "running running")
	stack.Refused(t, stack.ErrOf(admin.Sandbox(run.SandboxId).Exec(ctx, glovebox.Command{Args: []string{"true"}})), connect.CodeFailedPrecondition, "one run")

	write := func(offset uint64, data string, last bool) (*v1.WriteRunInputResponse, error) {
		return admin.Runs.WriteRunInput(ctx, &v1.WriteRunInputRequest{Id: run.Id, Offset: &offset, Data: []byte(data), Close: last})
	}
	for range 2 {
		stack.Equal(t, "input offset", stack.Must(write(0, "hello ", false))(t).Offset, 6)
	}
	stack.Must(write(6, "world", true))(t)
	stack.Equal(t, "stdout", admin.awaitRun(t, run.Id).Stdout, "hello world")
	stack.Refused(t, stack.ErrOf(write(11, "!", false)), connect.CodeFailedPrecondition, "finished")

	for offset, want := range map[uint64]string{0: "hello world", 6: "world", 11: ""} {
		stack.Equal(t, "stdout from an offset", stack.Must(admin.attach(t, &v1.AttachRunRequest{Id: run.Id, StdoutOffset: &offset}))(t), want)
	}
	stack.Refused(t, stack.ErrOf(admin.attach(t, &v1.AttachRunRequest{Id: run.Id, StdoutOffset: new(uint64(12))})), connect.CodeOutOfRange, "stdout_offset")
}
