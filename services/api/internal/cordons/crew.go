package cordons

import (
	"context"
	"log/slog"
	"sync"
)

// crew does a bounded number of jobs at once, and at most one for each id.
type crew struct {
	service *Service
	size    int

	mu   sync.Mutex
	busy map[string]bool
}

func (s *Service) newCrew(size int) *crew {
	return &crew{service: s, size: size, busy: map[string]bool{}}
}

func (c *crew) free() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.size - len(c.busy)
}

// start does nothing if the crew is busy: the next round finds the job again. One that succeeds brings that round forward.
func (c *crew) start(ctx context.Context, id string, job func() error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.busy[id] || len(c.busy) >= c.size {
		return
	}
	c.busy[id] = true
	c.service.working.Go(func() {
		err := job()
		c.mu.Lock()
		delete(c.busy, id)
		c.mu.Unlock()
		if err == nil {
			c.service.nudge()
		} else if ctx.Err() == nil {
			slog.Warn("a step of a cordon or a drain will be repeated", "id", id, "error", err)
		}
	})
}
