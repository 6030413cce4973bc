package qemu

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/microvm/monitor"
)

// The sockets in a machine's folder, on which QEMU listens.
const (
	controlSocket = "control"
	dataSocket    = "data"
	bellSocket    = "bell"
)

// inFolder lends a short address for a socket in a machine's folder, however long that one's path.
func inFolder[T any](vm *monitor.VM, name string, use func(*net.UnixAddr) (T, error)) (result T, err error) {
	folder, err := os.Open(vm.Dir)
	if err != nil {
		return result, err
	}
	defer folder.Close()
	return use(&net.UnixAddr{Name: fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), name)})
}

// listen makes a socket that only QEMU keeps open, so that a dial fails once QEMU has ended.
func listen(vm *monitor.VM, name string) (*os.File, error) {
	return inFolder(vm, name, func(address *net.UnixAddr) (*os.File, error) {
		listener, err := net.ListenUnix("unix", address)
		if err != nil {
			return nil, err
		}
		listener.SetUnlinkOnClose(false)
		defer listener.Close()
		return listener.File()
	})
}

// dial's connection fails once ctx has ended, until release is called.
func dial(ctx context.Context, vm *monitor.VM, name string) (conn *net.UnixConn, release func() bool, err error) {
	conn, err = inFolder(vm, name, func(address *net.UnixAddr) (*net.UnixConn, error) { return net.DialUnix("unix", nil, address) })
	if err != nil {
		return nil, nil, fmt.Errorf("QEMU has ended: %w", err)
	}
	return conn, context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Unix(1, 0)) }), nil
}

// Dial implements [monitor.Monitor], by [channel.BySerial].
func (m *Monitor) Dial(ctx context.Context, vm *monitor.VM) (net.Conn, error) {
	data, release, err := dial(ctx, vm, dataSocket)
	if err != nil {
		return nil, err
	}
	conn := &bufferedConn{data, bufio.NewReader(data)}
	if err := ring(ctx, vm, conn.reader); !release() || err != nil {
		return nil, errors.Join(fmt.Errorf("the guest did not answer: %w", errors.Join(ctx.Err(), err)), data.Close())
	}
	return conn, nil
}

// ring skips what the guest had written to an earlier connection.
func ring(ctx context.Context, vm *monitor.VM, data *bufio.Reader) error {
	const mostStale = 8 << 20
	bell, release, err := dial(ctx, vm, bellSocket)
	if err != nil {
		return err
	}
	defer bell.Close()
	defer release()
	token := make([]byte, channel.RingSize)
	_, _ = rand.Read(token)
	if _, err := bell.Write(token); err != nil {
		return err
	}
	for range mostStale {
		next, err := data.Peek(len(token))
		if err != nil {
			return err
		}
		if bytes.Equal(next, token) {
			_, err = data.Discard(len(token))
			return err
		}
		_, _ = data.Discard(1)
	}
	return errors.New("it sent something else")
}

type bufferedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c *bufferedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }
