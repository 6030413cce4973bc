package compute

import (
	"context"
	"errors"
	"slices"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/internal/pace"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// pieceBytes is the most that one message holds of stored output.
const pieceBytes = 256 << 10

// Sink receives a run's stream. A method that blocks slows the command.
type Sink interface {
	Started(Run) error
	Output(*v1.Output) error
	Finished(Run) error
}

// offsets are the next byte wanted of each stream. Nil means the earliest that is kept.
type offsets [2]*uint64

// skip reports whether they leave out the start of a stream.
func (o offsets) skip() bool {
	return slices.ContainsFunc(o[:], func(next *uint64) bool { return next != nil && *next > 0 })
}

// AttachRun sends a run's output from the offsets in req, then its result.
func (s *Service) AttachRun(ctx context.Context, p *auth.Principal, req *v1.AttachRunRequest, to Sink) error {
	run, err := s.ownRun(ctx, p, req.Id)
	if err != nil {
		return err
	}
	return s.stream(ctx, Run{Run: run}, offsets{req.StdoutOffset, req.StderrOffset}, to)
}

// stream sends the caller in ctx live output from the host for as long as it has the run, and the
// rest from the database. From when the screen closes, it reads on as fast as it can and stages instead.
func (s *Service) stream(ctx context.Context, run Run, from offsets, to Sink) (err error) {
	screen, live := s.screen(auth.From(ctx), run.Tenant, run.TaskID), run.FinishedAt == nil
	if err := screen.Look(ctx); err != nil {
		return err
	}
	if err := to.Started(screen.shown(run)); err != nil {
		return err
	}
	stage := s.stager(ctx, run.Run)
	defer stage.end()
	if live {
		if screen.Closed() && from.skip() {
			from = offsets{} // A key must not pick where its staged output begins.
		}
		if run, err = s.follow(ctx, screen, run, &from, screened(ctx, screen, to, stage)); err != nil {
			return err
		}
		if err := screen.Look(ctx); err != nil {
			return err
		}
	}
	if screen.Closed() {
		if stage.begun() {
			stage.complete(&run) // If this fails, withhold stages what is kept, or says why not.
		}
		return to.Finished(s.withhold(ctx, screen, run))
	}
	if err := s.relayStored(ctx, &run, from, to); err != nil {
		return err
	}
	return to.Finished(run)
}

// screened returns a function that sends pieces which have just been received, or stages them.
func screened(ctx context.Context, screen *Screen, to Sink, stage *stager) func([]*v1.Output) error {
	return func(pieces []*v1.Output) error {
		if err := screen.Look(ctx); err != nil {
			return err
		}
		for _, piece := range pieces {
			if len(piece.Data) == 0 {
				continue // It only says where its stream goes on.
			} else if screen.Closed() {
				stage.add(piece)
			} else if err := to.Output(piece); err != nil {
				return err
			}
		}
		return nil
	}
}

// follow delivers a run's live output, over as many connections as it takes, and returns the run once it has finished.
func (s *Service) follow(ctx context.Context, screen *Screen, run Run, from *offsets, deliver func([]*v1.Output) error) (Run, error) {
	for retry := (hosts.Retry{For: s.hostPatience()}); run.FinishedAt == nil; {
		err := s.relayLive(ctx, run.Run, from, deliver)
		broken, isBroken := errors.AsType[attachError](err)
		switch {
		case err == nil:
			run, err = s.awaitEnded(ctx, run.Run)
		case !isBroken:
		case connect.CodeOf(broken.error) == connect.CodeOutOfRange:
			// The caller has no use for a gap in what it does not get, and the error would tell it sizes.
			if err = screen.Explain(ctx, broken.error); screen.Closed() && retry.Wait(ctx) {
				*from, err = offsets{}, nil
			}
		default:
			// The run was released, has not reached its host yet, or the host agent is restarting.
			run.Run, err = store.Find(ctx, s.store.GetRun, ids.Run.Valid, "run", run.Tenant, run.ID)
			if err == nil && run.FinishedAt == nil && run.HostID == "" {
				err = pace.Pause(ctx, lookForResume)
			} else if err == nil && run.FinishedAt == nil && !retry.Wait(ctx) {
				err = screen.Explain(ctx, broken.error)
			}
		}
		if err != nil {
			return Run{}, err
		}
	}
	return run, nil
}

// awaitEnded waits for the record of a run that its host says has ended.
func (s *Service) awaitEnded(ctx context.Context, run db.Run) (Run, error) {
	return s.awaitThrough(ctx, s.finalizerOf(run, nil), run, finished)
}

// attachError is a failure on the host's side of a stream, not the reader's.
type attachError struct{ error }

// relayLive passes on output from the host, moving from along, and returns nil once the run has ended.
func (s *Service) relayLive(ctx context.Context, run db.Run, from *offsets, deliver func([]*v1.Output) error) error {
	if run.HostID == "" {
		return attachError{errRunPaused}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	frames, err := s.fleet.Client(run.HostID, run.HostAddress).AttachRun(ctx, &hostv1.AttachRunRequest{
		SandboxId: run.SandboxID, RunId: run.ID, StdoutOffset: from[stdoutStream], StderrOffset: from[stderrStream],
	})
	if err != nil {
		return attachError{err}
	}
	defer frames.Close()
	for frames.Receive() {
		pieces := frames.Msg().Output
		if len(pieces) > 0 {
			if err := deliver(pieces); err != nil {
				cancel() // Close would wait for the rest of the stream.
				return err
			}
		}
		for _, piece := range pieces {
			from[streamOf(piece)] = new(piece.Offset + uint64(len(piece.Data)))
		}
		if frames.Msg().Result != nil {
			return nil
		}
	}
	return attachError{errors.Join(frames.Err(), errors.New("the stream ended before the run"))}
}

// relayStored sends what a reader has not had of a finished run's output.
func (s *Service) relayStored(ctx context.Context, run *Run, from offsets, to Sink) error {
	sizes := [2]uint64{uint64(run.StdoutSize), uint64(run.StderrSize)}
	var gap error
	for stream, size := range sizes {
		next := from[stream]
		// A reader may be past a size that is unknown: a lost run's, or that of one which was ended while its memory was saved.
		unknown := run.Ending == endingLost || size == 0 && (run.Ending == endingKilled || run.Ending == endingTimeout)
		if next == nil && size == 0 || next != nil && (*next == size || *next > size && unknown) {
			continue
		}
		if err := s.readOutput(ctx, run); err != nil {
			return err
		}
		rest, err := run.Output[stream].rest(stream, next, size)
		if gap == nil {
			gap = err
		}
		for data := range slices.Chunk(rest.Data, pieceBytes) {
			if err := to.Output(&v1.Output{Stderr: stream == stderrStream, Offset: rest.Offset, Data: data}); err != nil {
				return err
			}
			rest.Offset += uint64(len(data))
		}
	}
	return gap
}

// rest returns what is kept from next on, and an error if that is not all that a stream of size bytes has from there.
func (k Kept) rest(stream int, next *uint64, size uint64) (Kept, error) {
	name := streamNames[stream]
	switch {
	case next == nil && len(k.Data) == 0:
		return k, nil
	case next == nil:
	case *next > size:
		return Kept{}, fault.New(connect.CodeOutOfRange, "%s_offset: %d is past the end of %s, which has %d bytes", name, *next, name, size)
	case *next < k.Offset || *next >= k.end():
		return Kept{}, fault.New(connect.CodeOutOfRange, "%s_offset: byte %d of %s is no longer kept; %d bytes from %d on are",
			name, *next, name, len(k.Data), k.Offset)
	default:
		k = Kept{*next, k.Data[*next-k.Offset:]}
	}
	if k.end() < size {
		return k, fault.New(connect.CodeOutOfRange, "%s had %d bytes, and those from %d on were not kept; stream a run to get them all", name, size, k.end())
	}
	return k, nil
}
