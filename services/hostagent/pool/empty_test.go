package pool

import (
	"testing"

	"github.com/glovebox-dev/glovebox/internal/fleet"
)

func TestEmptyLeavesNoMachineAndNoTenantsShape(t *testing.T) {
	withPools(t, func(f *fixture) {
		shape := fleet.DefaultShape("process")
		shape.MemoryMib++
		f.use(shape)
		f.wantAfter(settle, least+1)

		if err := f.Empty(f.t.Context()); err != nil || f.runtime.Live.Load() > 0 || len(f.Report()) != 1 {
			f.t.Errorf("got %v, and left %d machines and the pools %v", err, f.runtime.Live.Load(), f.Report())
		}
		f.wantAfter(settle, 0)
		f.Refill()
		f.wantAfter(settle, least)
	})
}
