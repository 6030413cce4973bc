package guestconn

import (
	"os"
	"time"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
)

const (
	requestPatience = 15 * time.Second
	// requestGap keeps a guest from making work for the host in a loop.
	requestGap = 50 * time.Millisecond
)

// ServeUplinks answers the guest's requests, one at a time, until the channel
// closes. open returns the files to send, and why no uplink is among them.
func (c *Conn) ServeUplinks(open func(trap bool) (files []*os.File, refusal string)) {
	for {
		stream, err := c.session.AcceptStream()
		if err != nil {
			return
		}
		_ = stream.SetDeadline(time.Now().Add(requestPatience))
		var request guestv1.UplinkRequest
		if channel.Receive(stream, &request, 64) == nil {
			files, refusal := open(request.Trap)
			c.files.Enclose(files...)
			_ = channel.Send(stream, &guestv1.UplinkReply{Refusal: refusal})
		}
		_ = stream.Close()
		select {
		case <-time.After(requestGap):
		case <-c.Closed():
		}
	}
}
