package billing

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/glovebox-dev/glovebox/test/stack"
)

const testMapping = "from: 2030-03-01\ncustomers:\n  acme: cus_1\nmeters:\n  cpu_ms: cpu\n"

func (f *fixture) exporting(url, key, mapping string) *Service {
	f.t.Helper()
	m, err := ReadStripeMapping([]byte(mapping))
	stack.Check(f.t, err)
	return f.open(Config{Stripe: &StripeConfig{URL: url, Key: key, Mapping: m, Interval: 5 * time.Millisecond}})
}

// export lets some time pass, and then does one round.
func (f *fixture) export(s *Service, after time.Duration) {
	f.t.Helper()
	f.setClock(f.now().Add(after))
	stack.Check(f.t, s.exporter.plan(f.t.Context()))
	stack.Check(f.t, s.exporter.sendDue(f.t.Context()))
}

func TestStripeSettingsFaults(t *testing.T) {
	for _, c := range [][3]string{
		{"from: 2030-03-01\n", "", "from is missing"},
		{"acme", "Acme", "line 3: \"Acme\" is no tenant's name"},
		{"cus_1", "1", "line 3: acme is \"1\""},
		{"cpu_ms", "gpu_ms", "line 5: \"gpu_ms\" is unknown"},
		{": cpu", ":", "line 5: cpu_ms"},
		{": cpu", ": cpu\n  egress_bytes: cpu", "line 6: two meters"},
	} {
		_, err := ReadStripeMapping([]byte(strings.Replace(testMapping, c[0], c[1], 1)))
		stack.Contains(t, fmt.Sprint(err), c[2])
	}
	for url, good := range map[string]bool{
		"https://stripe.example": true, "https://stripe.example/": true, "http://127.0.0.1:1": true, "http://[::1]:1": true,
		"": false, "stripe.example": false, "http://stripe.example": false, "https://a:b@stripe.example": false, "https://stripe.example/v1": false,
	} {
		if err := CheckStripeURL(url); (err == nil) != good {
			t.Errorf("%q: got %v", url, err)
		}
	}
}

func testStripeFaults(t *testing.T, f *fixture) {
	server := startStripe(f)
	s := f.exporting(server.URL, testKey, testMapping)
	f.record(recorded(on("02-28"), cpu, 1), recorded(on("04-14"), stored, 1), recorded(on("04-14"), cpu, 1).in("other"), recorded(on("12-01"), cpu, 1))
	f.export(s, 0)
	equal(t, server.requestCount(), 0)

	var want int64
	for _, faults := range [][]string{
		{}, {"lose reply"}, {"429", "429"}, {"500", "500"}, {"500 after taking"}, {"502"}, {"302"}, {"empty 200"}, {"lose reply", "409", "429", "lose reply"},
	} {
		want += 10
		f.record(recorded(on("04-14"), cpu, 10))
		server.fail(faults...)
		before := server.requestCount()
		for try := range len(faults) + 1 {
			f.export(s, 5*time.Minute)
			f.export(s, 0) // It pauses after a fault.
			equal(t, server.requestCount(), before+try+1)
		}
		equal(t, server.total("cus_1 cpu 04-14"), want)
		equal(t, f.count(`stripe_events WHERE state <> 'sent'`), 0)
	}

	// A late reading moves use that Stripe has already to an earlier day.
	f.record(metered(on("04-15"), 500))
	f.export(s, 0)
	f.record(metered(on("04-13"), 300))
	f.export(s, 0)
	equal(t, server.total("cus_1 cpu 04-13")+server.total("cus_1 cpu 04-15"), 500)
	f.record(metered(on("04-15"), 900))
	f.export(s, 0)
	equal(t, fmt.Sprint(server.total("cus_1 cpu 04-13"), server.total("cus_1 cpu 04-15")), "300 600")
}

