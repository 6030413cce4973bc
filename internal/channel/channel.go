// Package channel is the one connection between a host agent and a guest:
// many flow-controlled streams, each carrying length-prefixed messages.
//
// Neither side buffers more than a stream's window, and no message may pass
// the size that its reader names, so an untrusted peer cannot grow the other.
package channel

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/libp2p/go-yamux/v5"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

const (
	// ListenerFD is the descriptor on which a guest finds the socket that the host dials.
	ListenerFD = 3
	// VsockPort is where the guest of a machine with a vsock device waits for the host.
	VsockPort = 1024
	// ChunkSize is the most file or output data that one message carries.
	ChunkSize = 128 << 10
	// MaxRequest bounds a message to the guest.
	MaxRequest = 4 << 20
	// MaxReply bounds a message from the guest.
	MaxReply = 1 << 20
	// maxFields bounds a message's fields, since one of two bytes can take a hundred once decoded.
	maxFields = 4096
	// MaxRuns is how many unreleased runs a sandbox may have.
	MaxRuns = 128

	// UserID is the uid and gid of `user` inside a sandbox.
	UserID = 1000
	// GuestID is the uid and gid of the guest.
	GuestID = 65533
	// KitPath is the read-only folder of what Glovebox adds to a sandbox.
	KitPath = "/.glovebox"
	// GuestPath is where a sandbox sees the guest program.
	GuestPath = KitPath + "/guest"
)

func config(incoming uint32) *yamux.Config {
	c := yamux.DefaultConfig()
	c.EnableKeepAlive = false
	c.MeasureRTTInterval = 24 * time.Hour // An idle sandbox should never wake.
	c.ConnectionWriteTimeout = time.Minute
	c.MaxStreamWindowSize = c.InitialStreamWindowSize
	c.MaxMessageSize = ChunkSize + 1024
	c.MaxIncomingStreams = incoming
	c.LogOutput = io.Discard
	return c
}

// Host starts the host's end of a channel, on which the guest may have so many streams of its own open.
func Host(conn net.Conn, streams uint32) (*yamux.Session, error) {
	return yamux.Client(conn, config(streams), nil)
}

// Guest starts the guest's end of a channel.
func Guest(conn net.Conn) (*yamux.Session, error) { return yamux.Server(conn, config(1024), nil) }

// Message is one of the guest protocol's, with the codec that is generated for it.
type Message interface {
	proto.Message
	Reset()
	SizeVT() int
	MarshalToSizedBufferVT([]byte) (int, error)
	UnmarshalVT([]byte) error
}

// Send writes one message with a single write.
func Send(w io.Writer, message Message) error {
	frame := make([]byte, 4+message.SizeVT())
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-4))
	_, err := message.MarshalToSizedBufferVT(frame[4:])
	if err == nil {
		_, err = w.Write(frame)
	}
	return err
}

func readFrame(r io.Reader, limit int) ([]byte, error) {
	var header [4]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(header[:])
	if uint64(size) > uint64(limit) {
		return nil, fmt.Errorf("a message of %d bytes passes the limit of %d", size, limit)
	}
	body := make([]byte, size)
	_, err := io.ReadFull(r, body)
	return body, err
}

// ReceiveFromHost reads one message in a guest. It checks less than [Receive], and needs no reflection.
func ReceiveFromHost(r io.Reader, message Message) error {
	body, err := readFrame(r, MaxRequest)
	if err != nil {
		return err
	}
	message.Reset()
	return message.UnmarshalVT(body)
}

// Receive reads one message of at most limit bytes from a peer that is not trusted.
func Receive(r io.Reader, message proto.Message, limit int) error {
	body, err := readFrame(r, limit)
	if err != nil {
		return err
	}
	for rest, fields := body, 0; len(rest) > 0; fields++ {
		_, _, n := protowire.ConsumeField(rest)
		if n < 0 {
			return protowire.ParseError(n)
		} else if fields == maxFields {
			return fmt.Errorf("a message passes the limit of %d fields", maxFields)
		}
		rest = rest[n:]
	}
	return proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(body, message)
}
