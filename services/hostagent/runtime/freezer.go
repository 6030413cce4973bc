package runtime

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
