package network

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/uplink"
	"github.com/glovebox-dev/glovebox/internal/uplink/trap"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestWhatTheHostHandsOverBringsConnectionsToTheGuest(t *testing.T) {
	for name, steered := range map[string]bool{"steered": true, "through a device": false} {
		t.Run(name, func(t *testing.T) {
			runtime.LockOSThread() // The thread ends with the test, and its network with it.
			if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
				t.Fatalf("this test needs root, as `make test` gives it: %v", err)
			}
			must(t, uplink.Raise("lo", netip.Prefix{}, 0))
			if !steered { // The listener of a call that the guest gave up on is in the way, and so is its route.
				inTheWay, err := trap.Open()
				must(t, err)
				defer inTheWay.Close()
			}
			file, err := trap.Open()
			must(t, err)
			var b book
			handed := &Handed{Ask: func() *os.File { return file }}
			listener, err := handed.set(&b)
			must(t, err)
			if handed.steered != steered {
				t.Fatalf("steered is %v", handed.steered)
			}
			defer listener.Close()
			must(t, listener.SetDeadline(time.Now().Add(time.Minute)))

			// A server of the sandbox's own on the same port gets only what is meant for it.
			own, err := net.Listen("tcp4", ":443")
			must(t, err)
			defer own.Close()
			named := netip.AddrFrom4(b.addressOf("api.shop.example")).String()
			for address, want := range map[string]uplink.Destination{
				named + ":443":    {Host: "api.shop.example", Port: 443},
				named + ":65535":  {Host: "api.shop.example", Port: 65535},
				"198.19.200.9:80": {Host: "198.19.200.9", Port: 80},
				"198.18.0.1:443":  {},
				"127.0.0.1:443":   {},
				fmt.Sprint("198.18.0.1:", portOf(listener)): {Host: "refused"},
			} {
				program, err := net.DialTimeout("tcp4", address, time.Minute)
				must(t, err)
				_, err = io.WriteString(program, address)
				must(t, err)
				must(t, program.Close())
				var got uplink.Destination
				var conn net.Conn
				if want.Host == "" {
					conn, err = own.Accept()
				} else if conn, err = listener.Accept(); err == nil {
					got.Host = "refused"
					if meant, ok := handed.meant(&b, conn.(*net.TCPConn)); ok {
						got = b.destination(meant)
					}
				}
				must(t, err)
				if said, err := io.ReadAll(conn); got != want || string(said) != address {
					t.Errorf("%s: got %v and %q (%v), want %v", address, got, said, err, want)
				}
				must(t, conn.Close())
			}

			// A reset has a whole checksum, which the kernel checks even here.
			must(t, listener.Close())
			if _, err := net.DialTimeout("tcp4", named+":443", 10*time.Second); !errors.Is(err, unix.ECONNREFUSED) {
				t.Errorf("without the listener: %v, want a refusal", err)
			}
		})
	}
}
