package uplink

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"

	"golang.org/x/sys/unix"
)

const device = "egress0"

// DevicePath is where TUN devices come from.
const DevicePath = "/dev/net/tun"

// OpenDevice makes a sandbox's one network device in the calling thread's network: a TUN device whose other end is the file.
func OpenDevice() (*os.File, error) {
	fd, err := unix.Open(DevicePath, unix.O_RDWR|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", DevicePath, err)
	}
	if err := setUpDevice(fd); err != nil {
		return nil, errors.Join(fmt.Errorf("set up the sandbox's device: %w", err), unix.Close(fd))
	}
	return os.NewFile(uintptr(fd), "tun"), nil
}

func setUpDevice(tun int) error {
	request, err := unix.NewIfreq(device)
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_TUN | unix.IFF_NO_PI | unix.IFF_TUN_EXCL)
	if err := unix.IoctlIfreq(tun, unix.TUNSETIFF, request); err != nil {
		return err
	}
	err = os.WriteFile("/proc/sys/net/ipv6/conf/"+device+"/disable_ipv6", []byte("1"), 0)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return Raise(device, Network, MTU)
}

// Raise brings up an interface of the calling thread's network, with an address and an MTU unless they are zero.
func Raise(name string, address netip.Prefix, mtu uint32) error {
	request, err := unix.NewIfreq(name)
	if err != nil {
		return err
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	if mtu != 0 {
		request.SetUint32(mtu)
		err = unix.IoctlIfreq(socket, unix.SIOCSIFMTU, request)
	}
	if address.IsValid() {
		err = errors.Join(err, request.SetInet4Addr(address.Addr().AsSlice()), unix.IoctlIfreq(socket, unix.SIOCSIFADDR, request))
		err = errors.Join(err, request.SetInet4Addr(net.CIDRMask(address.Bits(), 32)), unix.IoctlIfreq(socket, unix.SIOCSIFNETMASK, request))
	}
	request.SetUint16(unix.IFF_UP)
	return errors.Join(err, unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request))
}
