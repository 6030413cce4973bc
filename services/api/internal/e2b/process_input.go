package e2b

import (
	"context"
	"slices"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/e2bv1"
	"github.com/glovebox-dev/glovebox/internal/phrase"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// inputBytes is the most that WriteRunInput takes.
const inputBytes = 1 << 20

func (p processes) sendInput(ctx context.Context, c caller, req *e2bv1.Feed) (*e2bv1.Nothing, error) {
	return p.control(ctx, c.sandboxID, req.Process, func(id string) error { return p.write(ctx, id, req.Input) })
}

func (p processes) closeInput(ctx context.Context, c caller, req *e2bv1.Chosen) (*e2bv1.Nothing, error) {
	return p.control(ctx, c.sandboxID, req.Process, func(id string) error {
		_, err := p.api.Runs.WriteRunInput(ctx, &v1.WriteRunInputRequest{Id: id, Close: true})
		if isClosedInput(err) {
			return nil
		}
		return err
	})
}

func (p processes) streamInput(ctx context.Context, sandboxID string, stream *connect.ClientStream[e2bv1.FeedStep]) (err error) {
	var to process
	for err == nil && stream.Receive() {
		switch step := stream.Msg(); {
		case step.GetStart() != nil:
			to, err = p.find(ctx, sandboxID, step.GetStart().Process)
		case step.GetData() == nil:
		case to.Run == nil:
			err = fault.Invalid("start", "must come before any data, to name the process")
		default:
			err = to.unlessEnded(p.write(ctx, to.Id, step.GetData().Input))
		}
	}
	if err != nil {
		return err
	}
	return stream.Err()
}

// write takes either name for the input, since a run has only one.
func (p processes) write(ctx context.Context, runID string, input *e2bv1.Typed) error {
	data := input.GetStdin()
	if data == nil {
		data = input.GetPty()
	}
	for piece := range slices.Chunk(data, inputBytes) {
		_, err := p.api.Runs.WriteRunInput(ctx, &v1.WriteRunInputRequest{Id: runID, Data: piece})
		if isClosedInput(err) {
			return fault.Precondition("the process takes no input; start it with the option `stdin`")
		} else if err != nil {
			return err
		}
	}
	return nil
}

func isClosedInput(err error) bool {
	return says(err, connect.CodeFailedPrecondition, phrase.InputClosed)
}
