package simulator

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/internal/bus"
	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/scheduler/placement"
)

// These follow the host agent.
const (
	beatInterval  = time.Second
	beatGap       = 100 * time.Millisecond
	dedicatedIdle = 10 * time.Second
	slots         = 4000
)

const (
	// pools is how many shapes a host keeps warm: those that it was last asked for.
	pools      = 12
	refillTime = 300 * time.Millisecond
	wipeTime   = time.Second
	cordonTime = 20 * time.Second
)

type host struct {
	// beat holds the truth of what changes, and setup the rest. That is encoded once, and appended to each heartbeat.
	beat         *hostv1.Heartbeat
	setup        *gloveboxv1.Host
	encodedSetup []byte
	subject      string
	tenure       fleet.Tenure
	// used is when each pool was last asked for a sandbox.
	used     []time.Time
	wantBeat bool
	// arrival is when its latest heartbeat reaches each scheduler. None overtakes another.
	arrival []time.Time
}

type sandbox struct {
	host         *host
	memory, disk uint32
	strict       bool
}

func (s *Simulation) addHost(i int) {
	m, id := nth(models, i%100), fmt.Sprintf("host-%05d", i)
	memory := m.memoryGiB<<10 - s.random.Uint32N(64) // Like machines differ a little.
	h := &host{
		subject: bus.Heartbeat(id), tenure: fleet.NewTenure(m.tenancy, dedicatedIdle, "", s.now), arrival: make([]time.Time, len(s.schedulers)),
		beat: &hostv1.Heartbeat{
			Address: id + ".cell.example:7582", FreeSlots: slots, FreeDiskMib: m.diskGiB << 10, MemoryMib: memory, Cordon: new(hostv1.Cordon),
			Host: &gloveboxv1.Host{Id: id, CapacityMib: memory},
		},
		setup: &gloveboxv1.Host{Isolations: m.isolations, Cpus: m.cpus, Runtimes: m.runtimes()},
	}
	for _, name := range m.templates {
		h.setup.Templates = append(h.setup.Templates, &gloveboxv1.Template{Name: name, Digest: digestOf(name, i)})
	}
	h.encodedSetup, _ = proto.Marshal(&hostv1.Heartbeat{Host: h.setup, Presets: presets()})
	s.hosts, s.byID[id], s.capacity = append(s.hosts, h), h, s.capacity+int64(memory)
	var regular func()
	regular = func() {
		s.publish(h)
		s.after(beatInterval, regular)
	}
	s.changed(h) // The roll call.
	s.after(s.upTo(beatInterval), regular)
	if i%100 >= 100-cordonedPercent {
		s.after(cordonTime/10+s.upTo(cordonTime), s.cordonOne)
	}
}

// cordonOne takes a shared host out of service for a while, and then the next.
func (s *Simulation) cordonOne() {
	h := s.hosts[s.random.IntN(len(s.hosts))]
	if h.beat.Cordon.On || h.tenure.Tenancy == fleet.TenancyDedicated {
		s.after(tick, s.cordonOne)
		return
	}
	set := func(on bool, sign int64) {
		h.beat.Cordon.On, h.beat.Host.Pools, h.used = on, nil, nil
		s.capacity, s.committed = s.capacity+sign*int64(h.beat.Host.CapacityMib), s.committed+sign*int64(h.beat.Host.CommittedMib)
		s.changed(h)
	}
	set(true, -1)
	s.after(cordonTime, func() {
		set(false, +1)
		s.cordonOne()
	})
}

func (s *Simulation) changed(h *host) {
	if !h.wantBeat {
		h.wantBeat = true
		s.after(beatGap, func() {
			h.wantBeat = false
			s.publish(h)
		})
	}
}

// encode brings what changes with time up to date, and appends a heartbeat to a buffer.
func (h *host) encode(buffer []byte, now time.Time) []byte {
	if h.tenure.Advance(now); h.tenure.State == fleet.Wiping && now.Sub(h.tenure.Since) >= wipeTime {
		h.tenure.Wiped(now)
	}
	state := h.beat.Host
	for i, used := range h.used {
		if now.Sub(used) >= refillTime {
			state.Pools[i].Ready = state.Pools[i].Target
		}
	}
	state.Dedication, state.FreeMib = h.tenure.Report(), state.CapacityMib-state.CommittedMib/2
	encoded, _ := proto.MarshalOptions{}.MarshalAppend(buffer, h.beat)
	return append(encoded, h.encodedSetup...)
}

