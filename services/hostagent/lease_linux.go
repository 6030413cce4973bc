package hostagent

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"github.com/glovebox-dev/glovebox/services/hostagent/lease"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
	"github.com/glovebox-dev/glovebox/services/hostagent/sandbox"
)

func (a *agent) leasePath() string { return filepath.Join(a.RunDir, "lease") }

// keepLease renews the lease until stop is called: also through a long start, and while the sandboxes are being ended.
func (a *agent) keepLease(ctx context.Context) (stop func()) {
	a.lease = lease.Open(a.Leases, a.HostID, a.leasePath())
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var keeping sync.WaitGroup
	keeping.Go(func() { a.lease.Keep(ctx, a.changed) })
	return func() {
		cancel()
		keeping.Wait()
		if a.emptied {
			_ = os.Remove(a.leasePath())
		}
	}
}

// awaitLease keeps what an earlier host agent left from running until the API has said whether it may. What may not is taken out of left.
func (a *agent) awaitLease(ctx context.Context, left map[runtime.Runtime][]runtime.Instance) error {
	if !a.lease.Lapsed() {
		return nil
	}
	each := func(do func(runtime.Instance) error) {
		for _, instances := range left {
			for _, instance := range instances {
				if err := do(instance); err != nil {
					slog.Warn("cannot stop a sandbox of the last host agent", "error", err)
				}
			}
		}
	}
	fence := func() {
		each(sandbox.FenceLeft)
		for rt := range left {
			left[rt] = nil
		}
	}
	each(sandbox.FreezeLeft)
	err := a.lease.Settle(ctx, fence)
	if err == nil || Replaced(ctx) {
		return err
	}
	fence()
	a.emptied = true
	return errors.Join(err, a.closeUnused(left), a.spool.Close())
}
