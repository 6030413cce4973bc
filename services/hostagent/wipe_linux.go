package hostagent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/services/hostagent/dedication"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/slot"
	"github.com/glovebox-dev/glovebox/services/hostagent/template"
)

func (a *agent) openDedication() (err error) {
	a.dedication, err = dedication.Open(dedication.Config{
		Path: filepath.Join(a.DataDir, "dedication.json"), HostID: a.HostID, Tenancy: a.Tenancy, Idle: a.DedicatedIdle, Spool: a.spool, Changed: a.changed,
	})
	return err
}

// wipeSteps is all that a host does before it changes hands. Whatever keeps
// something of a tenant's on the host needs a step here, after those of its users.
func (a *agent) wipeSteps() []dedication.Step {
	return []dedication.Step{
		{Name: "sandboxes", Wipe: a.table.AwaitGone},
		{Name: "warm pools", Wipe: a.table.Pools.Empty, Resume: a.table.Pools.Refill},
		{Name: "started templates", Wipe: func(context.Context) error { return a.seeds.Wipe() }},
		{Name: "runtimes", Wipe: a.wipeRuntimes},
		{Name: "scratch disks", Wipe: a.emptying("disks")},
		{Name: "fetches", Wipe: a.fetches.await},
		{Name: "tenants' templates", Wipe: func(context.Context) error { return a.templates.Wipe() }},
		{Name: "snapshots", Wipe: a.emptying("snapshots")},
		{Name: "egress", Wipe: a.egress.Wipe},
	}
}

// fetches counts the templates that are on their way. A fetch outlasts the
// sandbox that wanted it, and would leave its tenant's files on a host that was wiped meanwhile.
type fetches struct{ running atomic.Int32 }

func (f *fetches) counting(resolve func(string) (template.Template, error)) func(string) (template.Template, error) {
	return func(name string) (template.Template, error) {
		f.running.Add(1)
		defer f.running.Add(-1)
		return resolve(name)
	}
}

func (f *fetches) await(ctx context.Context) error {
	for f.running.Load() > 0 {
		if err := pace.Pause(ctx, 10*time.Millisecond); err != nil {
			return fmt.Errorf("a template is still on its way: %w", err)
		}
	}
	return nil
}

// wipeRuntimes also covers an isolation that an earlier host agent offered.
func (a *agent) wipeRuntimes(ctx context.Context) (err error) {
	for _, isolation := range Isolations {
		folder := filepath.Join(isolation, slot.Folder)
		if rt, offered := a.runtimes[isolation]; !offered {
			folder = isolation
		} else if keeps, ok := rt.(interface{ Wipe() error }); ok {
			err = errors.Join(err, keeps.Wipe())
		}
		err = errors.Join(err, a.emptying(folder)(ctx))
	}
	return err
}

// emptying removes all that a folder under DataDir holds.
func (a *agent) emptying(name string) func(context.Context) error {
	folder := filepath.Join(a.DataDir, name)
	return func(context.Context) error {
		entries, err := os.ReadDir(folder)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		for _, entry := range entries {
			err = errors.Join(err, os.RemoveAll(filepath.Join(folder, entry.Name())))
		}
		return err
	}
}