func testStripeSetsAside(t *testing.T, f *fixture) {
	server := startStripe(f)
	s := f.exporting(server.URL, testKey, testMapping)
	f.record(recorded(on("03-05"), cpu, 1))
	f.export(s, 0)
	equal(t, f.count(`stripe_events WHERE state = 'set_aside' AND reason LIKE '%too old%'`), 1)

	f.record(recorded(on("04-14"), cpu, 10))
	server.fail("lose reply", "429")
	f.export(s, 0)
	f.export(s, time.Hour) // That this try is turned away says nothing about the first.
	f.export(s, 23*time.Hour+time.Minute)
	equal(t, f.count(`stripe_events WHERE state = 'set_aside' AND reason LIKE '%may have taken%'`), 1)

	// So it is too if the ledger dies during a try.
	f.record(recorded(on("04-13"), cpu, 5))
	stack.Check(t, s.exporter.plan(t.Context()))
	_, _, err := s.exporter.claim(t.Context())
	stack.Check(t, err)
	f.export(s, 25*time.Hour)
	equal(t, f.count(`stripe_events WHERE state = 'set_aside'`), 3)
	equal(t, server.requestCount(), 2)

	f.record(recorded(on("04-14"), cpu, 1))
	f.export(s, 0)
	equal(t, server.total("cus_1 cpu 04-14"), 11)
}

func testStripeAfterARestore(t *testing.T, f *fixture) {
	server := startStripe(f)
	s := f.exporting(server.URL, testKey, testMapping)
	f.record(recorded(on("04-13"), cpu, 1))
	f.export(s, 0)
	// The backup has an event on its way, and use that is in none yet. The original went on to send both.
	f.record(recorded(on("04-14"), cpu, 10))
	stack.Check(t, s.exporter.plan(t.Context()))
	f.record(recorded(on("04-13"), cpu, 100))
	stack.Check(t, NoteRestore(t.Context(), f.pool, f.now()))

	for range 2 {
		f.record(recorded(on("04-15"), cpu, 1000))
		f.export(s, time.Minute)
	}
	f.record(recorded(on("04-16"), cpu, 5))
	f.export(s, 24*time.Hour)
	equal(t, server.requestCount(), 2)
	equal(t, server.total("cus_1 cpu 04-16"), 5)
	equal(t, f.count(`stripe_events WHERE state = 'set_aside' AND reason LIKE '%restored%' AND quantity IN (10, 100, 2000)`), 3)
}

func testStripeOutage(t *testing.T, f *fixture) {
	server, closed := startStripe(f), startStripe(f)
	closed.Close()
	for _, broken := range []*Service{
		f.exporting(closed.URL, testKey, testMapping),
		f.exporting(server.URL, "sk_test_wrong", testMapping),
		f.exporting(server.URL, testKey, strings.Replace(testMapping, ": cpu", ": misspelled", 1)),
	} {
		f.record(recorded(on("04-14"), cpu, 10))
		f.export(broken, 48*time.Hour)
		equal(t, f.count(`stripe_events WHERE state = 'pending' AND reason <> '' AND reason NOT LIKE '%sk_test%'`), 1)
	}
	mended := f.exporting(server.URL, testKey, testMapping)
	f.export(mended, time.Hour)
	f.export(mended, 0)
	equal(t, server.total("cus_1 cpu 04-14"), 30)
}

func testStripeReplicas(t *testing.T, f *fixture) {
	server := startStripe(f)
	// One replica has prepared some usage and not committed, when another gets to the same.
	f.record(metered(on("04-15"), 5))
	e := f.exporting(server.URL, testKey, testMapping).exporter
	first, err := f.pool.Begin(t.Context())
	stack.Check(t, err)
	defer func() { _ = first.Rollback(t.Context()) }()
	stack.Check(t, e.planTenant(t.Context(), first, "acme"))
	second := make(chan error, 1)
	go func() { second <- e.plan(t.Context()) }()
	stack.Eventually(t, func() error {
		if f.count(`pg_locks WHERE NOT granted`) == 0 {
			return errors.New("the second replica does not wait")
		}
		return nil
	})
	stack.Check(t, first.Commit(t.Context()))
	stack.Check(t, <-second)
	equal(t, f.count(`stripe_events`), 1)

	ctx, cancel := context.WithCancel(t.Context())
	var replicas sync.WaitGroup
	defer replicas.Wait()
	defer cancel()
	for range 3 {
		s := f.exporting(server.URL, testKey, testMapping)
		replicas.Go(func() { s.Run(ctx) })
	}
	for i := range int64(60) {
		f.record(metered(on("04-15"), 7*(i+1)).live())
		time.Sleep(3 * time.Millisecond)
	}
	stack.Eventually(t, func() error {
		if got := server.total("cus_1 cpu 04-15"); got != 420 || f.count(`stripe_events WHERE state <> 'sent'`) > 0 {
			return fmt.Errorf("the server has %d", got)
		}
		return nil
	})
	cancel()
	replicas.Wait()
	equal(t, server.requestCount(), f.count(`stripe_events`))
	equal(t, server.total("cus_1 cpu 04-15"), 420)
}
