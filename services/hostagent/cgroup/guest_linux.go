package cgroup

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// These serve sandboxes with a kernel of their own, which run wholly in the guest's group.

func (t v1) LimitGuestCPU(name string, milliCPUs uint32) error {
	return write(t.path("cpu", name+guestSuffix)+"/cpu.cfs_quota_us", Limits{MilliCPUs: milliCPUs}.quota())
}

func (t v2) LimitGuestCPU(name string, milliCPUs uint32) error {
	return apply(t.top+"/"+name+"/guest", v2Settings("cpu", Limits{MilliCPUs: milliCPUs})...)
}

func (t v1) GuestMemory(name string) (shared, oomKills uint64) {
	group := t.path("memory", name+guestSuffix)
	return counter(group+"/memory.stat", "shmem"), counter(group+"/memory.oom_control", "oom_kill")
}

func (t v2) GuestMemory(name string) (shared, oomKills uint64) {
	group := t.top + "/" + name + "/guest"
	return counter(group+"/memory.stat", "shmem"), counter(group+"/memory.events", "oom_kill")
}

func (t v1) GuestMembers(name string) []int { return members(t.path("pids", name+guestSuffix)) }

func (t v2) GuestMembers(name string) []int { return members(t.top + "/" + name + "/guest") }

func members(group string) (pids []int) {
	list, _ := os.ReadFile(group + "/cgroup.procs")
	for _, member := range strings.Fields(string(list)) {
		if pid, err := strconv.Atoi(member); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// RemoveCopies removes the groups that an OCI runtime has made under the same path in the other v1 hierarchies.
func RemoveCopies(path string) error {
	copies, err := filepath.Glob(Root + "/*" + path)
	for _, group := range copies {
		err = errors.Join(err, remove(group))
	}
	return err
}
