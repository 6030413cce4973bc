package interpreter

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"sync"
)

// zmtp is the connecting end of one ZeroMQ connection (ZMTP 3.0, without security). A library would
// bring its queues, which drop or hoard messages, into the program that every sandbox starts with.
type zmtp struct {
	conn    net.Conn
	input   *bufio.Reader
	sending sync.Mutex
}

const (
	moreFlag = 1 << iota
	longFlag
	commandFlag
)

// maxMessage bounds what is read of a frame or a line from a kernel.
const maxMessage = 32 << 20

// greet opens a connection as a socket of the given type.
func greet(conn net.Conn, socketType string) (*zmtp, error) {
	z := &zmtp{conn: conn, input: bufio.NewReader(conn)}
	greeting := [64]byte{0: 0xff, 9: 0x7f, 10: 3}
	copy(greeting[12:], "NULL")
	if _, err := conn.Write(greeting[:]); err != nil {
		return nil, err
	}
	if _, err := io.ReadFull(z.input, greeting[:]); err != nil {
		return nil, err
	} else if greeting[0] != 0xff || greeting[10] < 3 {
		return nil, errors.New("it does not speak ZMTP 3")
	}
	ready := binary.BigEndian.AppendUint32([]byte("\x05READY\x0bSocket-Type"), uint32(len(socketType)))
	if _, err := conn.Write(appendFrame(nil, commandFlag, append(ready, socketType...))); err != nil {
		return nil, err
	}
	_, _, err := z.frame()
	return z, err
}

func appendFrame(to []byte, flags byte, body []byte) []byte {
	if len(body) > 0xff {
		return append(binary.BigEndian.AppendUint64(append(to, flags|longFlag), uint64(len(body))), body...)
	}
	return append(append(to, flags, byte(len(body))), body...)
}

func (z *zmtp) send(frames ...[]byte) error {
	var message []byte
	for _, body := range frames[:len(frames)-1] {
		message = appendFrame(message, moreFlag, body)
	}
	z.sending.Lock()
	defer z.sending.Unlock()
	_, err := z.conn.Write(appendFrame(message, 0, frames[len(frames)-1]))
	return err
}

// frame reads one. The body of one that is too large is nil.
func (z *zmtp) frame() (flags byte, body []byte, err error) {
	if flags, err = z.input.ReadByte(); err != nil {
		return 0, nil, err
	}
	var length [8]byte
	from := 7
	if flags&longFlag != 0 {
		from = 0
	}
	if _, err := io.ReadFull(z.input, length[from:]); err != nil {
		return 0, nil, err
	}
	size := binary.BigEndian.Uint64(length[:])
	if size > maxMessage {
		_, err = io.CopyN(io.Discard, z.input, int64(size))
		return flags, nil, err
	}
	body = make([]byte, size)
	_, err = io.ReadFull(z.input, body)
	return flags, body, err
}

// receive returns the frames of the next message.
func (z *zmtp) receive() (frames [][]byte, err error) {
	for {
		flags, body, err := z.frame()
		if err != nil {
			return nil, err
		} else if flags&commandFlag != 0 {
			continue
		}
		if frames = append(frames, body); flags&moreFlag == 0 {
			return frames, nil
		}
	}
}
