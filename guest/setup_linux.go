package guest

import (
	"errors"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/guest/files"
	"github.com/glovebox-dev/glovebox/guest/kernel"
	"github.com/glovebox-dev/glovebox/guest/network"
	"github.com/glovebox-dev/glovebox/guest/spawn"
	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/internal/rootfs"
)

// rules are the sandbox's confinement, fixed before its first command.
type rules struct {
	command, file spawn.Confinement
	// openInputs opens the writable side of /inputs.
	openInputs func() (*os.Root, error)
	outputs    *outputsFolder
	// kernel is nil where the sandbox shares the host's.
	kernel *kernel.Kernel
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
	r := &rules{command: spawn.Confinement{Filter: setup.CommandFilter, RootCapabilities: setup.RootCapabilities}}
	prepare := g.inherit
	if setup.Layout != nil {
		prepare = g.layOut
	}
	err := prepare(r, setup)
	if err == nil && setup.Landlock != nil {
		r.command.LandlockFD, err = spawn.NewRuleset(append(setup.Landlock.Read, channel.GuestPath), setup.Landlock.Write)
	}
	if err != nil {
		return err
	}
	r.file, r.outputs = r.command, openOutputs()
	r.file.Filter = setup.FileFilter
	if err := spawn.FilterSelf(setup.GuestFilter); err != nil {
		return err
	}
	g.rules.Store(r)
	return nil
}

// inherit takes the descriptors that the host has prepared.
func (g *guest) inherit(r *rules, setup *guestv1.Setup) error {
	r.command.CgroupFolderFD = int(setup.CgroupFolderFd)
	for _, fd := range setup.CgroupTaskFds {
		r.command.CgroupTaskFDs = append(r.command.CgroupTaskFDs, int(fd))
	}
	for _, fd := range append([]int{r.command.CgroupFolderFD, int(setup.InputsFd)}, r.command.CgroupTaskFDs...) {
		if fd != 0 {
			unix.CloseOnExec(fd)
		}
	}
	for _, fd := range setup.VolumeFds {
		unix.CloseOnExec(int(fd))
	}
	r.openInputs = func() (*os.Root, error) { return os.OpenRoot("/proc/self/fd/" + strconv.Itoa(int(setup.InputsFd))) }
	up := &sharedUplink{guest: g}
	return network.Start(&network.Handed{Ask: func() *os.File { return up.renew(true) }}, up.forward)
}

func underGvisor() bool { return os.Getenv(channel.LinkVariable) == channel.BySocket }

// layOut is inherit for a guest with a kernel of its own.
func (g *guest) layOut(r *rules, setup *guestv1.Setup) (err error) {
	r.kernel, err = kernel.SetUp(setup, underGvisor(), &r.command)
	if rule, ok := errors.AsType[*rootfs.RuleError](err); ok {
		return files.Errorf(guestv1.Code_CODE_INVALID_ARGUMENT, "%s", rule.Reason)
	} else if err != nil {
		return files.Errorf(guestv1.Code_CODE_FAILED_PRECONDITION, "%v", err)
	}
	r.openInputs = r.kernel.Inputs
	return network.Start(r.kernel.Trap, g.splice)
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
