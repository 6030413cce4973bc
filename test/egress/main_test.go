// Package egress tests the way out of real sandboxes, against servers on loopback.
//
// Every host that a policy here allows has a route, so no name is resolved and
// nothing else is dialed. What needs a host without one, such as the address
// guard and the operator's proxy, is tested in services/egress.
package egress

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

var (
	shared *stack.Stack
	// freeSites are made ahead, since routes are fixed when an instance starts.
	freeSites = make(chan *site, 160)
	// scratch is a folder that lasts as long as the tests.
	scratch string
)

func TestMain(m *testing.M) {
	code, err := runAll(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		code = 1
	}
	os.Exit(code)
}

func runAll(m *testing.M) (code int, err error) {
	if scratch, err = os.MkdirTemp("", "egress-test-"); err != nil {
		return 0, err
	}
	defer os.RemoveAll(scratch)
	if err := os.WriteFile(authorityFile(), corporate.pem, 0o644); err != nil {
		return 0, err
	}
	flags := instanceFlags()
	for range cap(freeSites) {
		s := newSite()
		flags = append(flags, s.routes()...)
		freeSites <- s
	}
	if shared, err = stack.New(flags...); err != nil {
		return 0, err
	}
	if err := shared.Launch(); err != nil {
		return 0, errors.Join(err, errors.New(shared.Log()), shared.Close())
	}
	return m.Run(), shared.Close()
}

func authorityFile() string { return filepath.Join(scratch, "authority.pem") }

func instanceFlags() []string {
	return []string{"--egress-ca=" + authorityFile(), "--preset=pip=https://pip.shop.example/simple/", "--preset=npm=https://npm.shop.example/"}
}

// must panics if a call failed, which suits what only a broken machine can fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var check = stack.Check

var contains = stack.Contains

const openCeiling = `egress: {presets: ["*"], allow: [{host: "*", scopes: ["*"], accepts: ["*"]}]}`

// world is one test's tenant, and the servers that its routes lead to.
type world struct {
	*site
	*glovebox.Client
	t     *testing.T
	stack *stack.Stack
	key   string
}

func newWorld(t *testing.T) *world {
	t.Helper()
	select {
	case s := <-freeSites:
		return settle(t, shared, s)
	default:
		t.Fatal("all sites are used; make freeSites larger, or lower -count")
		return nil
	}
}

func settle(t *testing.T, instance *stack.Stack, s *site) *world {
	t.Helper()
	_, err := instance.Client.CreateTenant(t.Context(), &v1.CreateTenantRequest{
		Name: s.tenant, Settings: &v1.TenantSettings{MinIsolation: new("process"), Ceiling: new(openCeiling)},
	})
	check(t, err)
	key, err := instance.Client.CreateKey(t.Context(), &v1.CreateKeyRequest{Tenant: s.tenant, Role: "admin"})
	check(t, err)
	s.serve(t)
	return &world{site: s, Client: instance.ClientFor(t, key.GetKey()), t: t, stack: instance, key: key.GetKey()}
}

func (w *world) setCeiling(ceiling string) {
	w.t.Helper()
	_, err := w.Tenants.UpdateTenant(w.t.Context(), &v1.UpdateTenantRequest{Name: w.tenant, Settings: &v1.TenantSettings{Ceiling: &ceiling}})
	check(w.t, err)
}

func (w *world) cli(input string, args ...string) stack.Result {
	w.t.Helper()
	cmd := w.stack.Command(w.t, args...)
	cmd.Env, cmd.Stdin = append(cmd.Env, "GLOVEBOX_KEY="+w.key), strings.NewReader(input)
	return stack.Run(w.t, cmd)
}

// store puts a new value in the secret whose name and scope are `shop`, and returns it.
func (w *world) store(flags ...string) string {
	w.t.Helper()
	value := "sk-" + rand.Text() + "/+x"
	args := append([]string{"secret", "put", "shop", "--scope=shop", "--host=*.shop.example", "--risk=read"}, flags...)
	if got := w.cli(value, args...); got.Code != 0 {
		w.t.Fatalf("%v: %+v", args, got)
	}
	return value
}

func allow(rules ...string) string { return "egress: {allow: [" + strings.Join(rules, ", ") + "]}" }

const (
	shopRule  = "{host: api.shop.example}"
	otherRule = "{host: other.example}"
	scopeRule = "{host: api.shop.example, token_scope: shop}"
	tokenRule = "{host: api.shop.example, token_scope: shop, token_env: TOKEN}"
	rawRule   = "{host: db.shop.example, port: 5432, protocol: tcp}"

	// readCeiling lets connections that are not inspected pass without an approval.
	readCeiling = `egress: {allow: [{host: "*", risk: read, scopes: ["*"], accepts: ["*"]}]}`
)
