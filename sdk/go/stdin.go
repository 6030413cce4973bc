package glovebox

import (
	"context"
	"io"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// feed copies source to the command. It closes the command's input only at a
// true end of file, so that a failed read never passes for a whole input.
func (p *Process) feed(ctx context.Context, source io.Reader) error {
	write := func(request *gloveboxv1.WriteRunInputRequest) (uint64, error) {
		request.Id = p.ID()
		reply, err := repeatWith(ctx, backoff{client: p.client, throttled: true}, p.client.Runs.WriteRunInput, request)
		return reply.GetOffset(), err
	}
	var offset uint64
	var err error
	if !p.owned {
		// An empty write tells how much earlier writers gave.
		offset, err = write(&gloveboxv1.WriteRunInputRequest{})
	}
	buffer := make([]byte, chunkSize)
	for last := false; err == nil && !last; {
		n, readErr := source.Read(buffer)
		last = readErr == io.EOF // A wrapped EOF is a failure, as in io.Copy.
		if readErr != nil && !last {
			return readErr
		}
		if n > 0 || last {
			_, err = write(&gloveboxv1.WriteRunInputRequest{Data: buffer[:n], Close: last, Offset: new(offset)})
			offset += uint64(n)
		}
	}
	if hasEnded(err) {
		return nil // A command need not read all its input.
	}
	return err
}
