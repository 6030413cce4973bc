package guest

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"time"

	"github.com/libp2p/go-yamux/v5"
	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/guest/files"
	"github.com/glovebox-dev/glovebox/guest/network"
	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/internal/portlink"
)

const (
	// acceptPatience is how long a server's queue of connections may stay full.
	acceptPatience = 20 * time.Second
	// stallPatience is how long a server may leave data unread. Behind that data, its client's hang-up cannot be seen.
	stallPatience = 5 * time.Minute
	// portBuffer bounds each direction of a connection, whose memory is charged to the guest.
	portBuffer = 128 << 10
)

func portCall(call *guestv1.PortCall, stream *yamux.Stream) error {
	if call.Port == 0 {
		ports, err := network.Listening()
		if err != nil {
			return err
		}
		return channel.Send(stream, &guestv1.Reply{Listening: &guestv1.Listening{Ports: ports}, Done: true})
	}
	conn, err := dialLoopback(uint16(call.Port))
	if err != nil {
		return err
	}
	defer conn.Close()
	if channel.Send(stream, &guestv1.Reply{Started: true}) == nil {
		carry(conn, stream, stallPatience)
	}
	return nil
}

func dialLoopback(port uint16) (*net.TCPConn, error) {
	dialer := net.Dialer{Timeout: acceptPatience, KeepAlive: -1}
	var conn net.Conn
	err := error(unix.ECONNREFUSED)
	if address := netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), port); !network.IsOwn(address) {
		conn, err = dialer.Dial("tcp", address.String())
	}
	if errors.Is(err, unix.ECONNREFUSED) {
		if conn, err = dialer.Dial("tcp", netip.AddrPortFrom(netip.IPv6Loopback(), port).String()); err != nil && !os.IsTimeout(err) {
			return nil, files.Errorf(guestv1.Code_CODE_NOT_FOUND, "nothing listens")
		}
	}
	if err != nil {
		return nil, files.Errorf(guestv1.Code_CODE_RESOURCE_EXHAUSTED, "the server on port %d takes no more connections: %v", port, errors.Unwrap(err))
	}
	tcp := conn.(*net.TCPConn)
	_, _ = tcp.SetReadBuffer(portBuffer), tcp.SetWriteBuffer(portBuffer)
	return tcp, nil
}

// carry returns when the host hangs up. It hangs up itself only if the connection
// breaks, and after all that the server had sent, which may be its reason.
func carry(conn *net.TCPConn, stream *yamux.Stream, patience time.Duration) {
	link, answered := portlink.New(stream, stream), make(chan struct{})
	go func() {
		defer close(answered)
		err := portlink.Pour(conn, func(data []byte) error {
			_, err := link.Write(data)
			return err
		})
		if err != nil || link.CloseWrite() != nil {
			_ = stream.CloseWrite()
		}
	}()
	var refused error
	err := portlink.Pour(link, func(data []byte) error {
		_ = conn.SetWriteDeadline(time.Now().Add(patience))
		_, refused = conn.Write(data)
		return refused
	})
	switch {
	case err == nil:
		_ = conn.CloseWrite()
	case refused == nil || os.IsTimeout(refused):
		network.Reset(conn)
	}
	if refused != nil {
		go func() {
			<-answered
			_ = stream.CloseWrite()
		}()
	}
	link.AwaitHangUp()
}
