// Package link is the guest's end of the connection that carries the channel.
package link

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path"
	"time"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/channel"
)

// abandonAfter ends a sandbox whose host agent is gone, since nothing then keeps its deadline.
const abandonAfter = 5 * time.Minute

var errAbandoned = errors.New("the host has not come back")

// Next waits for the host's next connection.
type Next func() (net.Conn, error)

// Open takes the value of [channel.LinkVariable]. It must be called before the guest leaves its stage.
func Open(by string) (Next, error) {
	switch by {
	case "":
		return inherited()
	case channel.BySocket:
		return bySocket()
	case channel.ByVsock:
		return byVsock()
	case channel.BySerial:
		return bySerial()
	}
	return nil, fmt.Errorf("unknown link %q", by)
}

// await repeats try, which takes about so long, until it gives a connection. It counts the
// tries rather than read the clock, which jumps by the time that a sandbox spent as a snapshot.
func await(each time.Duration, try func() net.Conn) (net.Conn, error) {
	for range abandonAfter / each {
		if conn := try(); conn != nil {
			return conn, nil
		}
	}
	return nil, errAbandoned
}

func inherited() (Next, error) {
	file := os.NewFile(channel.ListenerFD, "channel")
	defer file.Close()
	listener, err := net.FileListener(file)
	if err != nil {
		return nil, err
	}
	return func() (net.Conn, error) {
		_ = listener.(*net.UnixListener).SetDeadline(time.Now().Add(abandonAfter))
		conn, err := listener.Accept()
		if err != nil {
			return nil, err
		}
		return &channel.FileReceiver{UnixConn: conn.(*net.UnixConn)}, nil
	}, nil
}

func bySocket() (Next, error) {
	const pause = 20 * time.Millisecond
	folder, err := unix.Open(path.Dir(channel.StageSocket), unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	address := fmt.Sprintf("/proc/self/fd/%d/%s", folder, path.Base(channel.StageSocket))
	return func() (net.Conn, error) {
		return await(pause, func() net.Conn {
			conn, err := net.Dial("unix", address)
			if err != nil {
				time.Sleep(pause)
			}
			return conn
		})
	}, err
}

func byVsock() (Next, error) {
	const flags = unix.SOCK_CLOEXEC | unix.SOCK_NONBLOCK
	fd, err := unix.Socket(unix.AF_VSOCK, unix.SOCK_STREAM|flags, 0)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(unix.Bind(fd, &unix.SockaddrVM{CID: unix.VMADDR_CID_ANY, Port: channel.VsockPort}), unix.Listen(fd, 4)); err != nil {
		return nil, err
	}
	listener := os.NewFile(uintptr(fd), "vsock")
	raw, err := listener.SyscallConn()
	return func() (net.Conn, error) {
		return await(time.Second, func() (conn net.Conn) {
			_ = listener.SetDeadline(time.Now().Add(time.Second))
			_ = raw.Read(func(fd uintptr) bool {
				accepted, _, err := unix.Accept4(int(fd), flags)
				if err == nil {
					conn = fileConn{os.NewFile(uintptr(accepted), "vsock")}
				}
				return err == nil
			})
			return conn
		})
	}, err
}

// fileConn is a connection of a kind that package net does not know.
type fileConn struct{ *os.File }

func (c fileConn) LocalAddr() net.Addr  { return &net.UnixAddr{Name: c.Name()} }
func (c fileConn) RemoteAddr() net.Addr { return c.LocalAddr() }
