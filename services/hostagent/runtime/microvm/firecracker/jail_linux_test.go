package firecracker_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/microvm/firecracker"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/microvm/monitor"
)

// takenOver is a jail in which the test plays a Firecracker that its guest controls.
type takenOver struct {
	*testing.T
	monitor.VM
	firecracker.Monitor
}

func takeOver(t *testing.T) *takenOver {
	dir, err := os.MkdirTemp("", "jail")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	must(t, os.Mkdir(filepath.Join(dir, "jail"), 0o700))
	return &takenOver{T: t, VM: monitor.VM{Dir: dir, ID: 2_000_000_000, MemoryMiB: 1}}
}

func (j *takenOver) path(name string) string { return filepath.Join(j.Dir, "jail", name) }

func (j *takenOver) own(path string) { must(j.T, os.Lchown(path, j.ID, j.ID)) }

func (j *takenOver) listen(path string, serve func(net.Conn)) {
	listener, err := net.Listen("unix", path)
	must(j.T, err)
	j.own(path)
	j.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			serve(conn)
			_ = conn.Close()
		}
	}()
}

// answer replies to every request, and does not hang up.
func (j *takenOver) answer(reply string) {
	j.listen(j.path("api.socket"), func(conn net.Conn) {
		if request, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
			_, _ = io.Copy(io.Discard, request.Body)
			_, _ = io.WriteString(conn, reply)
			_, _ = io.Copy(io.Discard, conn)
		}
	})
}

func TestNoLinkToASocketIsFollowed(t *testing.T) {
	t.Parallel()
	for kind, link := range map[string]func(string, string) error{"symbolic": os.Symlink, "hard": os.Link} {
		t.Run(kind, func(t *testing.T) {
			j := takeOver(t)
			var reached atomic.Bool
			outside := filepath.Join(j.Dir, "outside")
			j.listen(outside, func(net.Conn) { reached.Store(true) })
			for _, name := range []string{"api.socket", "vsock.socket"} {
				must(t, link(outside, j.path(name)))
				j.own(j.path(name))
			}
			refused(t, j.Pause(t.Context(), &j.VM), "api.socket in Firecracker's jail is not what Firecracker makes")
			_, err := j.Dial(t.Context(), &j.VM)
			refused(t, err, "vsock.socket in Firecracker's jail is not what Firecracker makes")
			equal(t, "the socket outside was reached", reached.Load(), false)
		})
	}
}

func TestSaveTakesOnlyFirecrackersOwnFiles(t *testing.T) {
	t.Parallel()
	const foreign = "is not what Firecracker makes"
	sized := func(size int64) func(*takenOver, string, string) {
		return func(j *takenOver, path, _ string) {
			must(j.T, os.WriteFile(path, nil, 0o600))
			must(j.T, os.Truncate(path, size))
			j.own(path)
		}
	}
	for name, c := range map[string]struct {
		plant func(j *takenOver, path, outside string)
		want  string
	}{
		"a link":           {func(j *takenOver, path, outside string) { must(j.T, os.Symlink(outside, path)); j.own(path) }, foreign},
		"a hard link":      {func(j *takenOver, path, outside string) { must(j.T, os.Link(outside, path)); j.own(path) }, foreign},
		"another's file":   {func(j *takenOver, path, outside string) { must(j.T, os.Rename(outside, path)) }, foreign},
		"a pipe":           {func(j *takenOver, path, _ string) { must(j.T, syscall.Mkfifo(path, 0o600)); j.own(path) }, foreign},
		"a folder":         {func(j *takenOver, path, _ string) { must(j.T, os.Mkdir(path, 0o700)); j.own(path) }, foreign},
		"nothing":          {func(*takenOver, string, string) {}, "no such file"},
		"an empty file":    {sized(0), "has 0 bytes"},
		"too large a file": {sized(1 << 30), "has 1073741824 bytes"},
	} {
		for bad, good := range map[string]string{"saved.state": "saved.memory", "saved.memory": "saved.state"} {
			t.Run(name+" for "+bad, func(t *testing.T) {
				j, folder := takeOver(t), t.TempDir()
				j.answer("HTTP/1.1 204 \r\n\r\n")
				outside := filepath.Join(j.Dir, "outside")
				must(t, os.WriteFile(outside, []byte("private"), 0o600))
				sized(100)(j, j.path(good), "")
				c.plant(j, j.path(bad), outside)
				refused(t, j.Save(t.Context(), &j.VM, folder), c.want)
				entries, err := os.ReadDir(folder)
				must(t, err)
				equal(t, "files in the snapshot", len(entries), 0)
			})
		}
	}
}

