package slot

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/idrange"
)

// logSize is how much of its processes' output a slot keeps. It is the beginning, which explains a failed start.
const logSize = 64 << 10

// openLog makes a file that cannot grow. Unlike a pipe it needs no reader, who might restart.
func openLog() (*os.File, error) {
	fd, err := unix.MemfdCreate("log", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, err
	}
	log := os.NewFile(uintptr(fd), "log")
	if err = log.Truncate(logSize); err == nil {
		_, err = unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, unix.F_SEAL_SEAL|unix.F_SEAL_SHRINK|unix.F_SEAL_GROW)
	}
	return log, err
}

// Log takes the output of the slot's processes.
func (s *Slot) Log() *os.File { return s.log }

// Explain adds to an error the last that the slot's processes have said.
func (s *Slot) Explain(err error) error {
	if err == nil {
		return nil
	}
	said, _ := io.ReadAll(io.NewSectionReader(s.log, 0, logSize))
	if said = bytes.TrimSpace(bytes.ReplaceAll(said, []byte{0}, nil)); len(said) == 0 {
		return err
	}
	return fmt.Errorf("%w: %q", err, said[max(0, len(said)-1500):])
}

// Start starts cmd in the slot's cgroup and in a session of its own. The calling thread must be locked, and never used again.
func (s *Slot) Start(cmd *exec.Cmd) error {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setsid, cmd.Stdout, cmd.Stderr = true, s.log, s.log
	if err := s.slots.Cgroups.StartInGuest(s.Name, cmd); err != nil {
		return err
	}
	// When the host itself runs short, sandboxes go before its services.
	_ = os.WriteFile("/proc/"+strconv.Itoa(cmd.Process.Pid)+"/oom_score_adj", []byte("500"), 0)
	return nil
}

// Reap collects a child of this process when it ends, without holding a thread meanwhile. The channel closes then.
func (s *Slot) Reap(pid int) (<-chan struct{}, error) {
	fd, err := unix.PidfdOpen(pid, unix.PIDFD_NONBLOCK)
	if err != nil {
		return nil, fmt.Errorf("open process %d: %w", pid, err)
	}
	process, ended := os.NewFile(uintptr(fd), "process"), make(chan struct{})
	raw, err := process.SyscallConn()
	if err != nil {
		return nil, errors.Join(err, process.Close())
	}
	s.reapers.Go(func() {
		defer close(ended)
		defer process.Close()
		_ = raw.Read(func(fd uintptr) bool {
			err := unix.Waitid(unix.P_PIDFD, int(fd), &unix.Siginfo{}, unix.WEXITED, nil)
			return !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EINTR)
		})
	})
	return ended, nil
}

// ReapOrphans is [Slot.Reap] for what a starter that has ended left in the slot.
func (s *Slot) ReapOrphans() {
	for _, pid := range s.slots.Cgroups.GuestMembers(s.Name) {
		// This process is a member too while the thread that started one lives.
		if pid != os.Getpid() {
			_, _ = s.Reap(pid) // One that is another's child, or gone, needs no reaping.
		}
	}
}

// reapDead collects what has outlived its parent in the slot, and so become this process's child. It knows them by their ids.
func (s *Slot) reapDead() {
	runtime.ReapDead(func(_, uid int) bool { return uid >= s.Users.Host(0) && uid < s.Users.Host(0)+idrange.Size })
}
