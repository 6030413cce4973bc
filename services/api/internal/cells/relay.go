package cells

import (
	"errors"

	"github.com/glovebox-dev/glovebox/internal/fault"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/compute"
)

// relay turns a run's stream into a cell's.
type relay struct {
	to     Sink
	events decoder
	// end is the start of standard error.
	end []byte
}

func newRelay(to Sink, offset uint64) *relay {
	return &relay{to: to, events: decoder{offset: offset, to: to.Event}}
}

func (r *relay) Started(run compute.Run) error {
	if !isCell(run) {
		return fault.NotFound("cell", run.ID)
	}
	return r.to.Started(describe(run), r.events.offset)
}

func (r *relay) Output(piece *v1.Output) error {
	if !piece.Stderr {
		return r.events.write(piece.Data)
	}
	r.end = append(r.end, piece.Data[:min(len(piece.Data), maxEndBytes-len(r.end))]...)
	return nil
}

func (r *relay) Finished(run compute.Run) error {
	cell, err := conclude(run, r.end)
	if err != nil {
		return err
	}
	return r.to.Finished(cell, r.events.offset)
}

func (r *relay) NotStarted(*compute.Execution) error {
	return errors.New("a run in a live sandbox stopped at the gate")
}
