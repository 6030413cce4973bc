package egress

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/glovebox-dev/glovebox/internal/postgres"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// servePostgres puts a real server behind db.shop.example, and returns its URL there.
func (w *world) servePostgres() string {
	t := w.t
	dir, err := os.MkdirTemp("", "pg") // A test's own folder is too long for a socket's path.
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(dir)) })
	cluster, err := postgres.Start(t.Context(), postgres.Config{DataDir: filepath.Join(dir, "data"), SocketDir: filepath.Join(dir, "s")})
	check(t, err)
	t.Cleanup(func() { check(t, cluster.Stop()) })
	login, err := cluster.Database(t.Context(), "shop")
	check(t, err)
	// The cluster has only a Unix socket.
	w.serveRaw(func(conn *net.TCPConn) {
		server, err := net.Dial("unix", filepath.Join(dir, "s", ".s.PGSQL.5432"))
		if err != nil {
			return
		}
		go func() {
			_, _ = io.Copy(server, conn)
			_ = server.Close()
		}()
		_, _ = io.Copy(conn, server)
	})
	return "postgres://" + must(url.Parse(login)).User.String() + "@db.shop.example/shop"
}

// withPsql copies the host's psql with its libraries, and returns the command that runs it.
func (b box) withPsql() string {
	bin, err := postgres.Find()
	check(b.t, err)
	psql := program(b.t, filepath.Join(bin, "psql"), "postgresql-client")
	libraries, err := exec.Command(program(b.t, "ldd", "libc-bin"), psql).Output()
	check(b.t, err)
	b.want(sh("mkdir /tmp/pg"), "")
	for _, file := range append(regexp.MustCompile(`/\S+`).FindAllString(string(libraries), -1), psql) {
		b.upload(file, "/tmp/pg/"+filepath.Base(file))
	}
	return "/tmp/pg/ld-* --library-path /tmp/pg /tmp/pg/psql"
}

func TestPsqlNeedsACeilingThatCallsItRead(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	b := w.box(allow(rawRule))
	query := sh(b.withPsql() + ` -XAtc 'SELECT sum(n) FROM generate_series(1, 100) n' '` + w.servePostgres() + `' || echo refused`)
	denied(t, b.want(query, "refused\n"), "db.shop.example", "risk: read")
	w.setCeiling(readCeiling)
	b.want(query, "5050\n")
}

func TestRawTCPPassesOnEndsAndBreaks(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.setCeiling(readCeiling)
	endings := make(chan error, 3)
	w.serveRaw(func(conn *net.TCPConn) {
		_, _ = io.WriteString(conn, "hello")
		got, err := io.ReadAll(conn)
		if endings <- err; string(got) == "break" {
			_ = conn.SetLinger(0)
		} else {
			_, _ = fmt.Fprint(conn, len(got))
		}
	})
	b := w.box(allow(rawRule))
	const greeted = "s = socket.create_connection(('db.shop.example', 5432)); print(s.recv(5))\n"
	b.want(python(greeted+`s.sendall(bytes(3000000)); s.shutdown(socket.SHUT_WR); print(s.makefile().read())`), "b'hello'\n3000000\n")
	check(t, <-endings)
	b.want(python(greeted+`s.sendall(b'break'); s.shutdown(socket.SHUT_WR)
try: s.recv(1)
except ConnectionResetError: print('reset')`), "b'hello'\nreset\n")
	check(t, <-endings)
	b.want(python(greeted+`import struct; s.sendall(b'half an upl'); s.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack('ii', 1, 0)); s.close()`), "b'hello'\n")
	if <-endings == nil {
		t.Error("the server took an upload that broke off for a whole one")
	}
}

func TestPassthroughLeavesTLSAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	b := w.box(allow("{host: api.shop.example, tls: passthrough}"))
	_, err := b.WriteFile(t.Context(), "/tmp/corporate.pem", bytes.NewReader(corporate.pem), 0o644)
	check(t, err)
	pinned := sh(`curl -fs --cacert /tmp/corporate.pem --capath /none $SHOP/pinned || echo refused`)
	denied(t, b.want(pinned, "refused\n"), "api.shop.example", "must be approved")
	w.setCeiling(readCeiling)
	b.want(pinned, "GET /pinned\n")
	denied(t, b.want(sh(`curl -sk --connect-to other.example:443:api.shop.example:443 https://other.example/ || echo refused`), "refused\n"), "api.shop.example", "server name")
	denied(t, b.want(sh(`curl -s http://api.shop.example:443/ || echo refused`), "refused\n"), "api.shop.example", "only TLS")
	stack.Equal(t, "arrivals", w.seen(target), "/pinned")
}
