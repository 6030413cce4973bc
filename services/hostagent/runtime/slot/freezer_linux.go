package slot

import (
	"github.com/glovebox-dev/glovebox/services/hostagent/cgroup"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
)

// Whole implements [runtime.Enclosed].
func (s *Slot) Whole() runtime.Freezer { return whole{s.slots.Cgroups, s.slots.Cgroups.Guest(s.Name)} }

type whole struct {
	groups cgroup.Freezer
	name   string
}

func (w whole) Freeze() error     { return w.groups.Freeze(w.name) }
func (w whole) Thaw() error       { return w.groups.Thaw(w.name) }
func (w whole) KillFrozen() error { return w.groups.KillFrozen(w.name) }
