package gvisor

import (
	"encoding/json"
	"os"

	"github.com/glovebox-dev/glovebox/services/hostagent/cgroup"
)

const (
	// reserve is for the guest and gVisor itself, and for what a command takes before [instance.Excess] is next read.
	reserve = 384 << 20
	// leastMilliCPUs is what a start or a snapshot may use, however small the sandbox.
	leastMilliCPUs = 2000
	sizeFile       = "/size.json"
)

// size is what the sandbox was given.
type size struct {
	MilliCPUs, Processes uint32
	Memory               int64
}

// outerLimits bound all of runsc's processes together, while it starts. Passing that on memory ends the sandbox.
func (s size) outerLimits() cgroup.Limits {
	// Each process inside takes a few threads outside.
	return cgroup.Limits{MilliCPUs: max(s.MilliCPUs, leastMilliCPUs), MemoryBytes: uint64(s.Memory + s.Memory/16 + reserve), Processes: 6*s.Processes + 1024}
}

// Excess implements [runtime.Overdrawn]. The memory of commands, and their files, are all in one shared file of gVisor's.
func (i *instance) Excess() int64 {
	shared, _ := i.runtime.Cgroups.GuestMemory(i.Name)
	return int64(shared) - i.size.Memory
}

func (i *instance) limitCPU(milliCPUs uint32) error {
	return i.runtime.Cgroups.LimitGuestCPU(i.Name, milliCPUs)
}

func (i *instance) saveSize() error {
	encoded, err := json.Marshal(i.size)
	if err != nil {
		return err
	}
	return os.WriteFile(i.Dir()+sizeFile, encoded, 0o600)
}

// recoverSize finds none only for an instance that never started. It also ends the allowance of a snapshot that was cut short.
func (i *instance) recoverSize() {
	if encoded, _ := os.ReadFile(i.Dir() + sizeFile); json.Unmarshal(encoded, &i.size) == nil {
		_ = i.limitCPU(i.size.MilliCPUs)
	}
}
