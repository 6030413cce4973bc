package withheld

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"testing"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// plant puts the marker into a file, into names and into links.
const plant = `m=$(cat /inputs/secret); mkdir out out/$m; echo $m > out/file; ln -s $m link; ln -s $m movable`

func (r reader) get(path string) (status int, body string) {
	r.t.Helper()
	request := stack.Must(http.NewRequestWithContext(r.ctx, http.MethodGet, r.URL()+path, nil))(r.t)
	request.Header.Set("Authorization", "Bearer "+r.secret)
	response, err := http.DefaultClient.Do(request)
	stack.Check(r.t, err)
	defer response.Body.Close()
	return response.StatusCode, string(stack.Must(io.ReadAll(response.Body))(r.t))
}

func TestReadingFiles(t *testing.T) {
	eachReader(t, func(t *testing.T, r reader) {
		sandbox := r.sandbox(secret...)
		r.exec(sandbox, plant)
		file, _, fileErr := rest(r.Files.ReadFile(r.ctx, &v1.ReadFileRequest{SandboxId: sandbox.ID, Path: "out/file"}))
		r.way("ReadFile", file)
		folder, _, folderErr := rest(r.Files.ReadFolder(r.ctx, &v1.ReadFolderRequest{SandboxId: sandbox.ID, Path: "out"}))
		r.way("ReadFolder", folder)
		r.way("ListFiles", wire(r.Files.ListFiles(r.ctx, &v1.ListFilesRequest{SandboxId: sandbox.ID, Path: "out"})))
		r.way("StatFile", wire(r.Files.StatFile(r.ctx, &v1.StatFileRequest{SandboxId: sandbox.ID, Path: "link"})))
		for _, route := range []string{"/content?path=out/file", "?path=out", "/stat?path=link"} {
			status, body := r.get("/v1/sandboxes/" + sandbox.ID + "/files" + route)
			r.way(route, body)
			stack.Equal(t, route+" is forbidden", status == http.StatusForbidden, !r.cleared)
		}
		if r.cleared {
			return
		}
		stack.Refused(t, fileErr, connect.CodePermissionDenied, label)
		stack.Refused(t, folderErr, connect.CodePermissionDenied, label)
		r.checkStaged(file, marker+"\n")
		stack.Contains(t, strings.Join(r.staged(folder), ""), "ustar", marker+"/")
		r.checkStaged(streamed(r.Files.ReadFile(r.ctx, &v1.ReadFileRequest{SandboxId: sandbox.ID, Path: "out/file", Offset: 4})), marker+"\n")
		_, _, err := rest(r.Files.ReadFile(r.ctx, &v1.ReadFileRequest{SandboxId: sandbox.ID, Path: "absent"}))
		stack.Refused(t, err, connect.CodeNotFound, "withheld")
	})
}

func TestTheRepliesAndErrorsOfFileCalls(t *testing.T) {
	eachReader(t, func(t *testing.T, r reader) {
		sandbox := r.sandbox(secret...)
		r.exec(sandbox, plant+"; mkdir -p locked/$m; touch locked/$m/$m; chmod 0 locked/$m")
		r.way("MoveFile", wire(sandbox.Move(r.ctx, "movable", "moved")))
		r.way("ReadFolder's error", streamed(r.Files.ReadFolder(r.ctx, &v1.ReadFolderRequest{SandboxId: sandbox.ID, Path: "locked"})))

		replies := []*v1.FileInfo{
			stack.Must(sandbox.MakeFolder(r.ctx, "made"))(t),
			stack.Must(sandbox.WriteFile(r.ctx, "written", strings.NewReader("text"), 0))(t),
			stack.Must(sandbox.WriteFolder(r.ctx, "unpacked", strings.NewReader("")))(t),
			stack.Must(sandbox.AddInputWith(r.ctx, "added", strings.NewReader("text"), glovebox.InputOptions{}))(t),
		}
		for _, info := range replies {
			stack.Equal(t, "the reply describes "+info.Path, wire(info, nil) != wire(&v1.FileInfo{Path: info.Path}, nil), r.cleared)
		}
		r.exec(sandbox, "test -L moved -a -d made -a -s written -a -d unpacked -a -s /inputs/added")

		for _, err := range []error{
			sandbox.RemoveAll(r.ctx, "locked"), stack.ErrOf(sandbox.MakeFolder(r.ctx, "written/below")),
			stack.ErrOf(sandbox.Move(r.ctx, "absent", "anywhere")), stack.ErrOf(sandbox.WriteFile(r.ctx, "written/below", strings.NewReader(""), 0)),
		} {
			if err == nil || strings.Contains(err.Error(), "the reason is withheld") == r.cleared || !r.cleared && strings.Contains(err.Error(), marker) {
				t.Errorf("got %v", err)
			}
		}
	})
}

func TestALabelInTheMiddleOfAWatch(t *testing.T) {
	eachReader(t, func(t *testing.T, r reader) {
		sandbox := r.sandbox()
		watch := &v1.WatchFilesRequest{SandboxId: sandbox.ID, Path: "."}
		stream := stack.Must(r.Files.WatchFiles(r.ctx, watch))(t)
		defer stream.Close()
		stack.Equal(t, "ready", stream.Receive(), true)
		r.labelNow(sandbox)
		r.exec(sandbox, "touch $(cat /inputs/secret)")
		stream.Receive()
		r.way("the next event", wire(stream.Msg(), stream.Err()))
		if r.cleared {
			stack.Must(sandbox.Kill(r.ctx))(t) // It ends the stream.
			return
		}
		stack.Refused(t, stream.Err(), connect.CodePermissionDenied, label)
		_, _, err := rest(r.Files.WatchFiles(r.ctx, watch))
		stack.Refused(t, err, connect.CodePermissionDenied, label)
	})
}

// The file is larger than all buffers on the way, so its end is read after the label.
func TestALabelInTheMiddleOfADownload(t *testing.T) {
	eachReader(t, func(t *testing.T, r reader) {
		sandbox := r.sandbox()
		r.exec(sandbox, "truncate -s 65M large")
		stream := stack.Must(r.Files.ReadFile(r.ctx, &v1.ReadFileRequest{SandboxId: sandbox.ID, Path: "large"}))(t)
		stack.Equal(t, "the file's info", stream.Receive(), true)
		r.labelNow(sandbox)
		r.exec(sandbox, "dd if=/inputs/secret of=large bs=1M seek=64 conv=notrunc")
		var written []byte
		for stream.Receive() {
			if data := stream.Msg().Data; bytes.Count(data, []byte{0}) < len(data) {
				written = append(written, bytes.Trim(data, "\x00")...)
			}
		}
		r.way("the rest", string(written))
		if !r.cleared {
			stack.Refused(t, stream.Err(), connect.CodePermissionDenied, "glovebox artifact promote")
		}
	})
}
