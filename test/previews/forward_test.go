package previews

import (
	"bufio"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// deafServer accepts connections at port 81, and reads none.
func (s site) deafServer() {
	stack.Must(s.sandbox.Exec(s.ctx, glovebox.Command{Args: []string{"python3", "-c", `
import os, socket, time
server = socket.create_server(("127.0.0.1", 81), backlog=600)
if os.fork() == 0:
    os.setsid(), os.closerange(0, 3), time.sleep(60)`}}))(s.t)
}

func TestAServerThatDoesNotReadHoldsUpOnlyItsClient(t *testing.T) {
	s := newSite(t)
	s.deafServer()
	conn := stack.Must(s.sandbox.Dial(s.ctx, 81))(t)
	var err error
	written, piece := 0, make([]byte, 1<<20)
	for ; err == nil && written < 64; written++ {
		stack.Check(t, conn.SetWriteDeadline(time.Now().Add(time.Second)))
		_, err = conn.Write(piece)
	}
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("%d MiB went into buffers, and then: %v", written, err)
	}
	stack.Equal(t, "the ports meanwhile", len(stack.Must(s.sandbox.Ports(s.ctx))(t)), 2)
	stack.Equal(t, "a preview meanwhile", s.get("/").status, 200)
	stack.Must(s.sandbox.Kill(s.ctx))(t)
	stack.Check(t, conn.SetDeadline(time.Now().Add(stack.Patience)))
	if _, err := conn.Write(make([]byte, 16<<20)); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("a write after the sandbox's end: %v", err)
	}
	stack.Check(t, conn.Close())
}

func TestABadForwardIsNamed(t *testing.T) {
	s := newSite(t)
	target := &v1.PortTarget{SandboxId: s.sandbox.ID, Port: port}
	for says, messages := range map[string][]*v1.ForwardPortRequest{
		"the first message must have it": {{Data: []byte("x")}},
		"only the first message":         {{Target: target}, {Target: target}},
		"target.port":                    {{Target: &v1.PortTarget{SandboxId: s.sandbox.ID, Port: 65536 + port}}},
		"data":                           {{Target: target}, {Data: make([]byte, 1<<20+1)}},
	} {
		stream, err := s.client.Ports.ForwardPort(s.ctx)
		stack.Check(t, err)
		for _, message := range messages {
			_ = stream.Send(message)
		}
		for err == nil {
			_, err = stream.Receive()
		}
		stack.Refused(t, err, connect.CodeInvalidArgument, says)
		_, _ = stream.CloseRequest(), stream.CloseResponse()
	}
	stack.Refused(t, stack.ErrOf(s.sandbox.Dial(s.ctx, -1)), connect.CodeInvalidArgument, "port: -1")
}

func TestAForwardInAScript(t *testing.T) {
	s := newSite(t)
	taken := stack.Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer taken.Close()
	_, number, _ := net.SplitHostPort(taken.Addr().String())
	s.serve(number)
	start := func(flags ...string) (_ *exec.Cmd, address string, stderr *strings.Builder) {
		cmd := stack.Shared(t).Command(t, append([]string{"sandbox", "port", s.sandbox.ID, number}, flags...)...)
		stderr = new(strings.Builder)
		cmd.Env, cmd.Stderr = append(cmd.Env, "GLOVEBOX_KEY="+s.key.GetKey()), stderr
		stdout := stack.Must(cmd.StdoutPipe())(t)
		stack.Check(t, cmd.Start())
		address, _ = bufio.NewReader(stdout).ReadString('\n')
		return cmd, strings.TrimSpace(address), stderr
	}
	fails := func(cmd *exec.Cmd, stderr *strings.Builder, says string) {
		t.Helper()
		if err := cmd.Wait(); err == nil || !strings.Contains(stderr.String(), says) {
			t.Errorf("the forward ended with %v: %s", err, stderr)
		}
	}

	cmd, address, stderr := start("--listen", number)
	stack.Equal(t, "the address of a forward that failed", address, "")
	fails(cmd, stderr, "already in use")

	cmd, address, stderr = start()
	conn := stack.Must(net.Dial("tcp", address))(t)
	defer conn.Close()
	stack.Must(io.WriteString(conn, "GET /events HTTP/1.1\r\nHost: localhost:"+number+"\r\n\r\n"))(t)
	stack.Must(conn.Read(make([]byte, 1)))(t)
	stack.Check(t, cmd.Process.Kill())
	fails(cmd, stderr, "local port "+number+" is not free")
	if _, err := io.ReadAll(conn); err == nil {
		t.Error("a connection that the forward's exit cut seemed to end well")
	}

	cmd, _, stderr = start()
	stack.Must(s.admin.Keys.RevokeKey(s.ctx, &v1.RevokeKeyRequest{Id: s.key.Id}))(t)
	fails(cmd, stderr, "revoked")
}

func TestTheCommandLine(t *testing.T) {
	s, instance := newSite(t), stack.Shared(t)
	command := func(args ...string) *exec.Cmd {
		cmd := instance.Command(t, args...)
		cmd.Env = append(cmd.Env, "GLOVEBOX_KEY="+s.key.GetKey())
		return cmd
	}
	run := func(args ...string) string {
		result := stack.Run(t, command(args...))
		return result.Stdout + result.Stderr
	}
	id := s.sandbox.ID
	stack.Equal(t, "the ports", run("sandbox", "ports", id), "5173\n")
	stack.Contains(t, run("sandbox", "metrics", id), "CPUS", " MiB")
	stack.Contains(t, run("sandbox", "port", id, "http"), "PORT must be between 1 and 65535")
	link := strings.TrimSpace(run("preview", "create", id, "5173", "--ttl", "1m"))
	stack.Equal(t, "opening the link", s.do("GET", link, nil, "").status, 200)
	stack.Equal(t, "the deletion", run("preview", "delete", s.Id), s.Id+"\n")
	origin, _, _ := strings.Cut(link, "/?")
	if listed := run("preview", "list", id); !strings.Contains(listed, origin) || strings.Contains(listed, s.Id) {
		t.Errorf("the list is %q", listed)
	}

	var stderr strings.Builder
	forward := command("sandbox", "port", id, "5173", "--listen", "0")
	forward.Stderr = &stderr
	stdout := stack.Must(forward.StdoutPipe())(t)
	stack.Check(t, forward.Start())
	address := stack.Must(bufio.NewReader(stdout).ReadString('\n'))(t)
	conn := stack.Must(net.Dial("tcp", strings.TrimSpace(address)))(t)
	defer conn.Close()
	stack.Must(io.WriteString(conn, "GET / HTTP/1.1\r\nHost: localhost:5173\r\n\r\n"))(t)
	stack.Check(t, conn.(*net.TCPConn).CloseWrite())
	stack.Contains(t, address+string(stack.Must(io.ReadAll(conn))(t)), "127.0.0.1:", "200 OK", "</script>")
	stack.Must(s.sandbox.Kill(s.ctx))(t)
	if err := forward.Wait(); err == nil || !strings.Contains(stderr.String(), "has ended (killed)") {
		t.Errorf("the forward ended with %v: %s", err, &stderr)
	}
}
