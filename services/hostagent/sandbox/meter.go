package sandbox

import (
	"cmp"
	"log/slog"
	"strconv"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox-dev/glovebox/internal/ledgerlink"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
)

const (
	// finalFile holds a sandbox's last reading, so that a crash can neither lose it nor replace it with a larger one.
	finalFile = "/final.json"
	// spoolPatience is how long the end of a sandbox waits for its last reading to be spooled.
	spoolPatience = 2 * time.Second
)

// Spool keeps events for the ledger.
type Spool interface {
	// Append keeps the events even if it fails, and has logged why.
	Append(events ...[]byte) error
	// Err says why no new work may begin.
	Err() error
}

// meter is what has been read of a sandbox so far. No later reading is smaller. Its lock comes before the sandbox's.
type meter struct {
	mu         sync.Mutex
	alive, cpu time.Duration
	stopped    bool
	history    history
}

// final is the content of finalFile.
type final struct {
	// Event is empty while the sandbox lingers.
	Event []byte
	// IdleSince is when the lingering began.
	IdleSince time.Time
	// Ending is empty for a sandbox that lingers after its one run.
	Ending string
}

// origin is what a sandbox's readings count from. It never changes once the sandbox is ready.
type origin struct {
	Ready time.Time
	// IdleCPU is what its machine had used before the claim.
	IdleCPU time.Duration
	// Turn is the one in which it was resumed from a snapshot, if it was.
	Turn uint64
}

// series is the same for every host agent that the sandbox has on one host, since all count from its record.
// A resume counts from zero, and so begins another.
func (o origin) series() string {
	if o.Turn == 0 {
		return "host"
	}
	return "host-" + strconv.FormatUint(o.Turn, 10)
}

// read counts time only up to paidUntil. CPU always counts, since
// only the guest says that a lingering sandbox is idle. It needs the meter's lock.
func (m *meter) read(box *record, instance runtime.Instance, paidUntil, at time.Time) []byte {
	m.alive, m.cpu = max(m.alive, paidUntil.Sub(box.Origin.Ready)), max(m.cpu, instance.CPU()-box.Origin.IdleCPU)
	return ledgerlink.Encode(&v1.Event{
		Type: "usage.metered", Time: timestamppb.New(at), Tenant: box.Tenant, TaskId: box.Task, SandboxId: box.ID,
		Details: map[string]string{
			"series": box.Origin.series(), "cpu_ms": milliseconds(m.cpu, 1), "alive_ms": milliseconds(m.alive, 1), "memory_mib_ms": milliseconds(m.alive, box.MemoryMiB),
		},
	})
}

// milliseconds multiplies first, and then rounds to the nearest.
func milliseconds(span time.Duration, factor uint32) string {
	whole, rest := span.Milliseconds(), span%time.Millisecond
	return strconv.FormatInt(whole*int64(factor)+(rest*time.Duration(factor)).Round(time.Millisecond).Milliseconds(), 10)
}

// soFar is all of finalFile but the reading.
func (s *Sandbox) soFar() final {
	s.mu.Lock()
	defer s.mu.Unlock()
	return final{IdleSince: s.idleSince, Ending: s.ending}
}

// readMeter needs the meter's lock.
func (s *Sandbox) readMeter() []byte {
	s.mu.Lock()
	at := time.Now()
	paidUntil := s.paidUntil(s.idleSince, at)
	if ends := s.table.Lease.Ends(); s.table.Lease.Lapsed() && ends.Add(-s.Unpaid).Before(paidUntil) {
		paidUntil = ends.Add(-s.Unpaid)
	}
	s.mu.Unlock()
	return s.meter.read(&s.record, s.machine, paidUntil, at)
}

// Readings returns a usage.metered for each sandbox that is being metered, and has been for some time. There are none while the lease has lapsed.
func (t *Table) Readings(atLeast time.Duration) [][]byte { return t.readMeters(t.list(), atLeast) }

func (t *Table) readMeters(of []*Sandbox, atLeast time.Duration) (readings [][]byte) {
	if t.Lease.Lapsed() {
		return nil
	}
	for _, s := range of {
		if !isClosed(s.started) || s.startErr != nil || time.Since(s.Origin.Ready) < atLeast {
			continue
		}
		s.meter.mu.Lock()
		if !s.meter.stopped {
			readings = append(readings, s.readMeter())
			s.observe()
		}
		s.meter.mu.Unlock()
	}
	return readings
}

// stopClock makes the sandbox's time free from now on, unless it already is, and keeps that through a crash.
func (s *Sandbox) stopClock() {
	s.mu.Lock()
	s.idleSince = cmp.Or(s.idleSince, time.Now())
	s.mu.Unlock()
	s.meter.mu.Lock()
	defer s.meter.mu.Unlock()
	if !s.meter.stopped {
		keepFinal(s.machine, s.soFar())
	}
}

// stopMeter spools the last reading, once. It needs the machine's cgroups.
func (s *Sandbox) stopMeter() {
	s.meter.mu.Lock()
	defer s.meter.mu.Unlock()
	if !s.meter.stopped && !s.writtenOff() {
		last := s.soFar()
		last.Event = s.readMeter()
		s.table.spoolFinal(s.machine, last)
	}
	s.meter.stopped = true
}

// orGiveUp keeps a disk that hangs from holding up a kill. The step goes on, and ends when the disk allows.
func orGiveUp(step func()) {
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		step()
	}()
	select {
	case <-stopped:
	case <-time.After(spoolPatience):
	}
}

func keepFinal(instance runtime.Instance, last final) {
	if err := writeJSON(instance.Dir()+finalFile, last); err != nil {
		slog.Warn("cannot keep a sandbox's last reading beside it", "error", err)
	}
}

func (t *Table) spoolFinal(instance runtime.Instance, last final) {
	keepFinal(instance, last)
	_ = t.Spool.Append(last.Event)
}

// respoolFinal repeats a last reading that an earlier host agent took, and may not have spooled. The ledger knows it by its id.
func (t *Table) respoolFinal(instance runtime.Instance) (last final, found bool) {
	if found = readJSON(instance.Dir()+finalFile, &last) == nil && len(last.Event) > 0; found {
		_ = t.Spool.Append(last.Event)
	}
	return last, found
}

// lastSeen is the latest time at which an earlier host agent knew a sandbox to be alive.
func (t *Table) lastSeen(state *saved) time.Time {
	seen := later(state.Sandbox.Origin.Ready, t.LastMetered)
	for _, r := range state.Runs {
		seen = later(seen, r.Began)
	}
	return seen
}

// endedAt says when a run ended that may have done so while no host agent was there.
// The guest's word counts only for the time in which the host has none.
func endedAt(began time.Time, ran time.Duration, lastSeen, now time.Time) time.Time {
	if at := later(lastSeen, began.Add(ran)); at.Before(now) {
		return at
	}
	return now
}
