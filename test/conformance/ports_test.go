package conformance

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/test/stack"
)

const portServers = `
import socket, struct, threading
def serve(family, host, port, answer):
    server = socket.create_server((host, port), family=family)
    def loop():
        while True:
            with server.accept()[0] as conn:
                attempt(answer, conn)
    threading.Thread(target=loop).start()
def echo(conn):
    while data := conn.recv(1 << 16):
        conn.sendall(data)
    conn.sendall(b"end")
def listen_on(conn):
    conn.sendall(b"bye")
    conn.shutdown(socket.SHUT_WR)
    print("heard", conn.makefile().read())
def reset(conn):
    conn.recv(1)
    conn.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
def page(conn):
    conn.recv(1 << 16)
    conn.sendall(b"HTTP/1.0 200 OK\r\n\r\npage")
serve(socket.AF_INET, "", 8003, page)
serve(socket.AF_INET, "127.0.0.1", 80, echo)
serve(socket.AF_INET6, "::1", 8001, listen_on)
serve(socket.AF_INET, "", 8002, reset)
held = b"x" * (40 << 20)
open("/workspace/file", "wb").write(bytes(8 << 20))
socket.gethostbyname("site.example")  # The guest now listens too.
print("ready")
threading.Event().wait()
`

func TestPortsAndSamples(t *testing.T) {
	t.Parallel()
	b, ctx := newBox(t, options{Policy: "egress: {allow: [{host: site.example, tls: optional}]}"}), bounded(t)
	_, out := b.start(t, python(portServers))
	dial := func(port int) net.Conn {
		conn, err := b.Dial(ctx, port)
		check(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		check(t, conn.SetDeadline(time.Now().Add(patience)))
		return conn
	}
	type halfCloser interface{ CloseWrite() error }

	if ports, err := b.Ports(ctx); fmt.Sprint(ports, err) != "[80 8001 8002 8003] <nil>" {
		t.Errorf("the ports are %v, %v", ports, err)
	}
	stack.Refused(t, stack.ErrOf(b.Dial(ctx, 81)), connect.CodeUnavailable, "nothing listens on port 81")

	own := b.exec(t, command{Args: []string{"awk", `$4 == "0A" { print substr($2, 10) }`, "/proc/net/tcp"}}).Stdout
	if len(strings.Fields(own)) != 4 {
		t.Errorf("with the guest's own, these ports are open: %q", own)
	}
	for hex := range strings.FieldsSeq(own) {
		if port, _ := strconv.ParseUint(hex, 16, 16); port != 80 && port != 8002 && port != 8003 {
			stack.Refused(t, stack.ErrOf(b.Dial(ctx, int(port))), connect.CodeUnavailable, "nothing listens")
		}
	}

	preview, err := b.Preview(ctx, 8003, glovebox.PreviewOptions{})
	check(t, err)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, preview.DirectUrl, nil)
	check(t, err)
	request.Header.Set(glovebox.PreviewTokenHeader, preview.Token)
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer response.Body.Close()
	if page, err := io.ReadAll(response.Body); err != nil || string(page) != "page" {
		t.Errorf("the preview shows %q, %v", page, err)
	}

	echo, sent := dial(80), make([]byte, load(t, 8<<20, 1<<20))
	_, _ = rand.Read(sent)
	go func() {
		_, _ = echo.Write(sent)
		_ = echo.(halfCloser).CloseWrite()
	}()
	if got, err := io.ReadAll(echo); err != nil || !bytes.Equal(got, append(sent, "end"...)) {
		t.Errorf("the echo of %d bytes has %d, and ends with %v", len(sent), len(got), err)
	}

	late := dial(8001)
	if got, err := io.ReadAll(late); err != nil || string(got) != "bye" {
		t.Errorf("got %q, %v", got, err)
	}
	check(t, stack.ErrOf(io.WriteString(late, "last words")))
	check(t, late.Close())
	out.await(t, "heard last words")

	reset := dial(8002)
	check(t, stack.ErrOf(io.WriteString(reset, "unread")))
	stack.Refused(t, stack.ErrOf(io.ReadAll(reset)), connect.CodeUnavailable, "was cut")

	samples, err := b.Samples(ctx, time.Time{})
	check(t, err)
	last := samples[len(samples)-1]
	if last.Cpus <= 0 || last.MemoryBytes>>20 < 48 || last.MemoryBytes>>20 > 160 || last.DiskBytes>>20 != 8 || last.DiskLimitBytes>>20 < 64 || last.DiskLimitBytes>>20 > 256 {
		t.Errorf("with 40 MiB held and 8 MiB written, the last sample is %v", last)
	}

	// A snapshot may cut what is open, and must leave the port as it was.
	dial(80)
	check(t, stack.ErrOf(b.Pause(ctx)))
	check(t, stack.ErrOf(b.Resume(ctx)))
	again := dial(8001)
	if got, err := io.ReadAll(again); err != nil || string(got) != "bye" {
		t.Errorf("after a pause: %q, %v", got, err)
	}
}
