package hostagent

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/glovebox-dev/glovebox/internal/ledgerlink"
	"github.com/glovebox-dev/glovebox/services/hostagent/sandbox"
)

const (
	// readingInterval is how often the ledger gets live readings, by which it holds budgets.
	readingInterval = 2 * time.Second
	// Readings are logged a little before each loggingInterval of the UTC clock ends, and so before each day does.
	loggingInterval = 10 * time.Minute
	loggingLead     = readingInterval + time.Second
	// flushPatience is how long a stop waits for the ledger.
	flushPatience = 3 * time.Second
)

// loggingDue reports whether readings are to be logged now, if they last were at another time.
func loggingDue(last, now time.Time) bool {
	return !last.Add(loggingLead).Truncate(loggingInterval).Equal(now.Add(loggingLead).Truncate(loggingInterval))
}

// report keeps the ledger informed until stop is called, which spools and tries to send all that is left.
func (a *agent) report(ctx context.Context, link ledgerlink.Link) (stop func(clean bool) error) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var loops sync.WaitGroup
	loops.Go(func() { a.spool.Run(ctx, link.Send) })
	loops.Go(func() { a.collector.Run(ctx, loggingDue) })
	loops.Go(func() { a.meter(ctx, link) })
	loops.Go(func() { a.dedication.Run(ctx, a.wipeSteps()) })
	return func(clean bool) error {
		cancel()
		loops.Wait()
		if clean {
			a.collector.Finish()
		}
		flushing, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushPatience)
		defer cancel()
		if err := a.spool.Flush(flushing, link.Send); err != nil {
			slog.Warn("audit events wait in the spool for the next start", "error", err)
		}
		return a.spool.Close()
	}
}

// meter reads each sandbox's meter once in a readingInterval, until ctx ends.
func (a *agent) meter(ctx context.Context, link ledgerlink.Link) {
	var sender sync.WaitGroup
	defer sender.Wait()
	unsent := newUnsentReadings()
	sender.Go(func() { unsent.send(ctx, link.SendReadings) })
	const gap = readingInterval / sandbox.Shifts
	began := time.Now()
	ticker := time.NewTicker(gap)
	defer ticker.Stop()
	for logged, turn := began, 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		now := time.Now()
		// A ticker drops ticks on a busy host, which must not stretch the interval.
		due := int(now.Sub(began) / gap)
		for turn = max(turn, due-sandbox.Shifts); turn < due; turn++ {
			shift := turn % sandbox.Shifts
			var readings [][]byte
			if shift == 0 {
				if loggingDue(logged, now) {
					logged = now
					_ = a.spool.Append(a.table.Readings(0)...) // The spool keeps them either way.
				}
				readings = a.collector.Readings()
			}
			if readings = append(a.table.ShiftReadings(shift, readingInterval), readings...); len(readings) > 0 {
				a.noteMetered(now)
				unsent.put(shift, readings)
			}
		}
	}
}

// meteredPath is an empty file whose time says when the sandboxes were last known to be alive.
func (a *agent) meteredPath() string { return filepath.Join(a.DataDir, "metered") }

// noteMetered may fail: a sandbox that dies with no host agent there is then billed for less.
func (a *agent) noteMetered(at time.Time) {
	if errors.Is(os.Chtimes(a.meteredPath(), at, at), os.ErrNotExist) {
		_ = os.WriteFile(a.meteredPath(), nil, 0o600)
	}
}

func (a *agent) lastMetered() time.Time {
	info, err := os.Stat(a.meteredPath())
	if err != nil || info.ModTime().After(time.Now()) {
		return time.Time{}
	}
	return info.ModTime()
}
