// Package trap prepares a network from outside, so that connections to made-up addresses reach its guest.
package trap

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"sync"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/uplink"
)

var saidSlower sync.Once

// Open works on the calling thread's network, and returns what its guest needs. That is a listener to which the
// kernel steers the connections, or where that cannot be set up a TUN device. Either way no packet has a way out.
func Open() (*os.File, error) {
	listener, unsteered := steer()
	if unsteered == nil {
		return listener, nil
	}
	// An earlier call may have left it, and it would beat the device's. Most often there is none.
	_ = netlink.RouteDel(route())
	tun, err := uplink.OpenDevice()
	if err != nil {
		return nil, errors.Join(err, unsteered)
	}
	saidSlower.Do(func() {
		slog.Info("a sandbox reaches egress through a TUN device, which is slower", "reason", unsteered)
	})
	return tun, nil
}

// Look says what [Open] would give. It tries that in a new network, which the calling thread stays in for good.
func Look() (string, error) {
	unsteered := trySteering()
	switch _, noDevice := os.Stat(uplink.DevicePath); {
	case unsteered == nil:
		return "eBPF", nil
	case noDevice == nil:
		return uplink.DevicePath + ", which is slower than eBPF", nil
	}
	return "", fmt.Errorf("sandboxes have no network without %s or eBPF: %w", uplink.DevicePath, unsteered)
}

func trySteering() error {
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		return err
	}
	if err := uplink.Raise("lo", netip.Prefix{}, 0); err != nil {
		return err
	}
	listener, err := steer()
	if err != nil {
		return err
	}
	return listener.Close()
}

func steer() (*os.File, error) {
	bender, err := program()
	if err != nil {
		return nil, err
	}
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	listener := os.NewFile(uintptr(fd), "listener")
	if err = unix.Bind(fd, &unix.SockaddrInet4{Port: uplink.SteeredPort}); err == nil {
		err = unix.Listen(fd, unix.SOMAXCONN)
	}
	if err == nil {
		err = addRoute(bender.FD())
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("steer connections to the guest: %w", err), listener.Close())
	}
	return listener, nil
}

// addRoute has the packets for made-up addresses pass through a program.
func addRoute(program int) error {
	own := uplink.Network.Addr()
	if err := uplink.Raise("lo:0", netip.PrefixFrom(own, 32), 0); err != nil {
		return err
	}
	var through netlink.BpfEncap
	if err := through.SetProg(nl.LWT_BPF_XMIT, program, "glovebox"); err != nil {
		return err
	}
	bent := route()
	bent.Src, bent.Encap = own.AsSlice(), &through
	return netlink.RouteReplace(bent)
}

// route sends the made-up addresses to the loopback interface.
func route() *netlink.Route {
	return &netlink.Route{
		Dst:       &net.IPNet{IP: uplink.Network.Masked().Addr().AsSlice(), Mask: net.CIDRMask(uplink.Network.Bits(), 32)},
		LinkIndex: 1, // It is the first in every network.
		// TCP resets a connection that it does not know only on a local route.
		Type: unix.RTN_LOCAL, Table: unix.RT_TABLE_LOCAL, Scope: netlink.SCOPE_HOST,
	}
}
