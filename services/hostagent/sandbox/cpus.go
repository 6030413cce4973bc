package sandbox

import (
	"cmp"
	"slices"
	"sync"
)

// cpuPicker starts each command on as many CPUs as its sandbox was given, so
// that programs size their thread pools to the quota rather than to the host.
// The quota is the limit; this is only advice, which a command may undo.
type cpuPicker struct {
	mu   sync.Mutex
	cpus []uint32
	// commands counts the running commands on each CPU.
	commands map[uint32]int
}

func newCPUPicker(cpus []uint32) *cpuPicker {
	return &cpuPicker{cpus: slices.Clone(cpus), commands: map[uint32]int{}}
}

// take returns the least busy CPUs, and among equals those picked longest ago.
func (p *cpuPicker) take(milliCPUs uint32) []uint32 {
	p.mu.Lock()
	defer p.mu.Unlock()
	slices.SortStableFunc(p.cpus, func(a, b uint32) int { return cmp.Compare(p.commands[a], p.commands[b]) })
	taken := slices.Clone(p.cpus[:min(int(milliCPUs+999)/1000, len(p.cpus))])
	p.cpus = append(p.cpus[len(taken):], taken...)
	for _, cpu := range taken {
		p.commands[cpu]++
	}
	return taken
}

// pickCPUs gives those of a command that the sandbox is running, if there is one, so that
// its commands together leave the others free. It needs the sandbox's lock.
func (s *Sandbox) pickCPUs() []uint32 {
	for _, other := range s.runs {
		if other.cpus != nil && !isClosed(other.ended) {
			return s.table.cpus.join(other.cpus)
		}
	}
	return s.table.cpus.take(s.MilliCPUs)
}

func (p *cpuPicker) join(cpus []uint32) []uint32 {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, cpu := range cpus {
		p.commands[cpu]++
	}
	return cpus
}

func (p *cpuPicker) give(cpus []uint32) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, cpu := range cpus {
		p.commands[cpu]--
	}
}
