package faults

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// sandboxCgroups counts the sandboxes that have cgroups, in the hierarchy that has most. On v1 each has two, side by side.
func sandboxCgroups(t *testing.T, s *stack.Stack) (most int) {
	for _, trace := range stack.Traces(s.HostID, s.Data) {
		if root, ok := strings.CutPrefix(trace, "cgroup "); ok {
			names := map[string]bool{}
			for _, entry := range stack.Must(os.ReadDir(root))(t) {
				if entry.IsDir() {
					names[strings.TrimSuffix(entry.Name(), ".guest")] = true
				}
			}
			most = max(most, len(names))
		}
	}
	return most
}

func TestManyRunsLeaveNothing(t *testing.T) {
	t.Parallel()
	const atOnce, poolMax = 8, 8
	runs := int64(stack.Rounds(120, 1000))
	s := stack.Start(t, fmt.Sprintf("--pool-max=%d", poolMax))
	tenant := s.NewTenant(t)
	kinds := []struct {
		script, ending string
		timeout        time.Duration
	}{
		{"echo data > file", "exited", time.Minute},
		{"setsid sleep 600 &", "exited", time.Minute},
		{"kill -TERM $$", "signaled", time.Minute},
		{"sleep 600 & sleep 600", "timeout", 20 * time.Millisecond},
	}
	var started atomic.Int64
	var workers sync.WaitGroup
	for range atOnce {
		workers.Go(func() {
			for n := started.Add(1); n <= runs && !t.Failed(); n = started.Add(1) {
				kind := kinds[int(n)%len(kinds)]
				run, err := tenant.Runs.CreateRun(t.Context(), &v1.CreateRunRequest{
					Isolation: "process", Command: sh(kind.script).Args, Timeout: durationpb.New(kind.timeout),
				})
				if run.GetEnding() != kind.ending {
					t.Errorf("run %d, want the ending %s: %v %v", n, kind.ending, run, err)
				}
			}
		})
	}
	workers.Wait()
	settled(t, s, tenant, 0)
	eventsMatch(t, tenant)
	// A stop removes everything, so it would hide what piles up on a host that keeps running.
	stack.Eventually(t, func() error {
		if count := sandboxCgroups(t, s); count == 0 || count > poolMax {
			return fmt.Errorf("the idle host has cgroups of %d sandboxes, and its pool holds 1 to %d sandboxes", count, poolMax)
		}
		return nil
	})
	s.Stop(t)
}
