package api

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestContentRoutes(t *testing.T) {
	admin := newTenant(t)
	sandbox := admin.newSandbox(t)
	content := "/v1/sandboxes/" + sandbox.ID + "/files/content?path="
	for _, size := range []int{0, 1, 17 << 20} { // The last is above the limit of a request.
		data := make([]byte, size)
		stack.Must(rand.Read(data))(t)
		info := admin.http(t, "PUT", content+"new/a%20b.html&mode=750", string(data)).object(t)
		stack.Equal(t, "the reply", fmt.Sprint(info["path"], " ", info["size"]), fmt.Sprint("/workspace/new/a b.html ", size))
		stack.Equal(t, "the file inside", shell(t, sandbox, "stat -c %a new/*; cat new/* | sha256sum"), fmt.Sprintf("750\n%x  -\n", sha256.Sum256(data)))

		got := admin.http(t, "GET", content+"new/a%20b.html", "")
		stack.Equal(t, "the download is the upload", got.body == string(data), true)
		stack.Equal(t, "its labels", got.header.Get("Content-Type")+" "+got.header.Get("X-Content-Type-Options"), "application/octet-stream nosniff")
	}
	admin.http(t, "PUT", content+"note", "hello world").object(t)
	stack.Equal(t, "from an offset", admin.http(t, "GET", content+"note&offset=6", "").body, "world")

	stack.Refused(t, admin.http(t, "GET", content+"missing", "").err(), connect.CodeNotFound, "missing")
	stack.Refused(t, admin.http(t, "GET", content+"note&offset=-1", "").err(), connect.CodeInvalidArgument, "offset")
	stack.Refused(t, admin.http(t, "GET", content+"note&mode=1", "").err(), connect.CodeInvalidArgument, "mode")
	stack.Refused(t, admin.http(t, "PUT", content+"note&mode=4755", "").err(), connect.CodeInvalidArgument, "mode")
	stack.Refused(t, admin.http(t, "PUT", content+"/etc/note", "x").err(), connect.CodePermissionDenied, "/etc")
	stack.Must(sandbox.Kill(t.Context()))(t)
	stack.Refused(t, admin.http(t, "GET", content+"note", "").err(), connect.CodeFailedPrecondition, "ended")
}

func TestAnUploadThatBreaksOffChangesNothing(t *testing.T) {
	admin := newTenant(t)
	sandbox := admin.newSandbox(t)
	shell(t, sandbox, "echo old > note")
	conn := stack.Must(net.Dial("tcp", strings.TrimPrefix(admin.stack.URL, "http://")))(t).(*net.TCPConn)
	defer conn.Close()
	stack.Must(fmt.Fprintf(conn, "PUT /v1/sandboxes/%s/files/content?path=note HTTP/1.1\r\nHost: glovebox.example\r\n"+
		"Authorization: Bearer %s\r\nContent-Length: 100\r\n\r\nnew", sandbox.ID, admin.secret))(t)
	stack.Must(0, errors.Join(conn.CloseWrite(), conn.SetDeadline(time.Now().Add(stack.Patience))))(t)
	if reply := string(stack.Must(io.ReadAll(conn))(t)); !strings.HasPrefix(reply, "HTTP/1.1 4") {
		t.Errorf("the reply is %q", reply)
	}
	stack.Equal(t, "the file", shell(t, sandbox, "cat note"), "old\n")
}

func TestADownloadThatBreaksOffIsNotTakenForTheFile(t *testing.T) {
	admin := newTenant(t)
	sandbox := admin.newSandbox(t)
	shell(t, sandbox, "truncate -s 200M large")
	request := stack.Must(http.NewRequestWithContext(patient(t), http.MethodGet, admin.stack.URL+"/v1/sandboxes/"+sandbox.ID+"/files/content?path=large", nil))(t)
	response, err := admin.sender(http1).Do(request)
	stack.Must(0, err)(t)
	defer response.Body.Close()
	stack.Must(sandbox.Kill(t.Context()))(t)
	if size, err := io.Copy(io.Discard, response.Body); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("after %d bytes the download ended with %v", size, err)
	}
}
