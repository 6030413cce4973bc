package broker

import (
	"errors"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/glovebox-dev/glovebox/internal/bus"
)

func TestEachServiceGetsOnlyItsOwnSubjects(t *testing.T) {
	b, err := StartPrivate(t.TempDir(), "mine")
	if err != nil {
		t.Fatal(err)
	}
	defer b.Stop() //nolint:errcheck // It cannot fail.

	address := b.server.Addr().String()
	if !strings.HasPrefix(address, "127.0.0.1:") {
		t.Errorf("NATS listens on %s", address)
	}
	for _, login := range []string{"", "api:" + b.passwords["scheduler"] + "@"} {
		if _, err := nats.Connect("nats://" + login + address); !errors.Is(err, nats.ErrAuthorization) {
			t.Errorf("login %q: %v", login, err)
		}
	}

	allowed := func(service string, act func(*nats.Conn) error) bool {
		conn, err := nats.Connect(b.URL(service), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		if err := errors.Join(act(conn), conn.Flush()); err != nil {
			t.Fatal(err)
		}
		return !errors.Is(conn.LastError(), nats.ErrPermissionViolation)
	}
	for _, c := range []struct{ subject, publishers, subscribers string }{
		{bus.Heartbeat("mine"), "hostagent", "api scheduler"},
		{bus.Heartbeat("other"), "", "api scheduler"},
		{bus.RollCall, "api scheduler", "hostagent"},
		{bus.TenantEvents("default"), "api gate", "api"},
		{bus.Invalidate, "api", "api"},
		{bus.Removals, "api", ""},
		{bus.ToLedger(bus.SourceAPI), "api", "ledger"},
		{bus.ToLedger(bus.SourceGate), "gate", "ledger"},
		{bus.ToLedger(bus.SourceHost("mine")), "hostagent", "ledger"},
		{bus.ToLedger(bus.SourceHost("other")), "", "ledger"},
		{bus.FromLedger(bus.SourceAPI) + ".reply", "ledger", "api"},
		{bus.FromLedger(bus.SourceHost("mine")) + ".reply", "ledger", "hostagent"},
		{"$JS.API.INFO", "api", ""},
		{"_INBOX.reply", "", "api"},
	} {
		for service := range b.passwords {
			publishes := allowed(service, func(conn *nats.Conn) error { return conn.Publish(c.subject, nil) })
			subscribes := allowed(service, func(conn *nats.Conn) error {
				_, err := conn.SubscribeSync(c.subject)
				return err
			})
			if publishes != strings.Contains(c.publishers, service) || subscribes != strings.Contains(c.subscribers, service) {
				t.Errorf("%s on %s: publishes %v, subscribes %v", service, c.subject, publishes, subscribes)
			}
		}
	}
}
