package process

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/uplink/trap"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
)

// OpenTrap works from outside, so that the guest needs no capability over its network.
func (i *instance) OpenTrap() (file *os.File, err error) {
	guest, err := i.openGuest()
	if err != nil {
		return nil, err
	}
	defer unix.Close(guest)
	err = runtime.OnThrowawayThread(func() error {
		if err := unix.Setns(guest, unix.CLONE_NEWNET); err != nil {
			return fmt.Errorf("enter the sandbox's network: %w", err)
		}
		file, err = trap.Open()
		return err
	})
	return file, err
}

// openGuest returns a pidfd, also for a recovered instance. It checks the process after pinning it, since ids are reused.
func (i *instance) openGuest() (int, error) {
	pid, err := i.guestPID()
	if err != nil {
		return 0, err
	}
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return 0, fmt.Errorf("open the guest process: %w", err)
	}
	groups, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cgroup")
	if !strings.Contains(string(groups), i.Cgroups.GuestPath(i.name)) {
		return 0, errors.Join(errors.New("the guest has ended"), unix.Close(fd))
	}
	return fd, nil
}
