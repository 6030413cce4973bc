package webhooks

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/internal/netguard"
	"github.com/glovebox-dev/glovebox/internal/secretstore"
	"github.com/glovebox-dev/glovebox/internal/secretstore/embedded"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/idempotency"
	"github.com/glovebox-dev/glovebox/services/api/internal/secrets"
	"github.com/glovebox-dev/glovebox/services/api/internal/secrets/storetest"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestAnAgentsTextStaysText(t *testing.T) {
	event := &v1.Event{Type: "approval.requested", Details: map[string]string{
		"summary": "<script>alert('x')</script>&amp; \x1b[2J\r\n\x7f\u009b\u202e\u2028 é😀 \\u003c \"}",
	}}
	body, err := encode(event)
	stack.Check(t, err)
	if unsafe := regexp.MustCompile(`[^ -~]|[<>&']`).Find(body); unsafe != nil {
		t.Errorf("%q is in %s", unsafe, body)
	}
	var decoded v1.Event
	if err := protojson.Unmarshal(body, &decoded); err != nil || !proto.Equal(&decoded, event) {
		t.Errorf("%s reads as %v, %v", body, &decoded, err)
	}
}

func TestTheGuardRefusesEveryInwardAddress(t *testing.T) {
	for _, addresses := range [][]string{{"127.0.0.1"}, {"10.0.0.7"}, {"169.254.169.254"}, {"::ffff:192.168.0.1"}, {"8.8.8.8", "fd00::1"}} {
		c := newCourier(&Service{Dialer: &netguard.Dialer{
			Routes: []netguard.Route{{Tenant: "other", Host: "hooks.example", Port: 443, To: "routed.example:1"}},
			Lookup: func(context.Context, string) (found []netip.Addr, _ error) {
				for _, address := range addresses {
					found = append(found, netip.MustParseAddr(address))
				}
				return found, nil
			},
			Connect: func(_ context.Context, address string) (net.Conn, error) {
				t.Errorf("%s was dialed", address)
				return nil, errors.New("not dialed")
			},
		}})
		c.transport("other")
		failure := post(t.Context(), c.transport("acme"), "https://hooks.example/", nil, db.WebhookDelivery{})
		if !strings.Contains(failure, "hooks.example") || strings.Contains(failure, addresses[len(addresses)-1]) {
			t.Errorf("%v: %q", addresses, failure)
		}
	}
}

// fixture is the domain on a real database, with a dialer that reaches nothing.
type fixture struct {
	*courier
	db    storetest.Database
	dials atomic.Int32
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{db: storetest.NewDatabase(t)}
	values, err := embedded.New(secrets.SealedRows{DB: f.db.Store}, secretstore.NewValue(embedded.NewKey()))
	stack.Check(t, err)
	f.courier = newCourier(&Service{
		Store: f.db.Store, Events: openEvents(t, f.db), Claims: idempotency.NewRecords(f.db.Store), Secrets: values,
		Dialer: &netguard.Dialer{Lookup: func(context.Context, string) ([]netip.Addr, error) {
			f.dials.Add(1)
			return nil, errors.New("no such host")
		}},
	})
	return f
}

func openEvents(t *testing.T, database storetest.Database) *events.Log {
	broker, err := server.NewServer(&server.Options{DontListen: true, JetStream: true, StoreDir: t.TempDir(), NoSigs: true})
	stack.Check(t, err)
	broker.Start()
	t.Cleanup(broker.Shutdown)
	if !broker.ReadyForConnections(stack.Patience) {
		t.Fatal("NATS did not start")
	}
	nc, err := nats.Connect("", nats.InProcessServer(broker))
	stack.Check(t, err)
	t.Cleanup(nc.Close)
	log, err := events.Open(t.Context(), database.Store, nc)
	stack.Check(t, err)
	return log
}

// hook makes a tenant with one webhook.
func (f *fixture) hook(t *testing.T, name string) (db.Webhook, secretstore.Value) {
	t.Helper()
	tenant, err := f.Store.InsertTenant(t.Context(), db.InsertTenantParams{Name: name})
	stack.Check(t, err)
	hook, secret, err := f.Create(t.Context(), &auth.Principal{Tenant: tenant}, &v1.CreateWebhookRequest{Url: "https://hooks.example/"}, idempotency.Claim{})
	stack.Check(t, err)
	return hook, secret
}

func notices(count int, at time.Time) []notice {
	list := make([]notice, count)
	for i := range list {
		list[i] = notice{&v1.Event{Id: fmt.Sprintf("%s%06d", ids.Event, i), Time: timestamppb.New(at)}, []byte("{}")}
	}
	return list
}

// round gives each webhook that is due one turn, and returns how many were.
func (f *fixture) round(t *testing.T) int {
	t.Helper()
	hooks, err := f.Store.ClaimWebhooks(t.Context(), claimFor.Seconds(), maxTurns)
	stack.Check(t, err)
	for _, hook := range hooks {
		stack.Check(t, f.turn(t.Context(), hook, f.transport(hook.Tenant)))
	}
	return len(hooks)
}

