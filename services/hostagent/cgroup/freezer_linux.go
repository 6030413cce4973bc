package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Freezer stops a sandbox's commands, and leaves its guest running. Each call may be repeated.
type Freezer interface {
	// Freeze returns once all of them stand still. After an error some may, so call Thaw.
	Freeze(name string) error
	// Thaw lets them go on.
	Thaw(name string) error
	// KillFrozen ends those that stand still, without letting them run again.
	KillFrozen(name string) error
	// Guest returns what to give these in place of a sandbox's name, to act on its guest's group.
	Guest(name string) string
}

const (
	freezer        = "freezer"
	freezePatience = 10 * time.Second
)

func untilFrozen(frozen func() (bool, error)) error {
	deadline := time.Now().Add(freezePatience)
	for pause := 200 * time.Microsecond; time.Now().Before(deadline); pause = min(2*pause, 50*time.Millisecond) {
		if done, err := frozen(); done || err != nil {
			return err
		}
		time.Sleep(pause)
	}
	return fmt.Errorf("some processes did not stop within %v", freezePatience)
}

// Freeze gathers the commands in a group that is made only now, so that no start pays for it.
// A process stops as it enters, so those that are still outside soon have no parent to make more.
func (t v1) Freeze(name string) error {
	group := t.path(freezer, name)
	if unix.Access(Root+"/"+freezer+"/tasks", unix.F_OK) != nil {
		return fmt.Errorf("the v1 freezer controller is not mounted under %s", Root)
	}
	if err := os.MkdirAll(group, 0o755); err != nil {
		return err
	}
	return untilFrozen(func() (bool, error) {
		if err := write(group+"/freezer.state", "FROZEN"); err != nil {
			return false, err
		}
		// In this order: once all that are inside stand still, a list that shows no other is final.
		inside := slices.Sorted(slices.Values(members(group)))
		state, stateErr := os.ReadFile(group + "/freezer.state")
		commands, err := os.ReadFile(t.path("pids", name) + "/cgroup.procs")
		if err := errors.Join(stateErr, err); err != nil {
			return false, err
		}
		outside := slices.DeleteFunc(strings.Fields(string(commands)), func(member string) bool {
			pid, _ := strconv.Atoi(member)
			_, found := slices.BinarySearch(inside, pid)
			return found || pid == os.Getpid() // The thread that started the guest may not have exited yet.
		})
		for _, pid := range outside {
			if err := write(group+"/cgroup.procs", pid); err != nil && !errors.Is(err, unix.ESRCH) {
				return false, err
			}
		}
		return len(outside) == 0 && string(state) == "FROZEN\n", nil
	})
}

func (t v1) Thaw(name string) error {
	if err := write(t.path(freezer, name)+"/freezer.state", "THAWED"); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// KillFrozen has to thaw them, since on v1 a signal waits for that.
func (t v1) KillFrozen(name string) error {
	killMembers(t.path(freezer, name))
	return t.Thaw(name)
}

func (v1) Guest(name string) string { return name + guestSuffix }

func (t v1) Admit(name string, pid int) error {
	return write(t.path("memory", name)+"/cgroup.procs", strconv.Itoa(pid))
}

func (v2) Guest(name string) string { return name + "/guest" }

func (t v2) commands(name string) string {
	if strings.Contains(name, "/") { // It comes from Guest.
		return t.top + "/" + name
	}
	return t.top + "/" + name + "/commands"
}

func (t v2) Freeze(name string) error {
	if err := write(t.commands(name)+"/cgroup.freeze", "1"); err != nil {
		return err
	}
	return untilFrozen(func() (bool, error) { return counter(t.commands(name)+"/cgroup.events", "frozen") == 1, nil })
}

func (t v2) Thaw(name string) error { return write(t.commands(name)+"/cgroup.freeze", "0") }

// KillFrozen thaws the group too, for the guest's file calls.
func (t v2) KillFrozen(name string) error {
	if counter(t.commands(name)+"/cgroup.freeze", "") == 0 {
		return nil
	}
	killMembers(t.commands(name))
	return t.Thaw(name)
}

func (t v2) Admit(name string, pid int) error {
	return write(t.commands(name)+"/cgroup.procs", strconv.Itoa(pid))
}
