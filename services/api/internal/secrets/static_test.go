package secrets_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/secretstore"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/secrets/storetest"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestStoredValues(t *testing.T) {
	database := storetest.NewDatabase(t)
	for name, test := range map[string]func(fixture){
		"a put is bound and leased, to its tenant alone":   fixture.bindsAndLeases,
		"an AWS key is bound for signing":                  fixture.bindsAWS,
		"changes are told, and old values erased":          fixture.rotates,
		"a put that stops halfway changes nothing":         fixture.survivesACrash,
		"a lease during a rotation gets the new value":     fixture.leasesDuringRotation,
		"of rivals for a scope and a host, one wins":       fixture.settlesRivals,
		"a tenant's secrets are limited":                   fixture.limitsSecrets,
		"without a working store, leases fail and say why": fixture.explainsStores,
	} {
		t.Run(name, func(t *testing.T) { test(newFixture(t, database)) })
	}
}

// hooked runs a function in the middle of a store's calls.
type hooked struct {
	secretstore.Store
	afterPut  func()
	beforeGet func(context.Context)
}

func (h hooked) Put(ctx context.Context, ref secretstore.Ref, value secretstore.Value) error {
	if h.afterPut != nil {
		defer h.afterPut()
	}
	return h.Store.Put(ctx, ref, value)
}

func (h hooked) Get(ctx context.Context, ref secretstore.Ref) (secretstore.Value, error) {
	if h.beforeGet != nil {
		h.beforeGet(ctx)
	}
	return h.Store.Get(ctx, ref)
}

func (f fixture) bindsAndLeases() {
	req := request("token-12345", "API.Tickets.example", "*.files.example", "api.tickets.example")
	req.Header, req.SwapIn = "x-api-key: key={}", []string{"query:key"}
	f.put(req)
	other := request("token-67890", "api.tickets.example")
	other.Name, other.Scope = "other", "tickets:write"
	f.put(other)

	bindings, credential := f.bindings(), f.lease("sbx_1", false)
	if len(bindings) != 1 || credential.Version == "" || !proto.Equal(bindings[0], &egressv1.Binding{
		Version: credential.Version, Name: "tickets", Hosts: []string{"api.tickets.example", "*.files.example"}, Scope: "tickets:read", Risk: "write",
		Header: "X-Api-Key", HeaderValue: "key={}", SwapIn: []string{"query:key"},
	}) {
		f.Errorf("bindings: %v", bindings)
	}
	f.equal("value", credential.Value, "token-12345")
	f.equal("good for", credential.GoodFor.AsDuration(), time.Minute)

	stranger := newFixture(f.T, f.database)
	f.equal("a stranger's bindings", len(stranger.bindings()), 0)
	stack.Refused(f.T, stranger.tryLease("sbx_1", false), connect.CodeNotFound)
}

func (f fixture) bindsAWS() {
	req := request("secret-access-key", "s3.cloud.example")
	req.Aws = &v1.AwsKey{Region: "eu-west-1", Service: "s3", AccessKeyId: "AKIDEXAMPLE"}
	f.put(req)
	binding, credential := f.bindings()[0], f.lease("sbx_1", false)
	f.equal("binding", []string{binding.Aws.GetRegion(), binding.Aws.GetService(), binding.Header}, []string{"eu-west-1", "s3", ""})
	f.equal("credential", []string{credential.AwsAccessKeyId, credential.Value}, []string{"AKIDEXAMPLE", "secret-access-key"})
}

func (f fixture) rotates() {
	f.start(f.Erase)
	var seen []string
	f.Changed = func(ctx context.Context, tenant string) error {
		credential, _ := f.Lease(ctx, tenant, "sbx_1", "tickets", false)
		seen = append(seen, credential.GetValue())
		return nil
	}
	f.put(request("token-first", "a.example"))
	f.put(request("token-second", "b.example"))
	f.equal("hosts", f.bindings()[0].Hosts, "[b.example]")
	f.await("values", func() any { return f.rows("secret_values") }, 1)
	f.equal("the value that is left", f.lease("sbx_1", false).Value, "token-second")
	f.must(f.Delete(f.Context(), f.admin, "tickets"))
	f.equal("what hosts would lease when told", seen, []string{"token-first", "token-second", ""})

	f.Changed = func(context.Context, string) error { return errors.New("dial host-1.corp.example") }
	err := f.tryPut(request("token-third", "a.example"))
	stack.Refused(f.T, err, connect.CodeUnavailable, "the change is stored")
	f.equal("the error names a host", strings.Contains(fmt.Sprint(err), "corp"), false)
	f.equal("value", f.lease("sbx_1", false).Value, "token-third")

	f.must(f.database.DeleteTenantSecrets(f.Context(), f.tenant))
	f.await("rows", func() any { return f.rows("secrets") + f.rows("secret_values") + f.rows("secret_discards") }, 0)
}

