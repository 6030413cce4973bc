package sandbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/glovebox-dev/glovebox/internal/pace"
)

// AwaitGone returns once nothing is left of the sandboxes that have run here, not even
// their output or their volumes. That waits for the API, since a result is never dropped before it is recorded.
func (t *Table) AwaitGone(ctx context.Context) error {
	if t.stuck.Load() {
		return errors.New("a sandbox could not be destroyed, as the log says; restart the host agent")
	}
	// Those that have not started are waiting for the wipe.
	for !t.Shelf.Empty() || slices.ContainsFunc(t.list(), func(s *Sandbox) bool { return isClosed(s.started) }) {
		t.mu.Lock()
		closed := t.closed
		t.mu.Unlock()
		if closed { // The stop waits for the sandboxes that wait for this.
			return errors.New("the host is stopping")
		}
		if err := pace.Pause(ctx, 10*time.Millisecond); err != nil {
			return fmt.Errorf("the API has not taken every result: %w", err)
		}
	}
	return nil
}
