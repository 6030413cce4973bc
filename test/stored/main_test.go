// Package stored tests what becomes of stored data: in a backup, under a later release, and when its tenant is deleted.
// The one host that a policy here allows has a route to a server on loopback, so nothing else is dialed.
package stored

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/supervisor"
	"github.com/glovebox-dev/glovebox/internal/audit"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/test/selfsigned"
	"github.com/glovebox-dev/glovebox/test/stack"
)

const noPools = "--pool-min=-1"

var check = stack.Check

func sh(script string) glovebox.Command { return glovebox.Command{Args: []string{"sh", "-ec", script}} }

// succeeded makes an error of a command that did not.
func succeeded(run *glovebox.Run, err error) (*glovebox.Run, error) {
	if err == nil && (run.Ending != "exited" || run.ExitCode != 0) {
		err = fmt.Errorf("the run failed: %v", run)
	}
	return run, err
}

// report runs a command that must succeed, and returns what it printed for --json.
func report(t testing.TB, s *stack.Stack, args ...string) (fields map[string]any) {
	t.Helper()
	result := s.CLI(t, append(args, "--json")...)
	if result.Code != 0 || result.Stderr != "" {
		t.Fatalf("%v: %+v", args, result)
	}
	check(t, json.Unmarshal([]byte(result.Stdout), &fields))
	return fields
}

// restore prepares an instance from a backup, without starting it.
func restore(t testing.TB, file string, flags ...string) *stack.Stack {
	t.Helper()
	s := stack.Prepare(t, flags...)
	stack.Equal[any](t, "missing objects", report(t, s, "restore", file, "--data", s.Data)["missingObjects"], 0.0)
	return s
}

func superuserURL(sockets, database string) string {
	return "postgres://cluster_owner@/" + database + "?host=" + sockets
}

func connectTo(t testing.TB, sockets, database string) *pgx.Conn {
	t.Helper()
	conn := stack.Must(pgx.Connect(t.Context(), superuserURL(sockets, database)))(t)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func database(t testing.TB, s *stack.Stack, name string) *pgx.Conn {
	t.Helper()
	return connectTo(t, supervisor.DatabaseSockets(s.Instance), name)
}

func count(t testing.TB, conn *pgx.Conn, from string, args ...any) (n int) {
	t.Helper()
	check(t, conn.QueryRow(t.Context(), "SELECT count(*) FROM "+from, args...).Scan(&n))
	return n
}

func awaitNone(t testing.TB, conn *pgx.Conn, from string, args ...any) {
	t.Helper()
	stack.Eventually(t, func() error {
		if n := count(t, conn, from, args...); n > 0 {
			return fmt.Errorf("%d rows are left in %s", n, from)
		}
		return nil
	})
}

// verifiedLog exports a log, and fails the test unless that verifies with a key and goes on from a checkpoint.
func verifiedLog(t testing.TB, client *glovebox.Client, deletedTenant, key, since string) string {
	t.Helper()
	var export bytes.Buffer
	check(t, client.ExportAuditOf(t.Context(), deletedTenant, "", &export))
	text := export.String()
	verified := stack.Must(audit.Verify(&export, key, since))(t)
	stack.Equal(t, "entries without a payload", verified.WithoutPayload, 0)
	return text
}

// shop is the server of api.shop.example. It answers with the body that it got.
type shop struct {
	// flags lead an instance there.
	flags []string

	mu sync.Mutex
	// logins has the Authorization header of each request, by its body.
	logins map[string][]string
}

const shopPolicy = "egress: {allow: [{host: api.shop.example, token_scope: shop}]}\n"

func newShop(t testing.TB, tenants ...string) *shop {
	s := &shop{logins: map[string][]string{}}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.logins[string(body)] = append(s.logins[string(body)], r.Header.Get("Authorization"))
		_, _ = w.Write(body)
	}))
	certificate, file := selfsigned.New(t, "api.shop.example"), filepath.Join(t.TempDir(), "ca.pem")
	check(t, os.WriteFile(file, certificate.PEM, 0o600))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate.TLS}}
	server.StartTLS()
	t.Cleanup(server.Close)
	s.flags = []string{noPools, "--egress-ca=" + file}
	for _, tenant := range tenants {
		s.flags = append(s.flags, fmt.Sprintf("--egress-route=api.shop.example:443=%s@%s", server.Listener.Addr(), tenant))
	}
	return s
}

func (s *shop) got(body string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.logins[body]
}

// post is a command that makes a risky write. The tenant's standing rules permit those to /orders.
func post(path, body string) string {
	return "curl -sSf -d " + body + " https://api.shop.example" + path
}
