package runtime

import "errors"

// Freezer is an [Instance] that pauses in place, since its snapshots hold no memory.
// Its guest goes on answering. Each call may be repeated, and Destroy needs none before it.
type Freezer interface {
	// Freeze returns once every command stands still. After an error some may, so call Thaw.
	Freeze() error
	// Thaw lets them go on.
	Thaw() error
	// KillFrozen ends those that stand still, without letting them run again.
	KillFrozen() error
}

// Enclosed is an [Instance] with a kernel of its own, whose commands the host can stop only with that kernel.
type Enclosed interface {
	// Whole freezes the guest too, which then answers nothing.
	Whole() Freezer
}

// FreezerOf returns what stops an instance's commands without its guest's help.
func FreezerOf(instance Instance) Freezer {
	switch instance := instance.(type) {
	case Enclosed:
		return instance.Whole()
	case Freezer:
		return instance
	}
	return unfreezable{}
}

type unfreezable struct{}

func (unfreezable) Freeze() error     { return errors.New("its isolation cannot be frozen") }
func (unfreezable) Thaw() error       { return nil }
func (unfreezable) KillFrozen() error { return nil }