// publish sends a heartbeat, which takes up to 50 ms. One in a hundred takes up to 2 s, and one in a thousand is lost.
func (s *Simulation) publish(h *host) {
	var buffer []byte
	if last := len(s.buffers) - 1; last >= 0 {
		buffer, s.buffers = s.buffers[last], s.buffers[:last]
	}
	data, onTheirWay := h.encode(buffer, s.now), 0
	h.beat.Claimed = h.beat.Claimed[:0]
	s.Heartbeats, s.HeartbeatBytes = s.Heartbeats+1, s.HeartbeatBytes+len(data)
	for i, to := range s.schedulers {
		delay := s.upTo(50 * time.Millisecond)
		if luck := s.random.IntN(1000); luck == 0 {
			continue
		} else if luck <= 10 {
			delay = s.upTo(2 * time.Second)
		}
		delay = max(delay, h.arrival[i].Sub(s.now)).Truncate(tick)
		h.arrival[i] = s.now.Add(delay)
		onTheirWay++
		s.after(delay, func() {
			// A message that has just come from NATS is in the processor's cache.
			subject := strings.Clone(h.subject)
			s.received = append(s.received[:0], data...)
			s.call(func() (Call, int) {
				if to.view.Hear(subject, s.received, s.now); len(s.answered) > 0 {
					return Serving, len(s.answered)
				}
				return Hearing, 1
			})
			if onTheirWay--; onTheirWay == 0 {
				s.buffers = append(s.buffers, data[:0])
			}
		})
	}
}

// Heartbeat returns what one of the hosts would publish now.
func (s *Simulation) Heartbeat(host int) (subject string, data []byte) {
	return s.hosts[host].subject, s.hosts[host].encode(nil, s.now)
}

// suits reports whether the host could ever run the request.
func (h *host) suits(r *placement.Request) bool {
	state := h.setup
	return slices.Contains(state.Isolations, r.Isolation) && r.MilliCpus <= 1000*state.Cpus && slices.ContainsFunc(state.Templates, func(t *gloveboxv1.Template) bool {
		return (r.Template == "" || t.Name == r.Template) && (r.TemplateDigest == "" || t.Digest == r.TemplateDigest)
	})
}

// start is the host's last word on a request.
func (s *Simulation) start(h *host, r *placement.Request) bool {
	state := h.beat.Host
	if h.beat.Cordon.On || state.CommittedMib+r.MemoryMib > state.CapacityMib || r.DiskMib > h.beat.FreeDiskMib || h.beat.FreeSlots == 0 {
		return false
	}
	h.beat.Claimed = append(h.beat.Claimed, r.SandboxId)
	if s.changed(h); !h.tenure.Admit(r.Tenant, r.Dedicated, s.now) {
		return false
	}
	h.tenure.Enter()
	state.Sandboxes, state.CommittedMib = state.Sandboxes+1, state.CommittedMib+r.MemoryMib
	h.beat.FreeSlots, h.beat.FreeDiskMib = h.beat.FreeSlots-1, h.beat.FreeDiskMib-r.DiskMib
	s.sandboxes, s.committed = append(s.sandboxes, sandbox{h, r.MemoryMib, r.DiskMib, r.Dedicated}), s.committed+int64(r.MemoryMib)
	if s.Started++; r.PoolKey != "" && h.claimWarm(r, s.now) {
		s.Warm++
	}
	return true
}

func (h *host) claimWarm(r *placement.Request, now time.Time) bool {
	state := h.beat.Host
	i := slices.IndexFunc(state.Pools, func(p *gloveboxv1.Pool) bool { return p.Key == r.PoolKey })
	if i < 0 {
		if len(h.used) == pools {
			stale := slices.Index(h.used, slices.MinFunc(h.used, time.Time.Compare))
			state.Pools, h.used = slices.Delete(state.Pools, stale, stale+1), slices.Delete(h.used, stale, stale+1)
		}
		state.Pools, h.used = append(state.Pools, &gloveboxv1.Pool{Key: r.PoolKey, Isolation: r.Isolation, MemoryMib: r.MemoryMib, Target: 1, Misses: 1}), append(h.used, now)
		return false
	}
	pool := state.Pools[i]
	if h.used[i] = now; pool.Ready == 0 {
		pool.Misses, pool.Target = pool.Misses+1, min(pool.Target+1, 4)
		return false
	}
	pool.Hits, pool.Ready = pool.Hits+1, pool.Ready-1
	return true
}

// end ends one of the live sandboxes.
func (s *Simulation) end(i int) {
	ended, last := s.sandboxes[i], len(s.sandboxes)-1
	s.sandboxes[i], s.sandboxes = s.sandboxes[last], s.sandboxes[:last]
	h := ended.host
	h.tenure.Leave(ended.strict, s.now)
	h.beat.Host.Sandboxes, h.beat.Host.CommittedMib = h.beat.Host.Sandboxes-1, h.beat.Host.CommittedMib-ended.memory
	h.beat.FreeSlots, h.beat.FreeDiskMib = h.beat.FreeSlots+1, h.beat.FreeDiskMib+ended.disk
	if !h.beat.Cordon.On {
		s.committed -= int64(ended.memory)
	}
	s.changed(h)
}
