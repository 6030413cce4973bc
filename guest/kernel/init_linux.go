package kernel

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/rootfs"
)

// Init is a microVM's first process. It completes the stage, and runs the guest in a process
// namespace, where the kernel's own threads are out of sight. Its return ends the machine.
func Init() error {
	if os.Getpid() != 1 {
		return errors.New("this program runs only as the first process of a sandbox")
	}
	if err := errors.Join(rootfs.Mount("dev", "/dev", "devtmpfs", 0, ""), rootfs.Mount("sys", "/sys", "sysfs", 0, ""), rootfs.Mount("proc", "/proc", "proc", 0, "")); err != nil {
		return err
	}
	if err := loadModules(); err != nil {
		return err
	}
	if err := rootfs.Mount("/dev/vda", channel.StageTemplate, "erofs", rootfs.Harmless|unix.MS_RDONLY, ""); err != nil {
		return err
	}
	if err := mountDisks(); err != nil {
		return err
	}
	// The kernel passes the settings that it does not know as the environment.
	guest, err := syscall.ForkExec(channel.GuestPath, []string{channel.GuestPath}, &syscall.ProcAttr{
		Env: os.Environ(), Files: []uintptr{0, 1, 2}, Sys: &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWPID, Setsid: true},
	})
	if err != nil {
		return fmt.Errorf("start the guest: %w", err)
	}
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		_, err = unix.Wait4(guest, nil, 0, nil)
	}
	return unix.Reboot(unix.LINUX_REBOOT_CMD_RESTART)
}

// loadModules then forbids any more.
func loadModules() error {
	order, err := os.ReadFile(channel.StageModules)
	if err != nil {
		return err
	}
	for _, path := range strings.Fields(string(order)) {
		image, err := os.ReadFile(path)
		if err == nil {
			err = unix.InitModule(image, "")
		}
		// A driver for a processor feature refuses to load without it.
		if err != nil && !errors.Is(err, unix.ENODEV) {
			return fmt.Errorf("load %s: %w", path, err)
		}
		_ = os.Remove(path)
	}
	return set("/proc/sys/kernel/modules_disabled", "1")
}
