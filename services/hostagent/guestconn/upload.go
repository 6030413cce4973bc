package guestconn

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
)

// Upload makes a file call that content follows. The guest is told that the
// upload is whole only if content ends with io.EOF.
func (c *Conn) Upload(ctx context.Context, file *guestv1.FileCall, content io.Reader) (*guestv1.Reply, error) {
	return c.Send(ctx, &guestv1.Request{File: file}, content)
}

// Send is [Conn.Upload] for any call that content follows.
func (c *Conn) Send(ctx context.Context, request *guestv1.Request, content io.Reader) (*guestv1.Reply, error) {
	call, err := c.Call(ctx, request)
	if err != nil {
		return nil, err
	}
	defer call.Close()
	// The guest may refuse at any point and read no further, so its answer must interrupt the writing.
	var reply *guestv1.Reply
	answered := make(chan error, 1)
	go func() {
		var err error
		reply, err = call.Next()
		_ = call.stream.SetWriteDeadline(time.Unix(1, 0))
		answered <- err
	}()
	buffer := make([]byte, channel.ChunkSize)
	for done := false; !done; {
		n, err := content.Read(buffer)
		if done = errors.Is(err, io.EOF); err != nil && !done {
			_ = call.stream.Reset()
			<-answered
			return nil, err
		}
		if channel.Send(call.stream, &guestv1.Chunk{Data: buffer[:n], Done: done}) != nil {
			break
		}
	}
	err = <-answered
	return reply, err
}
