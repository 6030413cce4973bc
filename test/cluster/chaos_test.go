package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/glovebox-dev/glovebox/test/cluster/history"
	"github.com/glovebox-dev/glovebox/test/stack"
)

var (
	long = flag.Bool("long", false, "harm every part in every way")
	only = flag.String("faults", "", "only the faults whose names match this `REGEXP`")
	keep = flag.Bool("keep", false, "keep the logs and the history also of a run that passes")
	seed = flag.Uint64("seed", 1, "decides the order of the faults and the clients' choices; 0 picks one")
)

func TestAClusterKeepsItsPromisesThroughFaults(t *testing.T) {
	if *seed == 0 {
		*seed = uint64(1 + rand.Uint32N(1_000_000))
	}
	t.Log("seed", *seed)
	chosen, err := regexp.Compile(*only)
	stack.Check(t, err)
	l := startLoad(t, startCluster(t), *seed)
	t.Cleanup(func() { l.explain(t) })
	plan := l.someFaults
	if *long {
		plan = l.allFaults
	}
	faults := slices.DeleteFunc(plan(), func(f fault) bool { return !chosen.MatchString(f.String()) })

	// A wait that is in vain ends the faults. The checker then says what that means.
	well := l.await(t, "the start", l.lacking(func(h *history.History) []string { return append(h.Unrecovered(time.Time{}, now()), h.Untried()...) }))
	for _, f := range faults {
		well = well && l.endure(t, f)
	}
	l.stop()

	h := &l.record.history
	l.await(t, "rest", func() (err error) {
		h.Rest, err = l.state(t.Context())
		return errors.Join(err, asError(history.Unsettled(h.Rest)))
	})
	l.killAll(t, h.Rest)
	// Events are still on their way to the ledger, so a violation counts only if it stays.
	l.await(t, "a clean history", func() error {
		var stateErr, booksErr error
		h.End, stateErr = l.state(t.Context())
		h.Books, booksErr = l.books(t.Context())
		return errors.Join(stateErr, booksErr, asError(history.Check(h)))
	})
	t.Log(summary(h))
}

// endure keeps a fault up until the cluster has shown what it must, heals it, and waits for all to serve again.
func (l *load) endure(t *testing.T, f fault) bool {
	f.Began = now()
	heal := f.inflict(t)
	inflicted := now()
	well := f.bites == nil || l.await(t, "the effect of "+f.String(), func() error { return f.bites(inflicted) })
	if f.Redundant {
		felt := f.Fault
		felt.Began = inflicted
		well = l.await(t, "work with "+f.String(), l.lacking(func(h *history.History) []string { return h.Idle(felt, now()) })) && well
	}
	served := time.Since(inflicted)
	time.Sleep(f.least - served)
	heal()
	f.Healed = now()
	l.record.with(func(h *history.History) { h.Faults = append(h.Faults, f.Fault) })
	well = l.await(t, "recovery from "+f.String(), l.lacking(func(h *history.History) []string { return h.Unrecovered(f.Healed, now()) })) && well
	t.Logf("%s %-32s lasted %4.1f s; all served again after %4.1f s", f.Began.Format(time.TimeOnly), f, f.Healed.Sub(f.Began).Seconds(), time.Since(f.Healed).Seconds())
	for _, p := range l.parts {
		p.mustLive(t)
	}
	return well
}

// await fails the test, and lets it go on, if try does not return nil in time. The slower try is, the less often it is called.
func (l *load) await(t *testing.T, what string, try func() error) bool {
	t.Helper()
	for deadline := time.Now().Add(stack.Patience); ; {
		began := time.Now()
		err := try()
		if err == nil {
			return true
		}
		if began.After(deadline) {
			t.Errorf("waited in vain for %s: %v", what, err)
			return false
		}
		time.Sleep(50*time.Millisecond + 2*time.Since(began))
	}
}

func (l *load) lacking(find func(*history.History) []string) func() error {
	return func() (err error) {
		l.record.with(func(h *history.History) {
			if names := find(h); len(names) > 0 {
				err = errors.New("nothing came of " + strings.Join(names, ", "))
			}
		})
		return err
	}
}

// killAll has each sandbox that is left show what ran in it, and kills it.
func (l *load) killAll(t *testing.T, state history.State) {
	ctx, cancel := context.WithTimeout(t.Context(), stack.Patience)
	defer cancel()
	for _, n := range l.tenants {
		closer := l.newClient(n, "closer")
		for _, sandbox := range state.Tenants[n.name].Sandboxes {
			if sandbox.EndedAt == nil {
				b := &box{id: sandbox.Id, host: sandbox.HostId}
				if !closer.tally(ctx, b, math.MaxInt) {
					t.Errorf("%s is listed as live, and runs no command", b.id)
				}
				closer.kill(ctx, b)
			}
		}
	}
}

// asError quotes a few violations of each rule.
func asError(violations []history.Violation) (err error) {
	counts := map[history.Rule]int{}
	for _, v := range violations {
		if counts[v.Rule]++; counts[v.Rule] <= 8 {
			err = errors.Join(err, errors.New(v.String()))
		}
	}
	if err != nil {
		return fmt.Errorf("%v\n%w", counts, err)
	}
	return nil
}

// explain leaves what it takes to understand a run.
func (l *load) explain(t *testing.T) {
	if l.stop(); !t.Failed() && !*keep {
		return
	}
	l.record.with(func(h *history.History) {
		text, err := json.Marshal(h)
		stack.Check(t, errors.Join(err, os.WriteFile(filepath.Join(l.home, "history.json"), text, 0o600)))
		if !t.Failed() {
			return
		}
		reasons := map[string]string{}
		for _, op := range h.Ops {
			if op.Outcome != history.Acknowledged {
				reasons[fmt.Sprint(op.Kind, " ", op.Code)] = fmt.Sprintf("%s %.200s", op.Ended.Format(time.TimeOnly), op.Reason)
			}
		}
		for _, kind := range slices.Sorted(maps.Keys(reasons)) {
			t.Logf("the last %s: %s", kind, reasons[kind])
		}
	})
}

func summary(h *history.History) string {
	outcomes, endings, entries := map[history.Outcome]int{}, map[string]int{}, 0
	for _, op := range h.Ops {
		if op.Kind != history.Count {
			outcomes[op.Outcome]++
		}
	}
	for name, tenant := range h.End.Tenants {
		entries += len(h.Books.Logs[name])
		for _, sandbox := range tenant.Sandboxes {
			endings[sandbox.Ending]++
		}
	}
	return fmt.Sprintf("%d faults; attempts %v; sandboxes %v; %d writes at the origin; %d audit entries", len(h.Faults), outcomes, endings, len(h.Arrivals), entries)
}
