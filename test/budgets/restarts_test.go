package budgets

import (
	"fmt"
	"testing"
	"time"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestRestartsNeitherRepeatAnAnnouncementNorBillStorageTwice(t *testing.T) {
	s := stack.Shared(t)
	own, ctx := newTenant(t, s), t.Context()
	stack.Must(own.CreateInput(ctx, "table", make([]byte, 1000), glovebox.InputOptions{}))(t)
	stack.Must(own.Run(ctx, small, glovebox.Command{Args: []string{"sh", "-c", "printf 12345 >/outputs/note"}}))(t)
	own.setBudget(t, "0")

	// A start records the hour, and lists every budget again.
	s.Kill(t, "api")
	s.Kill(t, "api")
	own.setBudget(t, "1000")
	own.awaitState(t, "ok")
	own.announces(t, "set warned refusing stopped set lifted")

	stack.Eventually(t, func() error {
		hours := map[time.Time]bool{}
		for _, entry := range stack.All(t, own.ListEntries(ctx, glovebox.EntryFilter{Type: "usage.recorded"})) {
			hours[entry.Time.AsTime()] = true
		}
		items := stack.Must(own.GetUsage(ctx, glovebox.UsageFilter{}))(t).Items
		for _, item := range items {
			if item.Meter == "stored_byte_hours" && item.Quantity == int64(1005*len(hours)) && item.Quantity > 0 {
				return nil
			}
		}
		return fmt.Errorf("the usage of %d hours is %v", len(hours), items)
	})
}

func TestTheSameAmountIsAnnouncedAgain(t *testing.T) {
	own := newTenant(t, stack.Shared(t))
	own.setBudget(t, "5")
	own.setBudget(t, "5")
	own.announces(t, "set set")
}
