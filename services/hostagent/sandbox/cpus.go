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

func (p *cpuPicker) give(cpus []uint32) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, cpu := range cpus {
		p.commands[cpu]--
	}
}
