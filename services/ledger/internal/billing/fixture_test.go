package billing

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox-dev/glovebox/internal/audit"
	"github.com/glovebox-dev/glovebox/internal/database"
	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/ledger/internal/store"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// testBook makes a thousand cpu_ms cost 1 in March, and 2 from the 10th of April.
const testBook = `currency: EUR
prices:
  cpu_ms:
    - {from: 2030-03-01, price: 1, per: 1000}
    - {from: 2030-04-10, price: 2, per: 1000}
  memory_mib_ms:
    - {from: 2030-03-01, price: 1, per: 3}
  egress_bytes:
    - {from: 2030-03-01, price: 0.000001, per: 2}
  stored_byte_hours:
    - {from: 2030-03-01, price: 0.10, per: 1}
  dedicated_host_ms:
    - {from: 2030-03-01, price: 0, per: 1}
`

// TestWithPostgres shares one server between tests that each have a database.
func TestWithPostgres(t *testing.T) {
	outside := stack.StartOutside(t)
	for name, test := range map[string]func(*testing.T, *fixture){
		"OrderRepeatsAndLossesChangeNoTotal": testOrderRepeatsAndLosses,
		"LogReproducesTheBill":               testLogReproducesTheBill,
		"StatementsPerBatch":                 testStatementsPerBatch,
		"NothingOverflows":                   testNothingOverflows,
		"PurgeCountsNothingTwice":            testPurge,
		"UsageAndInvoice":                    testUsageAndInvoice,
		"UsagePages":                         testUsagePages,
		"DaysAddUp":                          testDaysAddUp,
		"Costliest":                          testCostliest,
		"PastPricesStay":                     testPastPricesStay,
		"BudgetStates":                       testBudgetStates,
		"BudgetsSetInAnyOrder":               testBudgetsSetInAnyOrder,
		"BudgetCursorMissesNothing":          testBudgetCursorMissesNothing,
		"BudgetCursorAfterRestore":           testBudgetCursorAfterRestore,
		"StripeFaults":                       testStripeFaults,
		"StripeSetsAside":                    testStripeSetsAside,
		"StripeAfterARestore":                testStripeAfterARestore,
		"StripeOutageLosesNothing":           testStripeOutage,
		"StripeReplicas":                     testStripeReplicas,
	} {
		t.Run(name, func(t *testing.T) {
			f := &fixture{t: t, url: outside.Database(t, strings.ToLower(name))}
			var err error
			f.pool, err = database.Open(t.Context(), f.url, store.Migrations)
			stack.Check(t, err)
			t.Cleanup(f.pool.Close)
			f.setClock(on("04-15"))
			f.Service = f.open(Config{Prices: book(t, testBook)})
			test(t, f)
		})
	}
}

type fixture struct {
	*Service
	t     *testing.T
	url   string
	pool  *pgxpool.Pool
	clock atomic.Int64
}

// on is noon of a day in 2030.
func on(monthAndDay string) time.Time {
	day, err := time.Parse(time.DateOnly, "2030-"+monthAndDay)
	if err != nil {
		panic(err)
	}
	return day.Add(12 * time.Hour)
}

func book(t *testing.T, text string) *PriceBook {
	t.Helper()
	b, err := ReadPriceBook([]byte(text))
	stack.Check(t, err)
	return b
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got  %v\nwant %v", got, want)
	}
}

func (f *fixture) now() time.Time       { return time.Unix(0, f.clock.Load()) }
func (f *fixture) setClock(t time.Time) { f.clock.Store(t.UnixNano()) }

func (f *fixture) open(config Config) *Service {
	f.t.Helper()
	s, err := open(f.t.Context(), f.pool, config, f.now)
	stack.Check(f.t, err)
	return s
}

func (f *fixture) exec(sql string) {
	f.t.Helper()
	_, err := f.pool.Exec(f.t.Context(), sql)
	stack.Check(f.t, err)
}

func (f *fixture) count(from string) (n int) {
	f.t.Helper()
	stack.Check(f.t, f.pool.QueryRow(f.t.Context(), `SELECT count(*) FROM `+from).Scan(&n))
	return n
}

func (f *fixture) tryRecord(facts ...Fact) (more []*audit.Entry, err error) {
	for _, fact := range facts {
		if err := Check(fact.Entry); err != nil {
			return nil, err
		}
	}
	err = pgx.BeginFunc(f.t.Context(), f.pool, func(tx pgx.Tx) error {
		more, err = f.Record(f.t.Context(), tx, facts)
		return err
	})
	return more, err
}

func (f *fixture) record(facts ...Fact) []*audit.Entry {
	f.t.Helper()
	more, err := f.tryRecord(facts...)
	stack.Check(f.t, err)
	return more
}

// usage lists the items that are not zero, by default of the tenant acme.
func (f *fixture) usage(req *gloveboxv1.GetUsageRequest) string {
	f.t.Helper()
	if req.Tenant == "" {
		req.Tenant = "acme"
	}
	reply, err := f.GetUsage(f.t.Context(), req)
	stack.Check(f.t, err)
	var items []string
	for _, i := range reply.Items {
		if i.Quantity != 0 {
			items = append(items, strings.TrimSpace(fmt.Sprintf("%s %s %d %s", i.KeyId+i.TaskId+i.Day, i.Meter, i.Quantity, i.Cost)))
		}
	}
	return strings.Join(items, "; ")
}

// fact is about acme's sandbox s, of the task t and the key k. The details are names and values in turn.
func fact(kind string, at time.Time, details ...any) Fact {
	e := &audit.Entry{Tenant: "acme", ID: ids.Event.New(), Time: at, Type: kind, KeyID: "k", TaskID: "t", SandboxID: "s", Details: map[string]string{}}
	for i := 0; i < len(details); i += 2 {
		e.Details[fmt.Sprint(details[i])] = fmt.Sprint(details[i+1])
	}
	return Fact{Entry: e}
}

func metered(at time.Time, cpu int64) Fact {
	return fact(usageMetered, at, "series", "1", "cpu_ms", cpu)
}

func recorded(at time.Time, m meter, quantity int64) Fact {
	return fact(usageRecorded, at, "meter", m, "quantity", quantity)
}

func setBudget(at time.Time, task, amount string) Fact {
	return fact(budgetSet, at, "amount", amount).of("k", task)
}

func (f Fact) live() Fact { return Fact{f.Entry, true} }

func (f Fact) of(key, task string) Fact {
	e := *f.Entry
	e.KeyID, e.TaskID, e.SandboxID = key, task, "s"+task
	return Fact{&e, f.Live}
}

func (f Fact) in(tenant string) Fact {
	e := *f.Entry
	e.Tenant = tenant
	return Fact{&e, f.Live}
}
