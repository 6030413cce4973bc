package rpc

import (
	"cmp"
	"io"

	"connectrpc.com/connect"
)

// Chunks reads what a function returns, call after call, until it fails. The failure may come with a last chunk.
func Chunks(next func() ([]byte, error)) io.Reader { return &chunks{next: next} }

// Bytes reads the data of a stream's messages.
func Bytes[Message any](stream *connect.ServerStreamForClient[Message], data func(*Message) []byte) io.Reader {
	return Chunks(func() ([]byte, error) {
		if !stream.Receive() {
			return nil, cmp.Or(stream.Err(), io.EOF)
		}
		return data(stream.Msg()), nil
	})
}

type chunks struct {
	next func() ([]byte, error)
	rest []byte
	err  error
}

func (c *chunks) Read(p []byte) (int, error) {
	for len(c.rest) == 0 {
		if c.err != nil {
			return 0, c.err
		}
		c.rest, c.err = c.next()
	}
	n := copy(p, c.rest)
	c.rest = c.rest[n:]
	return n, nil
}
