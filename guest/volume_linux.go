package guest

import (
	"errors"
	"io"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/guest/files"
	"github.com/glovebox-dev/glovebox/guest/kernel"
	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/filetree"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
)

// volumeCall fills a volume of a guest with a kernel of its own or, once that is set up, sends what it holds.
func (g *guest) volumeCall(call *guestv1.VolumeCall, stream io.ReadWriter) (err error) {
	done := &guestv1.Reply{Done: true}
	switch rules := g.rules.Load(); {
	case rules == nil:
		err = kernel.FillVolume(int(call.Index), files.Upload(stream))
	case rules.kernel == nil:
		return refuse("the host reads this sandbox's volumes by itself")
	default:
		var used int64
		w := files.Download(stream)
		if used, err = rules.kernel.PackVolume(call.Name, w); err == nil {
			err = w.Flush()
		}
		done.Files = []*guestv1.FileInfo{{Size: uint64(used)}}
	}
	for _, limit := range filetree.Limits {
		if errors.Is(err, limit) {
			return files.Errorf(guestv1.Code_CODE_OUT_OF_RANGE, "%v", limit)
		}
	}
	if errors.Is(err, unix.ENOSPC) {
		return files.Errorf(guestv1.Code_CODE_RESOURCE_EXHAUSTED, "%v", err)
	} else if err != nil {
		return refuse("%v", err)
	}
	return channel.Send(stream, done)
}
