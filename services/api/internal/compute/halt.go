package compute

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/gatev1"
	"github.com/glovebox-dev/glovebox/internal/page"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// haltPatience is how long a caller waits for a stop's kills. The sweeper does the rest.
const haltPatience = 30 * time.Second

// Halt carries out the committed stop of a task, a key or a tenant. It returns nil only
// once no sandbox of it is alive and the gate has confirmed. Neither waits for the other.
func (s *Service) Halt(ctx context.Context, stop *gatev1.StopRequest) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), haltPatience)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()

	var gateErr error
	var others sync.WaitGroup
	others.Go(func() { gateErr = s.approvals.Stop(ctx, stop) })
	// This cuts the connections of sandboxes that wait for their turn to be killed. The kill is what counts.
	others.Go(func() { _ = s.permits.RefreshTask(ctx, db.Task{Tenant: stop.Tenant, ID: stop.TaskId}) })
	dead := s.killStopped(ctx, stop)
	others.Wait()

	if dead && gateErr == nil {
		return nil
	}
	state := []string{"it gets no new work", "its sandboxes are dead", "the gate has voided its grants"}
	if !dead {
		state[1] = "some of its sandboxes may live until their host answers"
	}
	if gateErr != nil {
		slog.Warn("the gate did not confirm a stop", "tenant", stop.Tenant, "reason", stop.Reason, "error", gateErr)
		state[2] = "the gate has not confirmed that its grants are void and its approvals denied"
	}
	return fault.Unavailable("%s and stays so: %s; repeat the call", stop.Reason, strings.Join(state, "; "))
}

// killStopped kills a stop's sandboxes, and reports whether all have ended.
func (s *Service) killStopped(ctx context.Context, stop *gatev1.StopRequest) bool {
	live := func(before string, count int32) ([]db.Sandbox, error) {
		switch {
		case stop.TaskId != "":
			return s.store.ListTaskSandboxes(ctx, db.ListTaskSandboxesParams{TaskID: stop.TaskId, Before: before, WithLive: true, Count: count})
		case stop.KeyId != "":
			return s.store.ListLiveSandboxesOfKey(ctx, db.ListLiveSandboxesOfKeyParams{Tenant: stop.Tenant, KeyID: stop.KeyId, Before: before, Count: count})
		default:
			return s.store.ListLiveSandboxes(ctx, db.ListLiveSandboxesParams{Tenant: stop.Tenant, Before: before, Count: count})
		}
	}
	var left []db.Sandbox
	err := s.killAll(ctx, stop.ByKeyId, live)
	if err == nil {
		left, err = live(page.Newest, 1)
	}
	if err != nil {
		slog.Warn("the sweeper will finish a stop", "tenant", stop.Tenant, "reason", stop.Reason, "error", err)
	}
	return err == nil && len(left) == 0
}
