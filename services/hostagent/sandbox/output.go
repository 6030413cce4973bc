package sandbox

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"sync/atomic"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/guestconn"
)

// An honest guest stays well within these, so passing one ends the sandbox.
const (
	maxKeptStream  = 10 << 20
	maxKeptSandbox = 128 << 20
)

// keptOutput is the host's copy of what the guest held of a run when it ended.
type keptOutput struct {
	first [2]uint64
	data  [2][]byte
	size  int64
}

func streamIndex(stderr bool) int {
	if stderr {
		return 1
	}
	return 0
}

func (k *keptOutput) end(index int) uint64 { return k.first[index] + uint64(len(k.data[index])) }

// add takes pieces that continue their streams, and counts them in held.
func (k *keptOutput) add(pieces []*guestv1.Output, held *atomic.Int64) error {
	for _, piece := range pieces {
		index := streamIndex(piece.Stderr)
		if len(k.data[index]) == 0 && piece.Offset < 1<<62 {
			k.first[index] = piece.Offset
		}
		k.size += int64(len(piece.Data))
		if held.Add(int64(len(piece.Data))) > maxKeptSandbox || piece.Offset != k.end(index) || len(k.data[index])+len(piece.Data) > maxKeptStream {
			return errors.New("the guest sent output that is out of order or over the limit")
		}
		k.data[index] = append(k.data[index], piece.Data...)
	}
	return nil
}

// sum returns in hex what the guest claims a stream's SHA-256 to be, or nothing if the host's copy belies it.
func (k *keptOutput) sum(index int, size uint64, claimed []byte) string {
	if len(claimed) != sha256.Size || size < k.end(index) {
		return ""
	}
	if uint64(len(k.data[index])) == size {
		if own := sha256.Sum256(k.data[index]); !bytes.Equal(own[:], claimed) {
			return ""
		}
	}
	return hex.EncodeToString(claimed)
}

// Await sends, once the run has ended, the output that is kept and then the result.
func (r *Run) Await(ctx context.Context, send func(*hostv1.RunFrame) error) error {
	return r.sendRest(ctx, [2]*uint64{}, r.sandbox.paced(ctx, send))
}

// Attach sends output as it is written, and then the result. A nil offset means the earliest byte that is kept.
func (r *Run) Attach(ctx context.Context, at [2]*uint64, send func(*hostv1.RunFrame) error) error {
	send = r.sandbox.paced(ctx, send)
	if isClosed(r.ended) {
		return r.sendRest(ctx, at, send)
	}
	var sendErr error
	attach := func(guest *guestconn.Conn) error {
		request := &guestv1.Request{Attach: &guestv1.Attach{RunId: r.ID, StdoutOffset: at[0], StderrOffset: at[1]}}
		return guest.Each(ctx, request, func(reply *guestv1.Reply) error {
			frame := &hostv1.RunFrame{}
			for _, piece := range reply.Output {
				index := streamIndex(piece.Stderr)
				if at[index] != nil && piece.Offset != *at[index] {
					r.sandbox.end(endLost)
					return errors.New("the guest sent output that is out of order")
				}
				at[index] = new(piece.Offset + uint64(len(piece.Data)))
				frame.Output = append(frame.Output, &gloveboxv1.Output{Stderr: piece.Stderr, Offset: piece.Offset, Data: piece.Data})
			}
			if len(frame.Output) > 0 {
				sendErr = send(frame)
			}
			return sendErr
		})
	}
	err := r.onceKnown(ctx, func() error { return r.sandbox.overLinks(ctx, attach) })
	if sendErr != nil || connect.CodeOf(err) == connect.CodeOutOfRange {
		return err
	}
	// However else the guest's stream ended, the host's own copy has the rest.
	return r.sendRest(ctx, at, send)
}

func (r *Run) sendRest(ctx context.Context, at [2]*uint64, send func(*hostv1.RunFrame) error) error {
	if err := r.wait(ctx); err != nil {
		return err
	} else if r.sandbox.left.Load() {
		return notFound("run", r.ID)
	}
	frame, size := &hostv1.RunFrame{}, 0
	for index, data := range r.output.data {
		offset := r.output.first[index]
		if at[index] != nil && len(data) > 0 {
			if *at[index] < offset || *at[index] > r.output.end(index) {
				return connect.NewError(connect.CodeOutOfRange,
					fmt.Errorf("output at offset %d is not kept; bytes %d to %d are", *at[index], offset, r.output.end(index)))
			}
			data, offset = data[*at[index]-offset:], *at[index]
		}
		for len(data) > 0 {
			if size >= channel.ChunkSize {
				if err := send(frame); err != nil {
					return err
				}
				frame, size = &hostv1.RunFrame{}, 0
			}
			n := min(len(data), channel.ChunkSize)
			frame.Output = append(frame.Output, &gloveboxv1.Output{Stderr: index == 1, Offset: offset, Data: data[:n]})
			data, offset, size = data[n:], offset+uint64(n), size+n
		}
	}
	frame.Result = r.result
	return send(frame)
}
