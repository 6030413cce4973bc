package guest

import (
	"errors"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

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
	if err := spawn.FilterSelf(setup.GuestFilter); err != nil {
		return err
	}
	g.rules.Store(r)
	return nil
}
