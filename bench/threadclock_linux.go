package main

import (
	"time"

	"golang.org/x/sys/unix"
)

// longStep is more than any call that is timed should take, and less than the kernel gives another thread.
const longStep = 200 * time.Microsecond

// threadClock tells the CPU time of one locked thread. Asking the kernel costs more than what is timed and
// empties caches, which would hide differences. So a short step is taken from the monotonic clock, and only a long one is checked.
type threadClock struct {
	last time.Time
	// spent is the time so far, and ahead how much of it the kernel's count was not asked about.
	spent, ahead, kernel time.Duration
}

func newThreadClock() *threadClock { return &threadClock{last: time.Now(), kernel: kernelThreadTime()} }

func kernelThreadTime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now) // Linux always has this clock.
	return time.Duration(now.Nano())
}

func (c *threadClock) read() time.Duration {
	step := time.Since(c.last)
	if step < longStep {
		c.last, c.ahead = c.last.Add(step), c.ahead+step
	} else {
		kernel := kernelThreadTime()
		step = min(max(kernel-c.kernel-c.ahead, 0), step)
		c.last, c.ahead, c.kernel = time.Now(), 0, kernel
	}
	c.spent += step
	return c.spent
}
