package guest

import (
	"context"
	"os"
	"time"

	"github.com/libp2p/go-yamux/v5"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
)

// uplinkPatience covers a restart of the host agent.
const uplinkPatience = 10 * time.Second

// hostLink is the channel as it is now.
type hostLink struct {
	session *yamux.Session
	files   *channel.FileReceiver
}

// askForUplink implements [network.Host]. One call is made at a time.
func (g *guest) askForUplink(device bool) (tun, link *os.File) {
	deadline := time.Now().Add(uplinkPatience)
	for ; time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		host := g.host.Load()
		var reply guestv1.UplinkReply
		if host.call(deadline, &guestv1.UplinkRequest{Device: device}, &reply) != nil {
			continue
		}
		files := host.files.Take()
		if device && len(files) > 0 {
			tun, files = files[0], files[1:]
		}
		if len(files) > 0 {
			link = files[0]
		}
		break
	}
	return tun, link
}

func (h *hostLink) call(deadline time.Time, request *guestv1.UplinkRequest, reply *guestv1.UplinkReply) error {
	stream, err := h.session.OpenStream(context.Background())
	if err != nil {
		return err
	}
	defer stream.Close()
	_ = stream.SetDeadline(deadline)
	if err := channel.Send(stream, request); err != nil {
		return err
	}
	return channel.ReceiveFromHost(stream, reply)
}
