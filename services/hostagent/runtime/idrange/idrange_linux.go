// Package idrange gives each sandbox host ids that nothing else on the machine has.
package idrange

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
)

const (
	// firstID starts a stretch of ids that neither useradd nor systemd hands out.
	firstID = 1879113728
	// Size is how many ids a range has.
	Size      = 65536
	maxRanges = 4000
	// claimsDir records, for all instances on a machine, whose each range is: a link from its number to a state folder.
	claimsDir = "/run/glovebox/id-ranges"
)

// Range is the host ids of one sandbox at a time.
type Range struct {
	Number int
	// Namespace maps ids from zero onto the range.
	Namespace *os.File
}

// Host translates an id inside the sandbox.
func (u *Range) Host(id int) int { return firstID + u.Number*Size + id }

// Ranges hands out ranges. One that comes back is used again, since nothing of its last sandbox survives.
type Ranges struct {
	owner, holdProgram string

	mu    sync.Mutex
	free  []*Range
	inUse int
}

// Open returns the ranges of the runtime whose state folder is owner. holdProgram is the guest.
func Open(owner, holdProgram string) (*Ranges, error) {
	if err := os.MkdirAll(claimsDir, 0o711); err != nil {
		return nil, err
	}
	return &Ranges{owner: owner, holdProgram: holdProgram}, nil
}

// Available is how many more can be taken.
func (u *Ranges) Available() int {
	u.mu.Lock()
	defer u.mu.Unlock()
	return maxRanges - u.inUse
}

// Adopt counts a range that a recovered sandbox has.
func (u *Ranges) Adopt(number int) *Range {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.inUse++
	return &Range{Number: number}
}

// Take returns a range that no sandbox has.
func (u *Ranges) Take() (*Range, error) {
	taken, err := u.pick()
	if err != nil || taken.Namespace != nil {
		return taken, err
	}
	if err := runtime.OnThrowawayThread(func() error { return taken.makeNamespace(u.holdProgram) }); err != nil {
		u.Give(taken)
		return nil, fmt.Errorf("make a user namespace: %w", err)
	}
	return taken, nil
}

func (u *Ranges) pick() (*Range, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if len(u.free) == 0 {
		number, err := u.claim()
		if err != nil {
			return nil, err
		}
		u.free = append(u.free, &Range{Number: number})
	}
	taken := u.free[len(u.free)-1]
	u.free, u.inUse = u.free[:len(u.free)-1], u.inUse+1
	return taken, nil
}

// Give takes a range back.
func (u *Ranges) Give(r *Range) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.free, u.inUse = append(u.free, r), u.inUse-1
}

// claim takes the lowest range that has no owner, or whose owner's state folder is gone.
func (u *Ranges) claim() (int, error) {
	lock, err := os.Open(claimsDir)
	if err != nil {
		return 0, err
	}
	defer lock.Close()
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX); err != nil {
		return 0, err
	}
	defer func() { _ = unix.Flock(int(lock.Fd()), unix.LOCK_UN) }() // A child forked meanwhile shares the descriptor.
	for tried := range maxRanges {
		number := (u.inUse + tried) % maxRanges
		link := filepath.Join(claimsDir, strconv.Itoa(number))
		if _, err := os.Stat(link); errors.Is(err, fs.ErrNotExist) {
			_ = os.Remove(link)
			return number, os.Symlink(u.owner, link)
		}
	}
	return 0, fmt.Errorf("all %d user id ranges of this machine are taken", maxRanges)
}

// Close gives up every claim of this owner, an earlier process's too.
func (u *Ranges) Close() error {
	for _, r := range u.free {
		_ = r.Namespace.Close()
	}
	links, err := filepath.Glob(filepath.Join(claimsDir, "*"))
	for _, link := range links {
		if target, _ := os.Readlink(link); target == u.owner {
			err = errors.Join(err, os.Remove(link))
		}
	}
	return err
}

// makeNamespace changes the calling thread for good. The kernel charges
// inotify watches, pending signals and the like to a namespace's creator, so
// it is created as the range's own first id: were it root, one sandbox could
// use up what all the others and the host's root share.
func (u *Range) makeNamespace(holdProgram string) error {
	const keepCapabilities = 1 << 2 // SECBIT_NO_SETUID_FIXUP
	if err := unix.Prctl(unix.PR_SET_SECUREBITS, keepCapabilities, 0, 0, 0); err != nil {
		return err
	}
	unchanged := ^uintptr(0)
	if _, _, errno := unix.RawSyscall(unix.SYS_SETRESUID, unchanged, uintptr(u.Host(0)), unchanged); errno != 0 {
		return errno
	}
	mapping := []syscall.SysProcIDMap{{HostID: u.Host(0), Size: Size}}
	hold := exec.Command(holdProgram, "hold")
	hold.Env = []string{}
	hold.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: unix.CLONE_NEWUSER, UidMappings: mapping, GidMappings: mapping, GidMappingsEnableSetgroups: true,
	}
	if _, err := hold.StdinPipe(); err != nil {
		return err
	}
	if err := hold.Start(); err != nil {
		return err
	}
	var err error
	u.Namespace, err = os.Open(fmt.Sprintf("/proc/%d/ns/user", hold.Process.Pid))
	_ = hold.Process.Kill()
	_ = hold.Wait()
	return err
}
