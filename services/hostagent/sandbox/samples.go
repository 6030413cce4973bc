package sandbox

import (
	"context"
	"slices"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
)

const (
	// sampleGap is the least time between two samples that are kept.
	sampleGap  = 5 * time.Second
	maxSamples = 120
	// busyCPUs is above what an idle sandbox uses, and what it costs to sample one.
	busyCPUs = 0.01
)

type sample struct {
	at                      time.Time
	cpus                    float64
	memory, disk, diskLimit uint64
}

// mark is how much CPU time had been used at some moment.
type mark struct {
	at  time.Time
	cpu time.Duration
}

func (m mark) cpusSince(earlier mark) float64 {
	return float64(max(m.cpu-earlier.cpu, 0)) / float64(max(m.at.Sub(earlier.at), time.Millisecond))
}

// history is a sandbox's recent use. It takes samples only of one that is busy or asked about, so any other costs neither memory nor a call.
type history struct {
	// older and newer are at least sampleGap apart, once the sandbox has lived so long.
	older, newer mark
	wasBusy      bool
	kept         []sample
}

// advance takes a reading of the meter, and reports whether a sample is due: while busy, and once more after.
func (h *history) advance(now mark) (due bool) {
	if now.at.Sub(h.newer.at) < sampleGap {
		return false
	}
	busy := now.cpusSince(h.newer) >= busyCPUs
	due = busy || h.wasBusy
	h.older, h.newer, h.wasBusy = h.newer, now, busy
	return due
}

// cpus averages over at least a second, where there has been one.
func (h *history) cpus(now mark) float64 {
	if now.at.Sub(h.newer.at) < time.Second {
		return now.cpusSince(h.older)
	}
	return now.cpusSince(h.newer)
}

// with returns the samples before a fresh one, and that one, which it keeps unless the last is too recent.
func (h *history) with(fresh sample) []sample {
	all := slices.DeleteFunc(slices.Clone(h.kept), func(kept sample) bool { return !kept.at.Before(fresh.at) })
	if len(h.kept) == 0 || fresh.at.Sub(h.kept[len(h.kept)-1].at) >= sampleGap {
		h.kept = append(slices.Delete(h.kept, 0, max(0, len(h.kept)+1-maxSamples)), fresh)
	}
	return append(all, fresh)
}

// history needs the meter's lock.
func (s *Sandbox) history() *history {
	h := &s.meter.history
	if h.newer.at.IsZero() {
		h.older.at, h.newer.at = s.Origin.Ready, s.Origin.Ready
	}
	return h
}

// observe follows a reading of the meter, and needs its lock.
func (s *Sandbox) observe() {
	if s.history().advance(mark{time.Now(), s.meter.cpu}) {
		go func() { _, _ = s.sample(s.life) }() // One that fails leaves a gap.
	}
}

// Samples returns the kept samples and a fresh one, oldest first. It leaves an idle sandbox idle, and a paused one paused.
func (s *Sandbox) Samples(ctx context.Context) ([]*v1.Sample, error) {
	samples, err := s.sample(ctx)
	messages := make([]*v1.Sample, len(samples))
	for i, one := range samples {
		messages[i] = &v1.Sample{Time: timestamppb.New(one.at), Cpus: one.cpus, MemoryBytes: one.memory, DiskBytes: one.disk, DiskLimitBytes: one.diskLimit}
	}
	return messages, err
}

func (s *Sandbox) sample(ctx context.Context) ([]sample, error) {
	ctx, cancel := context.WithTimeout(ctx, s.patience())
	defer cancel()
	var reply *guestv1.Reply
	guest, err := s.Guest(false)
	if err == nil {
		reply, err = guest.Do(ctx, &guestv1.Request{Measure: &guestv1.Measure{}})
	}
	s.meter.mu.Lock()
	defer s.meter.mu.Unlock()
	h := s.history()
	switch {
	case connect.CodeOf(err) == connect.CodeAborted: // A snapshot has the channel.
		return slices.Clone(h.kept), nil
	case err != nil && ctx.Err() != nil:
		return nil, fault.Unavailable("sandbox %s is too busy to be measured; try again", s.ID)
	case err != nil:
		return nil, err
	}
	space, now := reply.GetSpace(), mark{time.Now(), s.machine.CPU() - s.Origin.IdleCPU}
	fresh := sample{at: now.at, cpus: h.cpus(now), memory: space.GetMemoryBytes(), disk: space.GetUsedBytes(), diskLimit: space.GetLimitBytes()}
	if counted, ok := s.machine.Instance.(runtime.MemoryCounter); ok {
		fresh.memory = counted.Memory()
	}
	fresh.memory = min(fresh.memory, uint64(s.MemoryMiB)<<20)
	return h.with(fresh), nil
}
