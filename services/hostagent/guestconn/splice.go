package guestconn

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/libp2p/go-yamux/v5"
	"golang.org/x/time/rate"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/internal/uplink"
)

const (
	// maxSpliced leaves room above egress's limit of 512 connections, so that egress gives the reason.
	maxSpliced = 576
	// splicesPerSecond keeps a guest from making work for the host in a loop.
	splicesPerSecond = 2000
)

// ServeSplices is [Conn.ServeUplinks] for a guest that can take no descriptor. open returns
// a connection to egress. It is called for one at a time, and never after the return.
func (c *Conn) ServeSplices(open func(uplink.Destination) (*net.TCPConn, error)) {
	var turn sync.Mutex
	var splices sync.WaitGroup
	defer splices.Wait()
	life, end := context.WithCancel(context.Background())
	defer end()
	pace := rate.NewLimiter(splicesPerSecond, maxSpliced)
	for {
		stream, err := c.session.AcceptStream()
		if err != nil {
			return
		}
		time.Sleep(pace.Reserve().Delay())
		splices.Go(func() {
			err := splice(life, stream, func(to uplink.Destination) (*net.TCPConn, error) {
				turn.Lock()
				defer turn.Unlock()
				return open(to)
			})
			if err != nil {
				_ = stream.Reset()
			}
		})
	}
}

func splice(life context.Context, stream *yamux.Stream, open func(uplink.Destination) (*net.TCPConn, error)) error {
	var request guestv1.UplinkRequest
	_ = stream.SetDeadline(time.Now().Add(requestPatience))
	if err := channel.Receive(stream, &request, 512); err != nil {
		return err
	}
	_ = stream.SetDeadline(time.Time{})
	if request.Port == 0 || request.Port > 65535 || !uplink.ValidName(request.Host) {
		return errors.New("the guest named no destination")
	}
	conn, err := open(uplink.Destination{Host: request.Host, Port: uint16(request.Port)})
	if err != nil {
		return err
	}
	abort := func() {
		_ = conn.SetLinger(0)
		_, _ = conn.Close(), stream.Reset()
	}
	// Once the guest has ended its direction, nothing else would notice that the channel is gone.
	defer context.AfterFunc(life, abort)()
	uplink.Splice(conn, stream, abort)
	return nil
}
