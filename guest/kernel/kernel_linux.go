// Package kernel is what a guest does for itself when it has a kernel of its
// own, under gVisor or in a microVM. It starts as root on its stage, assembles
// the sandbox's files and limits, and becomes as unprivileged as any guest before it runs a command.
package kernel

import (
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/guest/network"
	"github.com/glovebox-dev/glovebox/guest/spawn"
	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/internal/rootfs"
	"github.com/glovebox-dev/glovebox/internal/uplink"
)

// Kernel is a sandbox's own kernel, once it is set up.
type Kernel struct {
	// Trap brings outbound connections to the guest.
	Trap network.Trap
	// CPUs are those that commands start on.
	CPUs []uint32
	*limits

	private *os.Root
	trust   trustFiles
	// volumes are the writable ones, by name.
	volumes map[string]*os.File
	packing sync.Mutex
	// redirect is set under gVisor, and random in a microVM.
	redirect *network.Redirect
	random   *os.File
}

// SetUp builds the sandbox, and completes the confinement of its commands. A failure leaves the guest of no use.
func SetUp(setup *guestv1.Setup, gvisor bool, c *spawn.Confinement) (k *Kernel, err error) {
	k, layout := &Kernel{}, setup.Layout
	for cpu := range (layout.MilliCpus + 999) / 1000 {
		k.CPUs = append(k.CPUs, cpu)
	}
	defer unix.Umask(unix.Umask(0))
	if err := rootfs.Mount("work", channel.StageWork, "tmpfs", unix.MS_NOSUID, "mode=0755,size=16777216"); err != nil {
		return nil, err
	}
	// The guest needs these to give a command its ids and its terminal, to strip it, and to kill it.
	held := 1<<unix.CAP_SETUID | 1<<unix.CAP_SETGID | 1<<unix.CAP_SETPCAP | 1<<unix.CAP_KILL | 1<<unix.CAP_CHOWN | c.RootCapabilities
	if gvisor {
		held |= 1 << unix.CAP_NET_ADMIN
		err = k.setUpGvisor(layout, c)
	} else {
		held |= 1<<unix.CAP_SYS_TIME | 1<<unix.CAP_SYS_ADMIN // for Wake
		err = k.setUpLinux(layout, c)
	}
	if err == nil {
		err = k.assemble(layout, setup.Landlock, gvisor)
	}
	if err != nil {
		return nil, err
	}
	if len(k.volumes) > 0 {
		held |= 1 << unix.CAP_DAC_OVERRIDE // for PackVolume
	}
	return k, becomeGuest(held)
}

func (k *Kernel) setUpGvisor(layout *guestv1.Layout, c *spawn.Confinement) (err error) {
	if k.redirect, err = network.NewRedirect(); err != nil {
		return err
	}
	k.Trap, c.CostlyFork = k.redirect, true
	if k.limits, err = limitProcesses(layout, c); err != nil {
		return err
	}
	if err := allowLowPorts(); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return nil // Without the setting, gVisor lets anyone bind any port.
}

func (k *Kernel) setUpLinux(layout *guestv1.Layout, c *spawn.Confinement) (err error) {
	// The stage's /proc is that of the machine's first process, and numbers processes otherwise.
	if err := rootfs.Mount("proc", "/proc", "proc", 0, ""); err != nil {
		return err
	}
	if err := errors.Join(unix.Sethostname([]byte("sandbox")), uplink.Raise("lo", netip.Prefix{}, 0), allowLowPorts()); err != nil {
		return fmt.Errorf("set up the network: %w", err)
	}
	tun, err := uplink.OpenDevice()
	if err != nil {
		return err
	}
	k.Trap = network.Device{TUN: tun}
	if k.random, err = os.Open("/dev/urandom"); err != nil {
		return err
	}
	k.limits, err = limitAll(layout, c)
	return err
}

func allowLowPorts() error { return set("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0") }

func set(path, value string) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(value)
	return errors.Join(err, file.Close())
}
