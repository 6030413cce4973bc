package guest

import (
	"errors"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/guest/network"
	"github.com/glovebox-dev/glovebox/guest/spawn"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
)

// rules are the sandbox's confinement, fixed before its first command.
type rules struct {
	command, file spawn.Confinement
	inputs        *os.Root
}

func (g *guest) setUp(setup *guestv1.Setup) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.rules.Load() != nil {
		return errors.New("the sandbox is already set up")
	}
	if len(setup.CommandFilter) == 0 || len(setup.FileFilter) == 0 {
		return errors.New("the setup lacks a syscall filter")
	}
	c := spawn.Confinement{
		Filter:           setup.CommandFilter,
		CgroupFolderFD:   int(setup.CgroupFolderFd),
		RootCapabilities: setup.RootCapabilities,
	}
	for _, fd := range setup.CgroupTaskFds {
		c.CgroupTaskFDs = append(c.CgroupTaskFDs, int(fd))
	}
	for _, fd := range append([]int{c.CgroupFolderFD, int(setup.InputsFd)}, c.CgroupTaskFDs...) {
		if fd != 0 {
			unix.CloseOnExec(fd)
		}
	}
	var err error
	if setup.Landlock != nil {
		if c.LandlockFD, err = spawn.NewRuleset(setup.Landlock.Read, setup.Landlock.Write); err != nil {
			return err
		}
	}
	r := &rules{command: c, file: c}
	r.file.Filter = setup.FileFilter
	if r.inputs, err = os.OpenRoot("/proc/self/fd/" + strconv.Itoa(int(setup.InputsFd))); err != nil {
		return fmt.Errorf("open the inputs folder: %w", err)
	}
	if err := network.Start(g.askForUplink); err != nil {
		return err
	}
	if err := spawn.FilterSelf(setup.GuestFilter); err != nil {
		return err
	}
	g.rules.Store(r)
	return nil
}

// lowerLimits sets the resource limits that commands inherit. runc would set
// them from outside, which takes a capability that a host's root may lack.
func lowerLimits() error {
	// A core limit of one byte, unlike zero, also keeps the kernel from starting the host's crash handler.
	for resource, most := range map[int]uint64{unix.RLIMIT_NOFILE: 65536, unix.RLIMIT_CORE: 1} {
		var limit unix.Rlimit
		err := unix.Getrlimit(resource, &limit)
		if most = min(most, limit.Max); err == nil {
			err = unix.Setrlimit(resource, &unix.Rlimit{Cur: most, Max: most})
		}
		if err != nil {
			return fmt.Errorf("set resource limit %d: %w", resource, err)
		}
	}
	return nil
}