func TestFirecrackerCannotChangeWhatWasSaved(t *testing.T) {
	t.Parallel()
	j, folder := takeOver(t), t.TempDir()
	j.answer("HTTP/1.1 204 \r\n\r\n")
	content := "a" + strings.Repeat("\x00", 300<<10) + "b" + strings.Repeat("\x00", 100<<10)
	kept := map[string]*os.File{}
	for _, name := range []string{"state", "memory"} {
		file, err := os.Create(j.path("saved." + name))
		must(t, err)
		defer file.Close()
		_, err = file.WriteString(content)
		must(t, err)
		j.own(file.Name())
		kept[name] = file
	}
	must(t, j.Save(t.Context(), &j.VM, folder))
	for name, file := range kept {
		_, err := file.WriteAt([]byte("changed"), 0)
		must(t, err)
		saved, err := os.ReadFile(filepath.Join(folder, "vm."+name))
		must(t, err)
		equal(t, name+" is as it was saved", string(saved) == content, true)
	}
}

func TestRepliesAreBounded(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("x", 1<<20)
	for name, c := range map[string]struct{ reply, want string }{
		"a fault":          {"HTTP/1.1 400 \r\n\r\n" + `{"fault_message":"no\n\u001b[2J"}`, `refused: "no\n\x1b[2J"`},
		"an endless body":  {"HTTP/1.1 400 \r\n\r\n" + `{"fault_message":"` + long, "status 400, without a reason"},
		"a long fault":     {"HTTP/1.1 400 \r\n\r\n" + `{"fault_message":"` + long[:10_000] + `"}`, `refused: "xxx`},
		"a long header":    {"HTTP/1.1 204 \r\nX: " + long, "exceeded 16384 bytes"},
		"another success":  {"HTTP/1.1 200 \r\nContent-Length: 2\r\n\r\n{}", "status 200"},
		"a redirect":       {"HTTP/1.1 307 \r\nLocation: /actions\r\nContent-Length: 0\r\n\r\n", "status 307"},
		"an odd type":      {"HTTP/1.1 204 \r\nContent-Type: a/b\r\n\r\n", "a/b"},
		"another protocol": {"HTTP/1.1 101 \r\nConnection: upgrade\r\nUpgrade: x\r\n\r\n", "PATCH /vm"},
		"silence":          {"", "context deadline exceeded"},
	} {
		t.Run(name, func(t *testing.T) {
			j, patience := takeOver(t), time.Minute
			if name == "silence" || name == "another protocol" {
				patience = 200 * time.Millisecond
			}
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			j.answer(c.reply)
			err := j.Pause(ctx, &j.VM)
			refused(t, err, c.want)
			equal(t, "the error is short", len(err.Error()) < 1200, true)
		})
	}
}

func TestHandshakeRefusals(t *testing.T) {
	t.Parallel()
	for _, reply := range []string{"NO\n", "OK\n", "OK x\n", "OK " + strings.Repeat("1", 1000)} {
		j := takeOver(t)
		j.listen(j.path("vsock.socket"), func(conn net.Conn) {
			_, _ = io.WriteString(conn, reply)
			_, _ = io.Copy(io.Discard, conn)
		})
		_, err := j.Dial(t.Context(), &j.VM)
		refused(t, err, fmt.Sprintf("answered %.14q", reply))
	}
}
