package guest

import (
	"errors"
	"io"
	"net"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/portlink"
)

func TestAServerThatDoesNotReadIsCut(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	defer listener.Close()
	conn, err := dialLoopback(listener.Addr().(*net.TCPAddr).AddrPort().Port())
	check(err)
	server, err := listener.Accept()
	check(err)
	defer server.Close()

	near, far := net.Pipe()
	host, err := channel.Host(near, 0)
	check(err)
	defer host.Close()
	guest, err := channel.Guest(far)
	check(err)
	defer guest.Close()
	stream, err := host.OpenStream(t.Context())
	check(err)
	link := portlink.New(stream, stream)
	go func() {
		for piece := make([]byte, 64<<10); ; {
			if _, err := link.Write(piece); err != nil {
				return
			}
		}
	}()
	accepted, err := guest.AcceptStream()
	check(err)
	go carry(conn, accepted, 50*time.Millisecond)

	if _, err := io.ReadAll(link); !errors.Is(err, portlink.ErrCut) {
		t.Errorf("the client got %v", err)
	}
	if _, err := io.ReadAll(server); !errors.Is(err, unix.ECONNRESET) {
		t.Errorf("the server got %v", err)
	}
}
