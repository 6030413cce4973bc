package firecrackertest

import (
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/glovebox-dev/glovebox/internal/channel"
)

const (
	// MemorySize is how much of a machine's memory its guest can use.
	MemorySize = 64 << 10
	// earlyCalls is how many connections come before a guest listens.
	earlyCalls = 2
)

// Machine is what a guest sees. Of its own state only Memory outlasts a snapshot.
type Machine struct {
	CPUs            int
	KernelArguments string
	Drives          []*os.File
	Memory          []byte
}

// Guest serves one connection to [channel.VsockPort], in the jail. Nothing passes while the machine is paused.
type Guest func(conn net.Conn, machine *Machine)

// guestEnd is the far end of a vsock connection.
type guestEnd struct {
	net.Conn
	wasReset atomic.Bool
}

// reset is what a snapshot does. Only the guest is told: the host learns of it when it next writes.
func (g *guestEnd) reset() {
	g.wasReset.Store(true)
	_ = g.Close()
}

// listen fails if anything has that path, as a socket from an earlier process does.
func (v *vmm) listen(path string) error {
	listener, err := net.Listen("unix", path)
	if err != nil {
		return err
	}
	go func() {
		for count := 0; ; count++ {
			host, err := listener.Accept()
			if err != nil {
				return
			}
			go v.connect(host, count >= earlyCalls)
		}
	}()
	return nil
}

func (v *vmm) connect(host net.Conn, listening bool) {
	defer host.Close()
	var line []byte
	for next := []byte{0}; next[0] != '\n'; line = append(line, next[0]) {
		if _, err := io.ReadFull(host, next); err != nil || len(line) == 32 {
			return
		}
	}
	v.awaitRunning()
	if !listening || !strings.EqualFold(string(line), fmt.Sprintf("connect %d\n", channel.VsockPort)) {
		return
	}
	near, far := net.Pipe()
	end := &guestEnd{Conn: far}
	v.mutex.Lock()
	v.guestEnds = append(v.guestEnds, end)
	v.mutex.Unlock()
	go func() {
		defer end.Close()
		v.guest(end, &v.machine)
	}()

	// What a guest says at once arrives with the acknowledgement, to catch a host that reads too far.
	first := make([]byte, 4096)
	_ = near.SetReadDeadline(time.Now().Add(50 * time.Millisecond))
	n, _ := near.Read(first)
	_ = near.SetReadDeadline(time.Time{})
	_, _ = fmt.Fprintf(host, "OK %d\n%s", 1<<30, first[:n])
	go func() {
		v.relay(host, near)
		if !end.wasReset.Load() {
			_ = host.Close()
		}
	}()
	v.relay(near, host)
	_ = near.Close()
}

func (v *vmm) relay(to io.Writer, from io.Reader) {
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		v.awaitRunning()
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
