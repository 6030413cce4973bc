package cgroup

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const guestSuffix = ".guest"

// v1Controllers are in the order that a command joins them. CPU is last, since a busy sandbox throttles it from then on.
var v1Controllers = []string{"pids", "memory", "cpu"}

// v1 keeps a sandbox's groups side by side, as NAME and NAME.guest, in each controller's hierarchy.
type v1 struct {
	folder string
	// ownAccounting is set where cpuacct is not mounted with cpu. That hierarchy has only NAME.guest,
	// which commands inherit, so that they have no further group to join.
	ownAccounting bool
}

const accounting = "cpuacct"

func hasOwnAccounting() bool { return unix.Access(Root+"/cpu/cpuacct.usage", unix.F_OK) != nil }

// guestControllers are those in whose hierarchies the guest has a group.
func guestControllers(ownAccounting bool) []string {
	if ownAccounting {
		return slices.Concat(v1Controllers, []string{accounting})
	}
	return v1Controllers
}

func v1Mounts() ([]string, error) {
	var mounts []string
	for _, controller := range guestControllers(hasOwnAccounting()) {
		mount := filepath.Join(Root, controller)
		var fs unix.Statfs_t
		if err := unix.Statfs(mount, &fs); err != nil || fs.Type != unix.CGROUP_SUPER_MAGIC {
			return nil, fmt.Errorf("neither cgroup v2 nor the v1 %s controller is mounted under %s", controller, Root)
		}
		mounts = append(mounts, mount)
	}
	return mounts, nil
}

func openV1(folder string) (Tree, error) {
	t := v1{folder, hasOwnAccounting()}
	for _, controller := range guestControllers(t.ownAccounting) {
		if err := os.MkdirAll(t.path(controller, ""), 0o755); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func (t v1) path(controller, group string) string {
	return Root + "/" + controller + "/" + t.folder + "/" + group
}

func (t v1) Create(name string, commands, guest Limits) error {
	if t.ownAccounting {
		if err := os.Mkdir(t.path(accounting, name+guestSuffix), 0o755); err != nil {
			return err
		}
	}
	for group, limits := range map[string]Limits{name: commands, name + guestSuffix: guest} {
		memory := strconv.FormatUint(limits.MemoryBytes, 10)
		for controller, settings := range map[string][]setting{
			"cpu":    {{file: "cpu.cfs_quota_us", value: limits.quota()}},
			"memory": {{file: "memory.limit_in_bytes", value: memory}, {"memory.memsw.limit_in_bytes", memory, true}},
			"pids":   {{file: "pids.max", value: strconv.Itoa(int(limits.Processes))}},
		} {
			if err := os.Mkdir(t.path(controller, group), 0o755); err != nil {
				return err
			}
			if err := apply(t.path(controller, group), settings...); err != nil {
				return err
			}
		}
	}
	return nil
}

// StartInGuest moves the calling thread and lets the child inherit its place.
// A thread that moves itself is spared the kernel's slow global lock.
func (t v1) StartInGuest(name string, cmd *exec.Cmd) error {
	for _, controller := range guestControllers(t.ownAccounting) {
		if err := write(t.path(controller, name+guestSuffix)+"/tasks", "0"); err != nil {
			return err
		}
	}
	return cmd.Start()
}

func (t v1) GuestPath(name string) string { return "/" + t.folder + "/" + name + guestSuffix }

func (t v1) OpenEntry(name string, _ int) (Entry, error) {
	var entry Entry
	for _, controller := range v1Controllers {
		path := t.path(controller, name) + "/tasks"
		fd, err := unix.Open(path, unix.O_WRONLY|unix.O_CLOEXEC, 0)
		if err != nil {
			for _, file := range entry.Tasks {
				_ = file.Close()
			}
			return Entry{}, fmt.Errorf("open %s: %w", path, err)
		}
		entry.Tasks = append(entry.Tasks, os.NewFile(uintptr(fd), path))
	}
	return entry, nil
}

func (t v1) Counters(name string) (oomKills, refusedForks uint64) {
	return counter(t.path("memory", name)+"/memory.oom_control", "oom_kill"), counter(t.path("pids", name)+"/pids.events", "max")
}

func (t v1) CPU(name string) time.Duration {
	used := func(controller, group string) time.Duration {
		return time.Duration(counter(t.path(controller, group)+"/cpuacct.usage", ""))
	}
	if t.ownAccounting {
		return used(accounting, name+guestSuffix)
	}
	return used("cpu", name) + used("cpu", name+guestSuffix)
}

func (t v1) Remove(name string) error {
	errs := []error{remove(t.path(freezer, name)), remove(t.path(freezer, t.Guest(name)))}
	for _, group := range []string{name + guestSuffix, name} {
		for _, controller := range v1Controllers {
			errs = append(errs, remove(t.path(controller, group)))
		}
	}
	if t.ownAccounting {
		errs = append(errs, remove(t.path(accounting, name+guestSuffix)))
	}
	return errors.Join(errs...)
}

func (t v1) Names() ([]string, error) {
	var names []string
	for _, controller := range guestControllers(t.ownAccounting) {
		groups, err := subfolders(t.path(controller, ""))
		if err != nil {
			return nil, err
		}
		for _, group := range groups {
			names = append(names, strings.TrimSuffix(group, guestSuffix))
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// Close looks in every hierarchy, since runc repeats a group's path in all of them.
func (t v1) Close() error {
	trees, err := filepath.Glob(filepath.Join(Root, "*", t.folder))
	errs := []error{err}
	for _, tree := range trees {
		groups, _ := subfolders(tree)
		for _, group := range groups {
			errs = append(errs, remove(filepath.Join(tree, group)))
		}
		errs = append(errs, remove(tree))
	}
	return errors.Join(errs...)
}
