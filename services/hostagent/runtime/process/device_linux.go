package process

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/uplink"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
)

const deviceName = "egress0"

// OpenDevice makes the device from outside, so that the guest needs no capability over its network.
func (i *instance) OpenDevice() (tun *os.File, err error) {
	guest, err := i.openGuest()
	if err != nil {
		return nil, err
	}
	defer unix.Close(guest)
	err = runtime.OnThrowawayThread(func() error {
		if err := unix.Setns(guest, unix.CLONE_NEWNET); err != nil {
			return fmt.Errorf("enter the sandbox's network: %w", err)
		}
		fd, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
		if err != nil {
			return fmt.Errorf("open /dev/net/tun: %w", err)
		}
		if err := setUpDevice(fd); err != nil {
			return errors.Join(fmt.Errorf("set up the sandbox's device: %w", err), unix.Close(fd))
		}
		tun = os.NewFile(uintptr(fd), "tun")
		return nil
	})
	return tun, err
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

func setUpDevice(tun int) error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq(deviceName)
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_TUN | unix.IFF_NO_PI | unix.IFF_TUN_EXCL)
	if err := unix.IoctlIfreq(tun, unix.TUNSETIFF, request); err != nil {
		return err
	}
	err = os.WriteFile("/proc/sys/net/ipv6/conf/"+deviceName+"/disable_ipv6", []byte("1"), 0)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	request.SetUint32(uplink.MTU)
	err = errors.Join(err, unix.IoctlIfreq(socket, unix.SIOCSIFMTU, request))
	err = errors.Join(err, request.SetInet4Addr(uplink.Network.Addr().AsSlice()), unix.IoctlIfreq(socket, unix.SIOCSIFADDR, request))
	err = errors.Join(err, request.SetInet4Addr(net.CIDRMask(uplink.Network.Bits(), 32)), unix.IoctlIfreq(socket, unix.SIOCSIFNETMASK, request))
	request.SetUint16(unix.IFF_UP)
	return errors.Join(err, unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request))
}
