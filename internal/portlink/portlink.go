// Package portlink carries one TCP connection between the API and a guest,
// through a host agent that passes the bytes unread.
//
// Each direction is a row of frames: a length of four bytes, and so much data.
// An empty frame is the end of that direction. A carrier that ends before one has been cut.
package portlink

import (
	"encoding/binary"
	"errors"
	"io"
	"sync"
)

const (
	// Route is where a host agent turns an HTTP connection into a carrier, by an upgrade to Protocol.
	Route    = "/ports/"
	Protocol = "glovebox-port"

	maxFrame = 64 << 10
)

// ErrCut means that the connection broke, and data may be missing.
var ErrCut = errors.New("the connection was cut")

// Link is one end. One goroutine may read while others write.
type Link struct {
	r io.Reader
	// left is how much of the current frame is unread.
	left  uint32
	ended bool

	mu sync.Mutex
	w  io.Writer
}

// New returns the end that uses these two sides of a carrier.
func New(r io.Reader, w io.Writer) *Link { return &Link{r: r, w: w} }

// Read returns io.EOF only after the other end's [Link.CloseWrite].
func (l *Link) Read(p []byte) (int, error) {
	if l.left == 0 && !l.ended {
		var length [4]byte
		if _, err := io.ReadFull(l.r, length[:]); err != nil {
			return 0, cut(err)
		}
		l.left = binary.BigEndian.Uint32(length[:])
		l.ended = l.left == 0
	}
	if l.ended {
		return 0, io.EOF
	}
	n, err := l.r.Read(p[:min(uint64(len(p)), uint64(l.left))])
	if l.left -= uint32(n); n > 0 {
		return n, nil
	}
	return 0, cut(err)
}

func cut(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return ErrCut
	}
	return err
}

// AwaitHangUp drops what is left to read, and returns when the carrier ends.
func (l *Link) AwaitHangUp() { _, _ = io.Copy(io.Discard, l.r) }

func (l *Link) Write(p []byte) (n int, err error) {
	for n < len(p) {
		piece := p[n:min(len(p), n+maxFrame)]
		if err := l.send(piece); err != nil {
			return n, err
		}
		n += len(piece)
	}
	return n, nil
}

// CloseWrite ends this direction.
func (l *Link) CloseWrite() error { return l.send(nil) }

func (l *Link) send(data []byte) error {
	frame := binary.BigEndian.AppendUint32(make([]byte, 0, 4+len(data)), uint32(len(data)))
	l.mu.Lock()
	defer l.mu.Unlock()
	_, err := l.w.Write(append(frame, data...))
	return err
}

// Pour passes each piece of from to send, until from ends. Its buffer starts small, since most connections carry little.
func Pour(from io.Reader, send func([]byte) error) error {
	for buffer := make([]byte, 4<<10); ; {
		n, err := from.Read(buffer)
		if n > 0 {
			if err := send(buffer[:n]); err != nil {
				return err
			}
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case n == len(buffer) && n < maxFrame:
			buffer = make([]byte, maxFrame)
		}
	}
}
