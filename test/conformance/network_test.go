package conformance

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

const siteSize = 6 << 20

// site is the one server that instances have a route to. test/egress tests what egress makes of requests.
var site = sync.OnceValue(func() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	go func() {
		_ = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch r.URL.Path {
			case "/noise":
				_, _ = io.Copy(w, noise(siteSize))
			case "/broken":
				_, _ = io.WriteString(w, "the beginning")
				_ = http.NewResponseController(w).Flush()
				panic(http.ErrAbortHandler)
			default:
				size, _ := io.Copy(io.Discard, r.Body)
				_, _ = fmt.Fprintln(w, r.Host, size)
			}
		}))
	}()
	return listener.Addr().String()
})

const sitePolicy = `egress: {allow: [{host: site.example, tls: optional}]}`

var visit = sh(`curl -sS http://site.example/`)

func TestConnectionsReachEgressWhole(t *testing.T) {
	t.Parallel()
	b := newBox(t, options{Policy: sitePolicy})
	b.want(t, sh(`curl -sSo noise http://site.example/noise; sha256sum < noise; curl -sS -X GET --data-binary @noise http://site.example/`),
		fmt.Sprintf("%s  -\nsite.example %d\n", digest(t, noise(siteSize)), siteSize))
	// Without a length, only a reset tells this reply from a whole one. And a server of the sandbox's own may have the port.
	b.want(t, python(`
import socket
own = socket.create_server(('', 80))
def ask(path):
    conn = socket.create_connection(('site.example', 80))
    conn.sendall(b'GET %s HTTP/1.0\r\nHost: site.example\r\n\r\n' % path)
    return conn.makefile('rb')
print({reply.read()[-15:] for reply in [ask(b'/') for _ in range(40)]}, attempt(ask(b'/broken').read))`), "{b'site.example 0\\n'} ECONNRESET\n")

	run := b.exec(t, sh(`curl -s -o /dev/null -w '%{http_code}' https://other.example/`))
	if wantRun(t, run, "exited", 0, "403"); len(run.Denials) != 1 || run.Denials[0].Host != "other.example" {
		t.Errorf("the denials are %v", run.Denials)
	}
}

func TestSandboxesOutliveTheHostAgentAndEgress(t *testing.T) {
	t.Parallel()
	s := stack.Start(t, append(offer(), "--pool-min=1", "--pool-max=1")...)
	ownStacks.Store(t.Name(), s)
	eventually(t, "the pool is full", func() bool {
		hosts, err := s.Client.Fleet.ListHosts(bounded(t), &gloveboxv1.ListHostsRequest{})
		return err == nil && len(hosts.Items) > 0 && hosts.Items[0].Pools[0].Ready == 1
	})
	b := newBox(t, options{Policy: sitePolicy})
	if !b.Created.Warm {
		t.Error("the sandbox did not come from the pool")
	}
	b.want(t, visit, "site.example 0\n")
	process, out := b.start(t, sh(`echo ready; until [ -e go ]; do echo more; sleep 0.1; done; echo done`))
	for _, service := range []string{"hostagent", "egress"} {
		s.Kill(t, service)
		b.want(t, visit, "site.example 0\n")
	}
	b.want(t, sh(`touch go`), "")
	if wantRun(t, wait(t, process), "exited", 0, ""); strings.ReplaceAll(out.String(), "more\n", "") != "ready\ndone\n" {
		t.Errorf("the command printed %q", out)
	}

	mark := newMark()
	awaitGone(t, once(t, options{}, sh(`sleep $1 & sleep $1 &`, mark)).SandboxId, mark)
	eventually(t, "the host agent has no dead child", func() bool {
		return !slices.ContainsFunc(childrenOf(s.PID(t, "hostagent")), func(pid string) bool { return hasEnded("/proc/" + pid) })
	})
}

func TestASandboxKeepsItsNetworkThroughAPause(t *testing.T) {
	t.Parallel()
	b := newBox(t, options{Policy: sitePolicy})
	// It has one connection open, one just closed, and one to a server of its own.
	process, _ := b.start(t, python(`
import socket, time
def ask():
    with socket.create_connection(('site.example', 80)) as conn:
        conn.sendall(b'GET / HTTP/1.0\r\nHost: site.example\r\n\r\n')
        return conn.makefile('rb').read().endswith(b'site.example 0\n')
held, server = socket.create_connection(('site.example', 80)), socket.create_server(('localhost', 0))
own = socket.create_connection(server.getsockname())
assert ask()
print('ready')
while not os.path.exists('go'):
    time.sleep(0.1)
own.sendall(b'x')
assert ask() and server.accept()[0].recv(1) == b'x' `))
	b.pause(t)
	b.resume(t)
	b.want(t, sh(`touch go; curl -sS http://site.example/`), "site.example 0\n")
	wantRun(t, wait(t, process), "exited", 0, "")
}
