// Package slot is what the host sets aside for a sandbox with a kernel of its
// own: host ids, a cgroup, and a folder in memory and one on disk. All of it outlives the host agent's process.
package slot

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/services/hostagent/cgroup"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/idrange"
)

// Config says where a runtime keeps things. No two runtimes may share any of it.
type Config struct {
	// StateDir becomes a tmpfs. Any user must be able to pass through its parents.
	StateDir string
	DataDir  string
	// CgroupFolder names the runtime's cgroup tree.
	CgroupFolder string
	GuestBinary  string
}

// Slots are one runtime's.
type Slots struct {
	Config
	Cgroups cgroup.Tree
	users   *idrange.Ranges
}

const (
	// Folder holds the slots, in StateDir and in DataDir.
	Folder   = "sandboxes"
	slotsDir = "/" + Folder + "/"
	// guestFile is the guest program as it was when the runtime started.
	guestFile = "/guest"
)

// Open prepares the folders, or finds those that an earlier process left.
func Open(config Config) (s *Slots, err error) {
	s = &Slots{Config: config}
	// A sandbox's processes are their starter's orphans.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, err
	}
	if err := runtime.MountState(s.StateDir); err != nil {
		return nil, err
	}
	_ = os.Remove(s.Guest())
	err = errors.Join(os.MkdirAll(s.StateDir+slotsDir, 0o711), os.MkdirAll(s.DataDir+slotsDir, 0o700), runtime.CopyFile(s.GuestBinary, s.Guest(), 0o555))
	if err != nil {
		return nil, err
	}
	if s.users, err = idrange.Open(s.StateDir, s.Guest()); err != nil {
		return nil, err
	}
	s.Cgroups, err = cgroup.Open(s.CgroupFolder)
	return s, err
}

// Guest is a copy of the guest program in the state folder.
func (s *Slots) Guest() string { return s.StateDir + guestFile }

// FreeSlots implements [runtime.Runtime].
func (s *Slots) FreeSlots() int { return s.users.Available() }

// Close implements [runtime.Runtime].
func (s *Slots) Close() error {
	return errors.Join(s.Cgroups.Close(), s.users.Close(), runtime.UnmountState(s.StateDir), os.RemoveAll(s.DataDir))
}

// Slot is one sandbox's. It is named RANGE-RANDOM, so that its ids can be recovered from its folder.
type Slot struct {
	Name  string
	Users *idrange.Range
	slots *Slots
	// log is nil for a slot that was found.
	log     *os.File
	reapers sync.WaitGroup
}

// Take makes a slot whose processes share the limits.
func (s *Slots) Take(limits cgroup.Limits) (*Slot, error) {
	users, err := s.users.Take()
	if err != nil {
		return nil, err
	}
	slot := &Slot{Name: strconv.Itoa(users.Number) + "-" + strings.ToLower(rand.Text()[:10]), Users: users, slots: s}
	if slot.log, err = openLog(); err == nil {
		err = errors.Join(os.Mkdir(slot.Dir(), 0o700), os.Mkdir(slot.DiskDir(), 0o700), s.Cgroups.Create(slot.Name, limits, limits))
	}
	if err != nil {
		return nil, errors.Join(err, slot.Destroy())
	}
	return slot, nil
}

// Find returns the slots that an earlier process left, and removes what belongs to none.
func (s *Slots) Find() (found []*Slot, err error) {
	entries, err := os.ReadDir(s.StateDir + slotsDir)
	if err != nil {
		return nil, err
	}
	known := map[string]bool{}
	for _, entry := range entries {
		prefix, _, _ := strings.Cut(entry.Name(), "-")
		number, err := strconv.Atoi(prefix)
		if err != nil {
			return nil, fmt.Errorf("%s in %s is not a sandbox's folder", entry.Name(), s.StateDir+slotsDir)
		}
		found, known[entry.Name()] = append(found, &Slot{Name: entry.Name(), Users: s.users.Adopt(number), slots: s}), true
	}
	groups, err := s.Cgroups.Names()
	for _, name := range groups {
		if !known[name] {
			err = errors.Join(err, s.Cgroups.Remove(name))
		}
	}
	folders, _ := os.ReadDir(s.DataDir + slotsDir)
	for _, folder := range folders {
		if !known[folder.Name()] {
			err = errors.Join(err, os.RemoveAll(s.DataDir+slotsDir+folder.Name()))
		}
	}
	return found, err
}

// Dir implements [runtime.Instance].
func (s *Slot) Dir() string { return s.slots.StateDir + slotsDir + s.Name }

// DiskDir is like Dir, on a disk.
func (s *Slot) DiskDir() string { return s.slots.DataDir + slotsDir + s.Name }

// CPU implements [runtime.Instance].
func (s *Slot) CPU() time.Duration { return s.slots.Cgroups.CPU(s.Name) }

// Measure implements [runtime.Instance]. A kill that it counts has ended the whole sandbox.
func (s *Slot) Measure() (usage runtime.Usage) {
	_, usage.OOMKills = s.slots.Cgroups.GuestMemory(s.Name)
	return usage
}

// OpenTrap implements [runtime.Instance].
func (s *Slot) OpenTrap() (*os.File, error) {
	return nil, errors.New("a sandbox with its own kernel prepares its network by itself")
}

// Destroy implements [runtime.Instance].
func (s *Slot) Destroy() error {
	// If processes may survive, the ids stay taken and the folder stays for the next recovery.
	if err := s.slots.Cgroups.Remove(s.Name); err != nil {
		return err
	}
	s.reapers.Wait()
	s.reapDead()
	_ = s.log.Close()
	err := errors.Join(os.RemoveAll(s.DiskDir()), os.RemoveAll(s.Dir()))
	s.slots.users.Give(s.Users)
	return err
}
