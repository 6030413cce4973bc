package guest

import (
	"sync/atomic"

	"github.com/glovebox-dev/glovebox/guest/kernel"
)

// limitWatch finds the limits that were met during a run, where the host cannot count that itself.
type limitWatch struct {
	// kernel is nil where it can.
	kernel  *kernel.Kernel
	before  kernel.Hits
	crowded atomic.Bool
}

// look notes whether fewer than room more processes could start now.
func (w *limitWatch) look(room uint64) {
	if w.kernel != nil && w.kernel.Crowded(room) {
		w.crowded.Store(true)
	}
}

func (w *limitWatch) met() (memory, processes bool) {
	if w.kernel == nil {
		return false, false
	}
	now := w.kernel.Hits()
	return now.Memory > w.before.Memory, now.Processes > w.before.Processes || w.crowded.Load()
}
