// Package budgets tests budgets on a real instance, from a host's meters to the stop.
package budgets

import (
	"fmt"
	"log"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestMain(m *testing.M) {
	prices, err := filepath.Abs("testdata/prices.yaml")
	if err != nil {
		log.Fatal(err)
	}
	stack.Main(m, "--price-book", prices)
}

var (
	small    = glovebox.SandboxOptions{Isolation: "process", MemoryMiB: 64}
	trivial  = glovebox.Command{Args: []string{"true"}}
	sleeping = glovebox.Command{Args: []string{"sleep", "600"}}
	busyLoop = glovebox.Command{Args: []string{"sh", "-c", "while :; do :; done"}, Timeout: time.Minute}
)

func inTask(id string) glovebox.SandboxOptions {
	options := small
	options.TaskID = id
	return options
}

// tenant is one with its admin's client.
type tenant struct {
	*glovebox.Client
	name     string
	operator *glovebox.Client
}

func newTenant(t testing.TB, s *stack.Stack) tenant {
	t.Helper()
	made := s.NewTenant(t)
	return tenant{made.Client, made.Name, s.Client}
}

func (n tenant) setBudget(t testing.TB, amount string) *v1.Tenant {
	t.Helper()
	return stack.Must(n.operator.Tenants.UpdateTenant(t.Context(), &v1.UpdateTenantRequest{Name: n.name, Settings: &v1.TenantSettings{Budget: &amount}}))(t)
}

func (n tenant) awaitState(t testing.TB, want string) {
	t.Helper()
	stack.Eventually(t, func() error {
		if got := stack.Must(n.Tenants.GetTenant(t.Context(), &v1.GetTenantRequest{Name: n.name}))(t).BudgetState; got != want {
			return fmt.Errorf("the budget is %q, not %q", got, want)
		}
		return nil
	})
}

func (n tenant) awaitRun(t testing.TB, id string) *v1.Run {
	t.Helper()
	return stack.Must(n.Runs.GetRun(t.Context(), &v1.GetRunRequest{Id: id, Wait: durationpb.New(time.Minute)}))(t)
}

// announces waits until the log has exactly these events of budgets, which are named without `budget.`.
func (n tenant) announces(t testing.TB, want string) {
	t.Helper()
	stack.Eventually(t, func() error {
		var got []string
		for _, entry := range stack.All(t, n.ListEntries(t.Context(), glovebox.EntryFilter{Type: "budget.*"})) {
			got = append(got, strings.TrimPrefix(entry.Type, "budget."))
		}
		if !slices.Equal(got, strings.Fields(want)) {
			return fmt.Errorf("the log has %v, want %s", got, want)
		}
		return nil
	})
}

func number(t testing.TB, decimal string) float64 {
	t.Helper()
	return stack.Must(strconv.ParseFloat(decimal, 64))(t)
}

// spent returns the tenant's seconds of CPU, once a run's are all counted.
func (n tenant) spent(t testing.TB, run *v1.Run) float64 {
	t.Helper()
	stack.Eventually(t, func() error {
		if len(stack.All(t, n.ListEntries(t.Context(), glovebox.EntryFilter{SandboxID: run.SandboxId, Type: "usage.metered"}))) == 0 {
			return fmt.Errorf("the last usage of %s is not logged", run.SandboxId)
		}
		return nil
	})
	return number(t, stack.Must(n.GetInvoice(t.Context(), "", ""))(t).Total)
}

// checkOvershoot checks that a run was killed for a budget: not before that was spent, and soon after.
func (n tenant) checkOvershoot(t testing.TB, run *v1.Run, amount string) {
	t.Helper()
	if run.Ending != "killed" {
		t.Fatalf("the runaway ended as %v", run)
	}
	stack.Contains(t, run.Message, "budget of "+amount)
	over := n.spent(t, run) - number(t, amount)
	t.Logf("it ran for %v, and went %.2f s of CPU over its budget", run.FinishedAt.AsTime().Sub(run.CreatedAt.AsTime()), over)
	if over < 0 || over > 15 {
		t.Errorf("it was killed %.2f s of CPU after its budget was spent", over)
	}
}
