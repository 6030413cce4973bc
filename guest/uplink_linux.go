package guest

import (
	"context"
	"net"
	"os"
	"time"

	"github.com/libp2p/go-yamux/v5"

	"github.com/glovebox-dev/glovebox/guest/network"
	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/internal/uplink"
)

// uplinkPatience covers a restart of the host agent.
const uplinkPatience = 10 * time.Second

// hostLink is the channel as it is now.
type hostLink struct {
	session *yamux.Session
	// files is nil for a guest with a kernel of its own.
	files *channel.FileReceiver
}

// withHost repeats a call for as long as the host may be restarting.
func (g *guest) withHost(request *guestv1.UplinkRequest, use func(*hostLink, *yamux.Stream) error) {
	deadline := time.Now().Add(uplinkPatience)
	for ; time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		host := g.host.Load()
		stream, err := host.session.OpenStream(context.Background())
		if err != nil {
			continue
		}
		_ = stream.SetDeadline(deadline)
		if channel.Send(stream, request) == nil && use(host, stream) == nil {
			return
		}
		_ = stream.Reset()
	}
}

// sharedUplink reaches egress from a sandbox that shares the host's kernel, by passing descriptors. One call is made at a time.
type sharedUplink struct {
	*guest
	link *net.UnixConn
}

// renew asks the host for a link and, with trap, for the file of the trap, which it returns. Either may not come.
func (u *sharedUplink) renew(trap bool) (handed *os.File) {
	var files []*os.File
	u.withHost(&guestv1.UplinkRequest{Trap: trap}, func(host *hostLink, stream *yamux.Stream) error {
		if err := channel.ReceiveFromHost(stream, &guestv1.UplinkReply{}); err != nil {
			return err
		}
		files = host.files.Take()
		_ = stream.Close()
		return nil
	})
	if trap && len(files) > 0 {
		handed, files = files[0], files[1:]
	}
	if u.link != nil {
		_ = u.link.Close()
	}
	if u.link = nil; len(files) > 0 {
		defer files[0].Close()
		conn, _ := net.FileConn(files[0])
		u.link, _ = conn.(*net.UnixConn)
	}
	return handed
}

// forward asks for a new link if egress has dropped the last one.
func (u *sharedUplink) forward(to uplink.Destination, conn *net.TCPConn) bool {
	if u.link == nil || uplink.Send(u.link, to, conn) != nil {
		if u.renew(false); u.link == nil || uplink.Send(u.link, to, conn) != nil {
			return false
		}
	}
	_ = conn.Close()
	return true
}

// splice is forward for a guest with a kernel of its own: the connection's bytes cross the channel.
func (g *guest) splice(to uplink.Destination, conn *net.TCPConn) (taken bool) {
	g.withHost(&guestv1.UplinkRequest{Host: to.Host, Port: uint32(to.Port)}, func(_ *hostLink, stream *yamux.Stream) error {
		taken = true
		_ = stream.SetDeadline(time.Time{})
		go uplink.Splice(conn, stream, func() {
			network.Reset(conn)
			_ = stream.Reset()
		})
		return nil
	})
	return taken
}
