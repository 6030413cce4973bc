// Package dispatch takes a call from its arguments to its result.
//
// It finds the pack, checks the arguments, has a runner plan the call, asks the
// gate, does it, checks the output and records the end. Nothing is done unless
// a caller is waiting. Once a risky call may go ahead, its caller cannot end it.
package dispatch

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/internal/telemetry"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
	"github.com/glovebox-dev/glovebox/services/tools/internal/load"
)

// prepareTimeout bounds a runner's planning.
const prepareTimeout = time.Minute

// callLimits count waiting calls too, the bytes of their arguments, and those of results that are not yet read.
var callLimits = load.Limits{
	Of:      "calls",
	Key:     load.Amount{Count: 32, Bytes: 16 << 20},
	Tenant:  load.Amount{Count: 128, Bytes: 32 << 20},
	Replica: load.Amount{Count: 2048, Bytes: 256 << 20},
}

// Registry says which packs a key may call.
type Registry interface {
	Find(ctx context.Context, caller *call.Caller, packOrToolName string) (call.Approved, error)
}

// Dispatcher is safe for concurrent use, and must not be copied.
type Dispatcher struct {
	Registry Registry
	// Connector does the calls of `http` packs, and Sandboxed all others.
	Sandboxed, Connector call.Runner

	load load.Meter
	work work
}

// passage is one call on its way.
type passage struct {
	*Dispatcher
	call.Call
	request        call.Request
	idempotencyKey string
	plan           *call.Plan
	trace          telemetry.Trace
}

// Call returns when the call has ended, which for a risky one can be long after ctx has.
// Its result counts against the caller until ctx ends, so ctx must end with the reply.
func (d *Dispatcher) Call(ctx context.Context, caller *call.Caller, request call.Request) *toolsv1.CallResult {
	p := &passage{Dispatcher: d, request: request, Call: call.Call{ID: ids.Call.New(), Caller: caller, Progress: request.Progress}}
	if p.Progress == nil {
		p.Progress = func(call.Progress) {}
	}
	defer d.work.begin()()
	ctx, span := telemetry.Start(ctx, "call pack")
	defer span.End()
	span.Set("call.id", p.ID)
	p.trace = telemetry.TraceOf(ctx)
	result := p.pass(ctx)
	result.Id, result.TaskId, result.ApprovalId = p.ID, p.TaskID, p.ApprovalID
	context.AfterFunc(ctx, d.load.Hold(caller.Tenant, caller.KeyId, proto.Size(result)))
	return withStruct(result)
}

func (p *passage) pass(ctx context.Context) *toolsv1.CallResult {
	release, err := p.load.Admit(callLimits, p.Caller.Tenant, p.Caller.KeyId, len(p.request.Arguments))
	if err != nil {
		return p.refuse(ctx, call.Errorf(call.Limit, "%v", err))
	}
	defer release()
	if err := p.prepare(ctx); err != nil {
		return p.refuse(ctx, err)
	}
	verdict, err := p.ask(ctx)
	if err != nil {
		return p.refuse(ctx, err)
	} else if verdict.Verdict != goAhead {
		return answerTo(verdict)
	}
	if err := p.stillWanted(ctx); err != nil {
		return p.refuse(ctx, err)
	}
	return p.perform(ctx, verdict)
}

// prepare takes a call as far as its plan.
func (p *passage) prepare(ctx context.Context) (err error) {
	if p.Pack, err = p.Registry.Find(ctx, p.Caller, p.request.Pack); err != nil {
		return err
	}
	if err := checkTask(p.request.Task); err != nil {
		return err
	}
	if p.Arguments, p.idempotencyKey, err = readArguments(p.Pack.Pack, p.request.Arguments); err != nil {
		return err
	}
	runner := p.Sandboxed
	if p.Pack.HTTP != nil {
		runner = p.Connector
	}
	ctx, cancel := context.WithTimeout(ctx, prepareTimeout)
	defer cancel()
	defer p.survive(&err)
	p.plan, err = runner.Prepare(ctx, &p.Call)
	return err
}

// survive keeps a fault in one call from ending every other tenant's.
func (p *passage) survive(err *error) {
	if cause := recover(); cause != nil {
		slog.Error("a call panicked", "call", p.ID, "pack", p.Pack.Name, "panic", fmt.Sprint(cause), "stack", string(debug.Stack()))
		*err = call.Errorf(call.Failed, "the call failed inside Glovebox; the tool layer's log says why")
	}
}

// refuse ends a call in which nothing was done. It waits for the record, which paces a caller who makes many such calls.
func (p *passage) refuse(ctx context.Context, cause error) *toolsv1.CallResult {
	result := failed(explain(ctx, cause))
	p.endNow(&v1.EndCallRequest{Outcome: result.Error.Code, Effect: string(call.None)})
	return result
}
