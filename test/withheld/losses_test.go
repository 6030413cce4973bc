package withheld

import (
	"bufio"
	"context"
	"errors"
	"net"
	"net/http"
	"strings"
	"testing"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestOutputsThatAreLeftOutAreReported(t *testing.T) {
	r := uncleared(t)
	run := stack.Must(r.Runs.CreateRun(r.ctx, alone("cd /outputs; mkfifo other $(cat /inputs/secret)")))(t)
	for _, run := range []*v1.Run{
		run, stack.Must(r.Runs.GetRun(r.ctx, &v1.GetRunRequest{Id: run.Id}))(t), stack.Must(r.Runs.ListRuns(r.ctx, &v1.ListRunsRequest{}))(t).Items[0],
	} {
		stack.Contains(t, run.Message, "not staged from /outputs: some files (not a regular file)")
		r.way("the run", wire(run, nil))
	}
}

func TestListsAndStartsSayWithheld(t *testing.T) {
	eachReader(t, func(t *testing.T, r reader) {
		stream := stack.Must(r.Runs.StreamRun(r.ctx, &v1.StreamRunRequest{Run: alone("true")}))(t)
		stack.Equal(t, "started", stream.Receive(), true)
		stack.Equal(t, "withheld at the start", stream.Msg().GetStarted().GetWithheld(), !r.cleared)
		_, _, err := rest(stream, nil)
		stack.Check(t, err)
		stack.Equal(t, "withheld in a list", stack.Must(r.Runs.ListRuns(r.ctx, &v1.ListRunsRequest{}))(t).Items[0].Withheld, !r.cleared)
	})
}

func TestARepeatedDownloadNamesTheSameArtifact(t *testing.T) {
	r := uncleared(t)
	sandbox := r.sandbox(secret...)
	r.exec(sandbox, plant)
	for range 3 {
		r.checkStaged(streamed(r.Files.ReadFile(r.ctx, &v1.ReadFileRequest{SandboxId: sandbox.ID, Path: "out/file"})), marker+"\n")
		r.way("ReadFolder", streamed(r.Files.ReadFolder(r.ctx, &v1.ReadFolderRequest{SandboxId: sandbox.ID, Path: "out"})))
	}
	stack.Equal(t, "artifacts", len(stack.Must(r.Artifacts.ListArtifacts(r.ctx, &v1.ListArtifactsRequest{}))(t).Items), 2)
}

func TestADisconnectKeepsWhatWasRead(t *testing.T) {
	r := uncleared(t)
	sandbox := r.sandbox(secret...)
	ctx, hangUp := context.WithCancel(r.ctx)
	defer hangUp()
	// A host holds less than this, so the command gets past it only once the API has read the start.
	stream := stack.Must(r.Runs.StreamRun(ctx, &v1.StreamRunRequest{Run: &v1.CreateRunRequest{
		SandboxId: sandbox.ID, Command: sh("cat /inputs/secret; head -c 32M /dev/zero; touch written; sleep 600"),
	}}))(t)
	stack.Equal(t, "started", stream.Receive(), true)
	r.exec(sandbox, "until [ -e written ]; do sleep 0.01; done")
	hangUp()
	var items []*v1.Artifact
	stack.Eventually(t, func() error {
		if items = stack.Must(r.Artifacts.ListArtifacts(r.ctx, &v1.ListArtifactsRequest{}))(t).Items; len(items) == 0 {
			return errors.New("nothing is staged")
		}
		return nil
	})
	content := r.staged("`glovebox artifact promote " + items[0].Id + "`")[0]
	stack.Equal(t, "it has the start, and more than is kept", strings.HasPrefix(content, marker) && len(content) > 8<<20, true)
}

// Many HTTP/1.1 clients read no answer until they have sent the whole request.
func TestARefusedUploadGetsItsRefusal(t *testing.T) {
	r := uncleared(t)
	for method, path := range map[string]string{
		http.MethodPut: "/v1/sandboxes/absent/files/content?path=a", http.MethodPost: "/glovebox.v1.FileService/AddInput",
	} {
		request := stack.Must(http.NewRequestWithContext(r.ctx, method, r.URL()+path, strings.NewReader(strings.Repeat("\x00", 9<<20))))(t)
		request.Header.Set("Authorization", "Bearer "+r.secret)
		request.Header.Set("Content-Type", "application/connect+proto")
		conn := stack.Must(new(net.Dialer).DialContext(r.ctx, "tcp", request.URL.Host))(t)
		defer conn.Close()
		stack.Check(t, request.Write(conn))
		response, err := http.ReadResponse(bufio.NewReader(conn), request)
		stack.Check(t, err)
		var answer strings.Builder
		stack.Check(t, response.Write(&answer))
		stack.Check(t, response.Body.Close())
		stack.Contains(t, answer.String(), `"code"`)
	}
}
