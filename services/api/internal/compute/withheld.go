package compute

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"time"

	"connectrpc.com/connect"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/artifacts"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// commitPatience is how long the uploads of a call that has ended may take to finish.
const commitPatience = 30 * time.Second

// shown returns a run as the caller may see it. Behind a closed screen it has
// no output, nor its size, and neither its denials nor its message, which can quote the sandbox, nor its pid, which that can steer.
func (c *Screen) shown(run Run) Run {
	if !c.Closed() {
		return run
	}
	run.Withheld, run.Output, run.Attempts = true, nil, nil
	run.StdoutSize, run.StderrSize, run.HasOutput, run.Pid = 0, 0, false, 0
	run.Message = "the output is withheld: " + c.reason()
	if run.LeftOut != "" {
		run.note(run.LeftOut)
	}
	return run
}

// withhold stages what is kept of a run's output, and returns the run without it, saying where it went.
// The result is due also if staging fails, and the next call for the run tries again.
func (s *Service) withhold(ctx context.Context, screen *Screen, run Run) Run {
	shown := screen.shown(run)
	if run.FinishedAt == nil {
		shown.note("it is staged when the run has finished")
		return shown
	}
	if err := s.readOutput(ctx, &run); err != nil {
		shown.note(notStaged("it", run.ID, err))
		return shown
	}
	for stream, size := range []int64{run.StdoutSize, run.StderrSize} {
		name := streamNames[stream]
		parts, err := s.stageKept(ctx, run.Run, stream, run.Output[stream])
		for _, part := range parts {
			if part.Size < size {
				shown.note("part of " + stagedAs(name, part))
			} else {
				shown.note(stagedAs(name, part))
			}
		}
		if err != nil {
			shown.note(notStaged(name, run.ID, err))
		}
	}
	return shown
}

// stageKept stages what is kept of a stream, unless a reader has staged up to its end. It returns the stream's artifacts, also with an error.
func (s *Service) stageKept(ctx context.Context, run db.Run, stream int, kept Kept) ([]db.Artifact, error) {
	parts, err := s.artifacts.StreamParts(ctx, run.Tenant, run.ID, streamNames[stream])
	end := asBigint(kept.end())
	reaches := func(a db.Artifact) bool { return a.StreamOffset < end && end <= a.StreamOffset+a.Size }
	if err != nil || len(kept.Data) == 0 || slices.ContainsFunc(parts, reaches) {
		return parts, err
	}
	if _, err := s.artifacts.Stage(ctx, streamOrigin(run, stream, kept.Offset), bytes.NewReader(kept.Data)); err != nil {
		return parts, err
	}
	return s.artifacts.StreamParts(ctx, run.Tenant, run.ID, streamNames[stream])
}

func streamOrigin(run db.Run, stream int, offset uint64) artifacts.Origin {
	return artifacts.Origin{
		Tenant: run.Tenant, TaskID: run.TaskID, OwnerKeyID: run.OwnerKeyID, SandboxID: run.SandboxID,
		RunID: run.ID, Source: artifacts.SourceStream, Path: streamNames[stream], Offset: asBigint(offset),
	}
}

func stagedAs(what string, artifact db.Artifact) string {
	return fmt.Sprintf("%s is staged as %s, which `glovebox artifact promote %[2]s` asks the gate to release", what, artifact.ID)
}

func notStaged(what, runID string, err error) string {
	reason := "the API's log says why"
	if known, ok := errors.AsType[*connect.Error](err); ok {
		reason = known.Message()
	} else {
		slog.Warn("withheld output could not be staged", "run", runID, "error", err)
	}
	return fmt.Sprintf("%s could not be staged (%s), so ask for the run again", what, reason)
}

// A stager makes an artifact of each of a run's streams that it is given bytes of.
type stager struct {
	service *Service
	ctx     context.Context
	run     db.Run
	uploads [2]*streamUpload
}

// streamUpload is one stream on its way into an artifact.
type streamUpload struct {
	pipe *io.PipeWriter
	next uint64
	done chan struct{}
}

// stager returns one that the caller must end.
func (s *Service) stager(ctx context.Context, run db.Run) *stager {
	return &stager{service: s, ctx: ctx, run: run}
}

// add takes the bytes of a piece that it has not had. An upload that has
// failed drops them, so a stream is read to its end also when there is no room to stage it.
func (g *stager) add(piece *v1.Output) {
	stream, end := streamOf(piece), piece.Offset+uint64(len(piece.Data))
	if upload := g.uploads[stream]; upload == nil || piece.Offset > upload.next {
		upload.end() // An artifact holds bytes that were adjacent.
		g.uploads[stream] = g.begin(stream, piece.Offset)
	}
	if upload := g.uploads[stream]; end > upload.next {
		_, _ = upload.pipe.Write(piece.Data[max(upload.next, piece.Offset)-piece.Offset:])
		upload.next = end
	}
}

// begin starts an upload that outlasts the call a little, since the host may no longer have what it has been given.
func (g *stager) begin(stream int, offset uint64) *streamUpload {
	content, pipe := io.Pipe()
	upload := &streamUpload{pipe: pipe, done: make(chan struct{})}
	go func() {
		defer close(upload.done)
		defer content.Close()
		ctx, cancel := context.WithCancel(context.WithoutCancel(g.ctx))
		defer cancel()
		defer context.AfterFunc(g.ctx, func() { time.AfterFunc(commitPatience, cancel) })()
		if _, err := g.service.artifacts.Stage(ctx, streamOrigin(g.run, stream, offset), content); err != nil {
			slog.Warn("a withheld stream could not be staged whole", "run", g.run.ID, "error", err)
		}
	}()
	return upload
}

func (g *stager) begun() bool { return g.uploads != [2]*streamUpload{} }

// complete adds what is stored of the finished run, if that can be read, and ends the uploads.
func (g *stager) complete(run *Run) {
	defer g.end()
	if g.service.readOutput(g.ctx, run) != nil {
		return
	}
	for stream, kept := range run.Output {
		if len(kept.Data) > 0 {
			g.add(&v1.Output{Stderr: stream == stderrStream, Offset: kept.Offset, Data: kept.Data})
		}
	}
}

// end stages what the uploads have been given, and waits for that.
func (g *stager) end() {
	for _, upload := range g.uploads {
		upload.end()
	}
}

func (u *streamUpload) end() {
	if u != nil {
		_ = u.pipe.Close()
		<-u.done
	}
}
