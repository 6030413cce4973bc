package signin

import (
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"connectrpc.com/connect"
	"github.com/jackc/pgx/v5"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/oidctest"
	"github.com/glovebox-dev/glovebox/test/selfsigned"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestReplicasBehindOneAddress(t *testing.T) {
	t.Parallel()
	const public, toolsToken = "https://glovebox.corp.example", "the-token-of-the-tool-layer"
	// The provider and the tool layer have a private authority.
	certificate, files := selfsigned.New(t, "localhost"), t.TempDir()
	stack.Check(t, os.WriteFile(files+"/ca", certificate.PEM, 0o600))
	stack.Check(t, os.WriteFile(files+"/secret", []byte(oidctest.ClientSecret+"\n"), 0o600))
	lone, provider, ctx := stack.StartHostless(t), oidctest.StartTLS(t, certificate), t.Context()
	toTools := make(chan http.Header, 1)
	tools := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { toTools <- r.Header }))
	tools.TLS = &tls.Config{Certificates: []tls.Certificate{certificate.TLS}}
	tools.StartTLS()
	defer tools.Close()
	tokenHash, databaseURL := sha256.Sum256([]byte(toolsToken)), lone.Database(t, "api")
	replica := func() *stack.Service {
		args := append([]string{
			"api", "--data", t.TempDir(), "--listen", "127.0.0.1:0", "--console-url", public + ":443/", "--console-idle", "10m",
			"--tools-url", tools.URL, "--tools-token-sha256", hex.EncodeToString(tokenHash[:]),
			"--tools-ca", files + "/ca", "--oidc-ca", files + "/ca", "--oidc-client-secret-file", files + "/secret",
		}, provider.Flags()...)
		for _, peer := range []string{"scheduler", "gate", "ledger"} {
			args = append(args, "--"+peer, lone.Services[peer].Address)
		}
		env := []string{"GLOVEBOX_NATS_URL=" + lone.NATSURL, "GLOVEBOX_DATABASE_URL=" + databaseURL, "GLOVEBOX_OIDC_CLIENT_SECRET=the file counts"}
		return lone.Serve(t, slices.Concat(lone.Env, env), args...)
	}
	provider.SetDown(true)
	first, second := replica(), replica()
	a, b := "http://"+first.Address, "http://"+second.Address
	database := stack.Must(pgx.Connect(ctx, databaseURL))(t)
	defer func() { _ = database.Close(ctx) }()
	tenant := lone.NewTenant(t)
	account := newAccount(newGroup(t, tenant, "admin"))
	enter := func(t *testing.T, account oidctest.Account) *browser {
		visitor := newBrowser(a)
		return visitor.open(t, visitor.at(b).comeBack(t, visitor.leave(t, provider, account, "moved=1")))
	}
	// expire runs a statement that ages every session.
	expire := func(t *testing.T, set string) { stack.Must(database.Exec(ctx, "UPDATE sessions SET "+set))(t) }

	t.Run("without a provider or a tool layer", func(t *testing.T) {
		plain := newBrowser(lone.URL).open(t, linkOf(t, tenant.Console))
		plain.get(t, "/console/_/auth/config").is(t, http.StatusOK, `"oidc":false`)
		stack.Contains(t, plain.comeBack(t, "/console/_/auth/oidc"), "#error=no_provider")
		plain.send(t, http.MethodPost, "/glovebox.tools.v1.PackService/ListPacks", "{}").is(t, http.StatusNotImplemented, "--tools-url")
	})

	t.Run("a provider that is down is asked again", func(t *testing.T) {
		visitor := newBrowser(a)
		stack.Contains(t, visitor.comeBack(t, "/console/_/auth/oidc"), public+"/console/_/auth/oidc?moved=1")
		stack.Contains(t, visitor.comeBack(t, "/console/_/auth/oidc?moved=1"), "#error=unreachable")
		provider.SetDown(false)
		stack.Eventually(t, func() error {
			if away := visitor.comeBack(t, "/console/_/auth/oidc?moved=1"); !strings.Contains(away, "redirect_uri=https%3A%2F%2Fglovebox.corp.example%2F") {
				return errors.New(away)
			}
			return nil
		})
	})

	t.Run("the cookie is secure, and a new key of the provider is taken", func(t *testing.T) {
		visitor := enter(t, account)
		stack.Equal(t, "the cookie", fmt.Sprint(visitor.cookie(t).Name, visitor.cookie(t).Secure), fmt.Sprint("__Host-glovebox-console", true))
		stack.Contains(t, linkOf(t, visitor.sending("Origin", public).console()), public+"/console/_/signin#token=")
		stack.Check(t, provider.RotateKey())
		enter(t, account)
	})

	t.Run("an end reaches the other replica's streams", func(t *testing.T) {
		visitor := enter(t, account)
		ended := visitor.at(b).watch(t)
		visitor.signOut(t)
		stack.Refused(t, ended(), connect.CodeUnauthenticated)

		ended = enter(t, newAccount(account.Groups...)).watch(t)
		stack.Must(tenant.Members.BlockMember(ctx, &v1.BlockMemberRequest{Id: stack.All(t, tenant.ListMembers(ctx))[0].Id}))(t)
		stack.Refused(t, ended(), connect.CodeUnauthenticated)
	})

	t.Run("a pass needs the tool layer's token, and starts nothing after a sign-out", func(t *testing.T) {
		visitor := enter(t, account)
		visitor.sending("Glovebox-Delegate", "mine").send(t, http.MethodPost, "/glovebox.tools.v1.PackService/ListPacks", "{}").is(t, http.StatusOK)
		header := <-toTools
		stack.Equal(t, "what else the tool layer got", header.Get("Cookie")+header.Get("Glovebox-Console")+header.Get("Glovebox-Delegate"), "")
		holder := newBrowser(b).sending("Authorization", header.Get("Authorization")).sending("Content-Type", "application/json")
		const getCaller = "/glovebox.v1.CallService/GetCaller"
		holder.isSignedOut(t)
		holder.sending("Glovebox-Delegate", "wrong").send(t, http.MethodPost, getCaller, "{}").is(t, http.StatusUnauthorized)
		layer := holder.sending("Glovebox-Delegate", toolsToken)
		layer.send(t, http.MethodPost, getCaller, "{}").is(t, http.StatusOK, account.Email)
		layer.send(t, http.MethodPost, "/v1/console-links", "{}").is(t, http.StatusForbidden, "the tool layer may not")

		link := linkOf(t, visitor.console())
		var stored string
		stack.Check(t, database.QueryRow(ctx, `SELECT string_agg(s::text || encode(coalesce(s.hash, s.link_hash), 'escape') || p::text || encode(p.hash, 'escape'), '')
			FROM sessions s, session_passes p`).Scan(&stored))
		for _, secret := range []string{visitor.proof, visitor.cookie(t).Value, fragmentOf(t, link).Get("token"), header.Get("Authorization")[len("Bearer "):]} {
			stack.Equal(t, "a secret is stored", strings.Contains(stored, secret), false)
		}

		visitor.signOut(t)
		layer.send(t, http.MethodPost, getCaller, "{}").is(t, http.StatusUnauthorized)
		layer.get(t, "/v1/tenants/"+tenant.Name).is(t, http.StatusOK)
		stack.Must(database.Exec(ctx, "UPDATE session_passes SET expires_at = now()"))(t)
		layer.get(t, "/v1/tenants/"+tenant.Name).is(t, http.StatusUnauthorized)
	})

	t.Run("a tenant has at most 200 groups", func(t *testing.T) {
		stack.Must(database.Exec(ctx, "INSERT INTO member_groups SELECT $1::text, n::text, 'runner', '{}' FROM generate_series(2, 199) n", tenant.Name))(t)
		last := newGroup(t, tenant, "runner")
		stack.Refused(t, stack.ErrOf(tenant.Members.PutGroup(ctx, &v1.PutGroupRequest{Name: "more", Role: "runner"})), connect.CodeResourceExhausted, "200 groups")
		stack.Must(tenant.Members.PutGroup(ctx, &v1.PutGroupRequest{Name: last, Role: "auditor"}))(t)
	})

	t.Run("lifetimes hold, also through links", func(t *testing.T) {
		link := linkOf(t, tenant.Console)
		expire(t, "link_expires_at = now()")
		newBrowser(a).present(t, "redeem", link).is(t, http.StatusUnauthorized)

		idle, parent := enter(t, account), enter(t, account)
		expire(t, "used_at = now() - interval '11 minutes'")
		idle.isSignedOut(t)
		expire(t, "used_at = now() - interval '9 minutes', expires_at = now() + interval '1 hour'")
		child := newBrowser(a).open(t, linkOf(t, parent.console()))
		if age := child.cookie(t).MaxAge; age > 3600 {
			t.Errorf("a session with an hour left made one of %d seconds", age)
		}
		var used int
		stack.Check(t, database.QueryRow(ctx, "SELECT count(*) FROM sessions WHERE used_at > now() - interval '8 minutes'").Scan(&used))
		stack.Equal(t, "sessions that count as used", used, 2)

		ended := child.watch(t)
		expire(t, "expires_at = now()")
		stack.Refused(t, ended(), connect.CodeUnauthenticated)
	})

	t.Run("a start purges, and demotes the operators of an earlier group", func(t *testing.T) {
		ended := enter(t, newAccount(oidctest.OperatorGroup)).watch(t)
		second.Kill(t)
		second.Start(t, "--oidc-operator-group=others", "--oidc-ca=", "--tools-ca=")
		stack.Refused(t, ended(), connect.CodeUnauthenticated)
		stack.Eventually(t, func() error {
			var left int
			stack.Check(t, database.QueryRow(ctx, "SELECT (SELECT count(*) FROM sessions) + (SELECT count(*) FROM session_passes)").Scan(&left))
			if left != 1 {
				return fmt.Errorf("%d rows are left, and only the operator's session has not expired", left)
			}
			return nil
		})
	})

	t.Run("an authority that was not given is not trusted", func(t *testing.T) {
		visitor := newBrowser("http://"+second.Address).open(t, linkOf(t, tenant.Console))
		stack.Contains(t, visitor.comeBack(t, "/console/_/auth/oidc?moved=1"), "#error=unreachable")
		visitor.send(t, http.MethodPost, "/glovebox.tools.v1.PackService/ListPacks", "{}").is(t, http.StatusServiceUnavailable, "cannot reach the tool layer")
	})
}
