// Package cells runs cells in a sandbox's kernels. It stores nothing: each cell, and each call about a
// kernel, is a run of the guest program, whose output it reads as [cellwire] says and does not trust.
package cells

import (
	"cmp"
	"context"
	"strings"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/glovebox-dev/glovebox/internal/cellwire"
	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/compute"
	"github.com/glovebox-dev/glovebox/services/api/internal/idempotency"
)

// maxCodeBytes leaves the rest of a command's 1 MiB for what else it holds.
const maxCodeBytes = 1_000_000

// recordPatience is how long the record of a run that has ended may take.
var recordPatience = durationpb.New(time.Second)

// Service is the interpreter.
type Service struct{ Compute *compute.Service }

// Cell is a cell with its run, as the caller may see that.
type Cell struct {
	*v1.Cell
	Run compute.Run
}

// Sink receives a cell's stream. A method that blocks slows the cell.
type Sink interface {
	Started(cell Cell, offset uint64) error
	Event(*v1.CellEvent) error
	Finished(cell Cell, offset uint64) error
}

// Run runs a cell and returns it with what is kept of its output.
func (s *Service) Run(ctx context.Context, p *auth.Principal, req *v1.RunCellRequest, claim idempotency.Claim) (Cell, error) {
	command, err := runOf(req)
	if err != nil {
		return Cell{}, err
	}
	run, err := s.Compute.CreateRun(ctx, p, command, claim)
	if err != nil {
		return Cell{}, err
	}
	cell, err := conclude(run, kept(run, 1).Data)
	if err != nil || run.Output == nil {
		return cell, err
	}
	var stdout, stderr strings.Builder
	printed := kept(run, 0)
	events := decoder{offset: printed.Offset, midLine: printed.Offset > 0, to: func(event *v1.CellEvent) error {
		stdout.WriteString(event.GetStdout())
		stderr.WriteString(event.GetStderr())
		if result := event.GetResult(); result != nil {
			cell.Results = append(cell.Results, result)
		}
		return nil
	}}
	err = events.write(printed.Data)
	cell.Stdout, cell.Stderr, cell.Truncated = stdout.String(), stderr.String(), uint64(len(printed.Data)) < uint64(run.StdoutSize)
	return cell, err
}

// kept returns what a finished run has of one stream.
func kept(run compute.Run, stream int) compute.Kept {
	if run.Output == nil {
		return compute.Kept{}
	}
	return run.Output[stream]
}

// Stream runs a cell and sends all that becomes of it.
func (s *Service) Stream(ctx context.Context, p *auth.Principal, req *v1.RunCellRequest, claim idempotency.Claim, to Sink) error {
	command, err := runOf(req)
	if err != nil {
		return err
	}
	// A cell that nobody reads must not hold its kernel for ever.
	command.Detachable = true
	return s.Compute.StreamRun(ctx, p, command, claim, newRelay(to, 0))
}

// Attach sends a cell's events after the offset in req, then its end.
func (s *Service) Attach(ctx context.Context, p *auth.Principal, req *v1.AttachCellRequest, to Sink) error {
	err := s.Compute.AttachRun(ctx, p, &v1.AttachRunRequest{Id: req.Id, StdoutOffset: &req.Offset, StderrOffset: new(uint64)}, newRelay(to, req.Offset))
	return asCell(err, req.Id)
}

// Interrupt interrupts a cell, unless it has finished.
func (s *Service) Interrupt(ctx context.Context, p *auth.Principal, id string) error {
	run, err := s.Compute.GetRun(ctx, p, &v1.GetRunRequest{Id: id})
	if err != nil {
		return asCell(err, id)
	} else if !isCell(run) {
		return fault.NotFound("cell", id)
	}
	_, err = s.Compute.ControlRun(ctx, p, &hostv1.ControlRunRequest{RunId: id, Action: &hostv1.ControlRunRequest_Signal{Signal: "INT"}})
	if connect.CodeOf(err) != connect.CodeFailedPrecondition {
		return err
	}
	// Either it has just ended, and its record follows, or its sandbox is paused.
	if run, _ = s.Compute.GetRun(ctx, p, &v1.GetRunRequest{Id: id, Wait: recordPatience}); run.FinishedAt != nil {
		return nil
	}
	return err
}

// asCell words a run that is missing as the cell that was asked for.
func asCell(err error, id string) error {
	if err != nil && err.Error() == fault.NotFound("run", id).Error() {
		return fault.NotFound("cell", id)
	}
	return err
}

func isCell(run compute.Run) bool {
	return len(run.Command) > 2 && run.Command[0] == channel.GuestPath && run.Command[1] == cellwire.Cell
}

// runOf returns the run that a cell is.
func runOf(req *v1.RunCellRequest) (*v1.CreateRunRequest, error) {
	switch {
	case req.KernelId != "" && req.Language != "":
		return nil, fault.Invalid("language", "cannot go with kernel_id, since a kernel has its own")
	case len(req.Code) > maxCodeBytes:
		return nil, fault.Invalid("code", "is %d bytes, and the limit is %d; write large data to a file", len(req.Code), maxCodeBytes)
	case strings.ContainsRune(req.Code, 0):
		return nil, fault.Invalid("code", "must not hold a NUL byte")
	}
	kernelID := cmp.Or(req.KernelId, req.Language, cellwire.Python)
	run := call(req.SandboxId, append([]string{cellwire.Cell, kernelID}, cellwire.Pieces(req.Code)...)...)
	run.Env, run.Timeout = req.Env, req.Timeout
	return run, checkKernelID(kernelID)
}

func call(sandboxID string, args ...string) *v1.CreateRunRequest {
	return &v1.CreateRunRequest{SandboxId: sandboxID, Command: append([]string{channel.GuestPath}, args...)}
}