func TestBacklogs(t *testing.T) {
	f := newFixture(t)
	run := func(name string, test func(t *testing.T, hook db.Webhook, count func(from string, want int))) {
		t.Run(name, func(t *testing.T) {
			hook, _ := f.hook(t, name)
			defer f.db.Exec(t, "DELETE FROM webhooks")
			test(t, hook, func(from string, want int) {
				t.Helper()
				if got := f.db.Count(t, from); got != want {
					t.Errorf("%d rows of %s, want %d", got, from, want)
				}
			})
		})
	}
	const makeDue = "WITH d AS (UPDATE webhook_deliveries SET due_at = now()) UPDATE webhooks SET free_at = now()"

	run("hold-neither-repeats-nor-earlier-events", func(t *testing.T, hook db.Webhook, count func(string, int)) {
		stack.Check(t, f.queue(t.Context(), hook, notices(5, hook.CreatedAt.Add(-time.Millisecond))))
		for range 2 {
			stack.Check(t, f.queue(t.Context(), hook, notices(3, time.Now())))
		}
		count("webhook_deliveries", 3)
	})
	run("drop-the-oldest-when-full", func(t *testing.T, hook db.Webhook, count func(string, int)) {
		stack.Check(t, f.queue(t.Context(), hook, notices(maxBacklog+7, time.Now())))
		count("webhook_deliveries", maxBacklog)
		count("webhook_deliveries WHERE event_id < 'evt_000007'", 0)
		count("webhooks WHERE dropped = 7", 1)
	})
	run("wait-longer-and-give-up-after-a-day", func(t *testing.T, hook db.Webhook, count func(string, int)) {
		stack.Check(t, f.queue(t.Context(), hook, notices(1, time.Now())))
		for range len(retryAfter) + 1 {
			f.db.Exec(t, makeDue)
			f.round(t)
		}
		count("webhook_deliveries WHERE due_at > now() + interval '110 minutes'", 1)
		count("webhooks WHERE dropped = 0 AND last_error = 'hooks.example could not be resolved'", 1)
		f.db.Exec(t, "UPDATE webhook_deliveries SET queued_at = now() - interval '25 hours'")
		f.db.Exec(t, makeDue)
		f.round(t)
		count("webhook_deliveries", 0)
		count("webhooks WHERE dropped = 1", 1)
	})
	run("serve-one-replica-at-a-time", func(t *testing.T, hook db.Webhook, count func(string, int)) {
		stack.Check(t, f.queue(t.Context(), hook, notices(1, time.Now())))
		claimed, err := f.Store.ClaimWebhooks(t.Context(), time.Hour.Seconds(), maxTurns)
		if len(claimed) != 1 || f.round(t) != 0 {
			t.Fatalf("claimed %v, %v, or claimed it twice", claimed, err)
		}
		stopped, stop := context.WithCancel(t.Context())
		stop()
		stack.Check(t, f.turn(stopped, hook, f.transport(hook.Tenant)))
		count("webhook_deliveries WHERE failures = 0", 1)
		count("webhooks WHERE free_at < now() + interval '1 minute' AND last_error = ''", 1)
	})
	run("send-nothing-unsigned", func(t *testing.T, hook db.Webhook, count func(string, int)) {
		stack.Check(t, f.queue(t.Context(), hook, notices(1, time.Now())))
		stack.Check(t, f.Secrets.Delete(t.Context(), secretRef(hook.Tenant, hook.ID)))
		if before := f.dials.Load(); f.round(t) != 1 || f.dials.Load() != before {
			t.Error("it had no turn, or was posted without its secret")
		}
		count("webhooks WHERE last_error LIKE '%lost its signing secret%'", 1)
	})
	run("end-with-their-tenant", func(t *testing.T, hook db.Webhook, count func(string, int)) {
		stack.Check(t, f.queue(t.Context(), hook, notices(1, time.Now())))
		_, err := f.Store.DeleteTenant(t.Context(), hook.Tenant)
		stack.Check(t, err)
		if listed, err := f.Store.ListWebhooksOfTenants(t.Context(), []string{hook.Tenant}); len(listed) > 0 || err != nil || f.round(t) != 0 {
			t.Errorf("it is still served: %v, %v", listed, err)
		}
		stack.Check(t, f.purge(t.Context()))
		stack.Check(t, f.queue(t.Context(), hook, notices(2, time.Now())))
		count("webhooks", 0)
		count("webhook_deliveries", 0)
		count("secret_discards WHERE erase_at <= now()", 1)
	})
	t.Run("hold-no-secret", func(t *testing.T) {
		_, secret := f.hook(t, "sealed")
		text := strings.TrimPrefix(secret.Reveal(), secretPrefix)
		for _, from := range []string{
			"webhooks w WHERE strpos(w::text, $1) > 0",
			"secret_values WHERE position(convert_to($1, 'UTF8') IN sealed) > 0",
			"outbox WHERE position(convert_to($1, 'UTF8') IN event) > 0",
		} {
			if f.db.Count(t, from, text) > 0 {
				t.Errorf("the secret is in %s", from)
			}
		}
	})
}
