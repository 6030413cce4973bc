package link

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/channel"
)

// bySerial follows [channel.BySerial].
func bySerial() (Next, error) {
	devices, err := os.OpenRoot("/dev")
	if err != nil {
		return nil, err
	}
	bellName, err := findPort(channel.BellPort)
	if err != nil {
		return nil, err
	}
	dataName, err := findPort(channel.DataPort)
	if err == nil {
		err = devices.Chown(dataName, channel.GuestID, channel.GuestID)
	}
	if err != nil {
		return nil, err
	}
	bell, err := devices.OpenFile(bellName, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	var data atomic.Pointer[os.File]
	rings := make(chan []byte)
	go listen(bell, func(ring []byte) {
		_ = data.Load().Close()
		rings <- ring
	})
	return func() (net.Conn, error) {
		return await(time.Second, func() net.Conn {
			select {
			case <-time.After(time.Second):
				return nil
			case ring := <-rings:
				port := reopen(devices, dataName)
				data.Store(port)
				_ = port.SetWriteDeadline(time.Now().Add(10 * time.Second))
				if _, err := port.Write(ring); err != nil {
					_ = port.Close()
					return nil
				}
				_ = port.SetWriteDeadline(time.Time{})
				return fileConn{port}
			}
		})
	}, nil
}

// reopen outwaits a child that was forked with the port open: only one may have it, and the child's exec closes it.
func reopen(devices *os.Root, name string) (port *os.File) {
	for range 1000 {
		if port, _ = devices.OpenFile(name, os.O_RDWR|unix.O_NONBLOCK, 0); port != nil {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	return port
}

// listen reads rings for ever. A port gives end of file whenever the host is not connected.
func listen(bell *os.File, rung func([]byte)) {
	raw, _ := bell.SyscallConn()
	_ = raw.Read(func(fd uintptr) bool {
		for {
			ring := make([]byte, channel.RingSize)
			if n, _ := unix.Read(int(fd), ring); n <= 0 {
				return false
			}
			rung(ring)
		}
	})
}

// findPort waits for a port, which the kernel learns of a moment after its device.
func findPort(name string) (string, error) {
	for range 3000 {
		labels, _ := filepath.Glob("/sys/class/virtio-ports/*/name")
		for _, label := range labels {
			if text, _ := os.ReadFile(label); strings.TrimSpace(string(text)) == name {
				return filepath.Base(filepath.Dir(label)), nil
			}
		}
		time.Sleep(10 * time.Millisecond)
	}
	return "", fmt.Errorf("the machine has no serial port %s", name)
}
