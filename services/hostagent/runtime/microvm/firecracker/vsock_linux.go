package firecracker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"time"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/microvm/monitor"
)

// patience is how long one attempt waits. Firecracker forgets a request that the guest has not answered in 2 seconds.
const patience = 5 * time.Second

var accepted = regexp.MustCompile(`^OK [0-9]{1,10}\n$`)

// Dial implements [monitor.Monitor].
func (*Monitor) Dial(ctx context.Context, vm *monitor.VM) (net.Conn, error) {
	for wait := time.Millisecond; ; wait = min(2*wait, 20*time.Millisecond) {
		conn, err := connect(ctx, jailOf(vm))
		switch {
		case err == nil:
			return conn, nil
		case nobodyListens(err):
			// Firecracker listens from before the processors start until it ends.
			return nil, fmt.Errorf("the machine has ended: %w", err)
		case ctx.Err() == nil && !notYet(err):
			return nil, err
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("wait for the guest: %w", context.Cause(ctx))
		case <-time.After(wait):
		}
	}
}

// notYet tells whether err is what comes of a guest that does not listen: Firecracker hangs up, or does not accept.
func notYet(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, unix.ECONNRESET) || errors.Is(err, unix.EPIPE) ||
		errors.Is(err, unix.EAGAIN) || errors.Is(err, os.ErrDeadlineExceeded)
}

func connect(ctx context.Context, jail jail) (net.Conn, error) {
	conn, err := jail.dial(ctx, vsockSocket)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	keep := context.AfterFunc(ctx, func() { _ = conn.Close() })
	err = handshake(conn)
	if !keep() {
		return nil, os.ErrDeadlineExceeded
	} else if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

// handshake reads a byte at a time, since what follows the line is the guest's.
func handshake(conn net.Conn) error {
	if _, err := fmt.Fprintf(conn, "CONNECT %d\n", channel.VsockPort); err != nil {
		return err
	}
	line := make([]byte, 0, len("OK 4294967295\n"))
	for next := []byte{0}; next[0] != '\n' && len(line) < cap(line); line = append(line, next[0]) {
		if _, err := io.ReadFull(conn, next); err != nil {
			return err
		}
	}
	if !accepted.Match(line) {
		return fmt.Errorf("firecracker answered %q to a vsock connection", line)
	}
	return nil
}
