package pool

import (
	"context"
	"errors"
	"log/slog"

	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
	"github.com/glovebox-dev/glovebox/services/hostagent/template"
)

// startsSlowly reports whether a template's machines run commands before they are ready.
func startsSlowly(root template.Template) bool { return root.Seeded || len(root.Start.Command) > 0 }

// boot is [Boot]. Where snapshots hold memory, a template's start command runs once for each shape, and later machines are restored.
func (p *Pools) boot(ctx context.Context, shape *hostv1.Shape, root template.Template) (m *Machine, err error) {
	rt := p.Runtimes[shape.Isolation]
	if p.Seeds == nil || len(root.Start.Command) == 0 || !runtime.KeepsMemory(rt) || len(shape.Volumes) > 0 {
		return Boot(ctx, rt, shape, root)
	}
	wanted := forLongWait(ctx)
	var bootErr error
	err = p.Seeds.Use(wanted, fleet.PoolKey(shape)+root.Digest, func(folder string) error {
		if m, bootErr = Boot(ctx, rt, shape, root); bootErr != nil {
			return bootErr
		}
		saved := m
		err := saved.Save(ctx, folder)
		if err == nil {
			m, err = Connect(rt, saved.Instance, root)
		}
		if err != nil {
			return errors.Join(err, saved.Destroy())
		}
		m.IdleCPU = m.CPU()
		return nil
	}, func(folder string) (err error) {
		m, err = Restore(ctx, rt, shape, root, folder, false)
		return err
	})
	switch {
	case err == nil:
		return m, nil
	case bootErr != nil:
		return nil, err
	case wanted.Err() != nil:
		return nil, context.Cause(wanted)
	}
	slog.Warn("a template starts without its snapshot", "template", root.Digest, "error", err)
	return Boot(ctx, rt, shape, root)
}