func (f fixture) survivesACrash() {
	f.put(request("token-for-a", "a.example"))
	ctx, crash := context.WithCancel(f.Context())
	defer crash()
	sound := f.Values
	age := func() {
		f.database.Exec(f.T, "UPDATE secret_discards SET erase_at = now() WHERE tenant = $1", f.tenant)
	}
	// The second put is so slow that its value may be erased already.
	for _, stop := range []struct {
		ctx context.Context
		do  func()
	}{{ctx, crash}, {f.Context(), age}} {
		f.Values = hooked{Store: sound, afterPut: stop.do}
		if _, err := f.Put(stop.ctx, f.admin, request("token-for-b", "b.example")); err == nil {
			f.Fatal("the put succeeded")
		}
	}
	f.equal("values", f.rows("secret_values"), 3)
	f.start(f.Erase)
	f.await("values", func() any { return f.rows("secret_values") }, 1)
	f.equal("hosts", f.bindings()[0].Hosts, "[a.example]")
	f.equal("value", f.lease("sbx_1", false).Value, "token-for-a")
}

func (f fixture) leasesDuringRotation() {
	f.put(request("token-first", "a.example"))
	rotate := sync.OnceFunc(func() {
		f.put(request("token-second", "a.example"))
		f.database.Exec(f.T, "DELETE FROM secret_values WHERE version IN (SELECT version FROM secret_discards WHERE tenant = $1)", f.tenant)
	})
	f.Values = hooked{Store: f.Values, beforeGet: func(context.Context) { rotate() }}
	f.equal("value", f.lease("sbx_1", false).Value, "token-second")
}

func (f fixture) settlesRivals() {
	var stored atomic.Int32
	var rivals sync.WaitGroup
	for i := range 8 {
		rivals.Go(func() {
			req := request("token-12345", []string{"*.tickets.example", "api.eu.tickets.example", "*.eu.tickets.example"}[i%3])
			req.Name = fmt.Sprint("rival-", i)
			if err := f.tryPut(req); err == nil {
				stored.Add(1)
			} else {
				stack.Refused(f.T, err, connect.CodeAlreadyExists, "rival-", "tickets:read")
			}
		})
	}
	rivals.Wait()
	f.equal("stored", stored.Load(), 1)
	f.put(request("token-12345", "tickets.example"))
}

func (f fixture) limitsSecrets() {
	f.put(request("token-12345", "a.example"))
	f.database.Exec(f.T, `INSERT INTO secrets SELECT (jsonb_populate_record(s, jsonb_build_object('name', 's' || i, 'scope', 's' || i))).*
		FROM secrets s, generate_series(1, 999) i WHERE tenant = $1`, f.tenant)
	f.put(request("token-rotated", "a.example"))
	extra := request("token-12345", "b.example")
	extra.Name = "extra"
	stack.Refused(f.T, f.tryPut(extra), connect.CodeResourceExhausted, "1000")
}

func (f fixture) explainsStores() {
	f.put(request("token-12345", "a.example"))
	sound := f.Values

	f.Values = hooked{Store: sound, beforeGet: func(ctx context.Context) { <-ctx.Done() }}
	began := time.Now()
	stack.Refused(f.T, f.tryLease("sbx_1", false), connect.CodeUnavailable, "tickets", "did not answer in time")
	f.equal("it took under 6 s", time.Since(began) < 6*time.Second, true)

	f.Values = newFixture(f.T, f.database).Values
	stack.Refused(f.T, f.tryLease("sbx_1", false), connect.CodeUnavailable, "secret key")

	f.Values = sound
	f.database.Exec(f.T, "DELETE FROM secret_values WHERE tenant = $1", f.tenant)
	stack.Refused(f.T, f.tryLease("sbx_1", false), connect.CodeUnavailable, "lost its value")
	f.database.Exec(f.T, "UPDATE secrets SET store = 'vault' WHERE tenant = $1", f.tenant)
	stack.Refused(f.T, f.tryLease("sbx_1", false), connect.CodeUnavailable, "in the vault store")

	f.Values = nil
	stack.Refused(f.T, f.tryLease("sbx_1", false), connect.CodeFailedPrecondition, "--secret-key-file")
	stack.Refused(f.T, f.tryPut(request("token-12345", "a.example")), connect.CodeFailedPrecondition, "--secret-key-file")
	f.equal("bindings", len(f.bindings()), 1)
	f.must(f.Delete(f.Context(), f.admin, "tickets"))
}
