package dispatch

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/pace"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
)

const (
	// stageTimeout bounds the staging of one call's result.
	stageTimeout = 30 * time.Second
	// unknown is the effect of an act that may have happened.
	unknown call.Effect = "unknown"
)

// perform does a call that may go ahead, and ends it.
func (p *passage) perform(ctx context.Context, verdict *v1.BeginCallResponse) *toolsv1.CallResult {
	risky := p.ApprovalID != "" || len(p.plan.Risks) > 0
	if risky {
		ctx = p.trace.Onto(p.work.context())
	}
	ctx, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	keeping := time.AfterFunc(beat, func() { interrupt(p.keep(ctx)) })
	defer keeping.Stop()

	made, err := p.do(ctx)
	staging, cancel := context.WithTimeout(ctx, stageTimeout)
	defer cancel()
	var result *toolsv1.CallResult
	end := &v1.EndCallRequest{Effect: string(call.Done)}
	if err == nil {
		result, end.Status = p.shape(staging, made), made.Status
	} else {
		failure := *explain(ctx, err)
		if failure.Effect == "" && risky {
			failure.Code, failure.Message = call.OutcomeUnknown, "the call was begun, and may have happened: "+failure.Message
		}
		result, end.Status, end.Effect = failed(&failure), failure.Status, string(cmp.Or(failure.Effect, unknown))
	}
	end.Outcome, end.ResultSha256 = cmp.Or(result.GetError().GetCode(), "ok"), digestOf(result)
	if risky && end.Effect == string(call.Done) {
		end.Result = p.forRepeats(staging, result)
	}

	// The API itself withholds what a sandbox made. What the tool layer fetched, it must withhold.
	fetched := p.Pack.HTTP != nil && (end.Status != 0 || end.Effect != string(call.None))
	if fetched && !verdict.Cleared {
		result, fetched = p.withhold(staging, result, verdict.Labels), false
		end.Outcome = result.Error.Code
	}
	if !risky && !fetched {
		p.endLater(end)
	} else if ended := p.endNow(end); fetched && ended == nil {
		result = unjudged(result)
	} else if fetched && !ended.Cleared {
		result = p.withhold(staging, result, ended.Labels)
	}
	return result
}

func (p *passage) do(ctx context.Context) (made *call.Result, err error) {
	ctx, cancel := context.WithTimeout(ctx, p.Pack.Timeout)
	defer cancel()
	defer p.survive(&err)
	return p.plan.Do(ctx)
}

// keep holds a call's lease until ctx ends, or returns why the API wants the call stopped.
func (p *passage) keep(ctx context.Context) error {
	for began := time.Now().Add(-beat); ; {
		asking, cancel := context.WithTimeout(ctx, beat)
		_, err := p.Caller.API.Calls.KeepCall(asking, &v1.KeepCallRequest{Id: p.ID})
		cancel()
		if connect.IsWireError(err) && !mayPass(err) {
			return call.Errorf(call.Denied, "the call was stopped: %s", call.Explain(err).Message)
		}
		if ctx.Err() == nil {
			p.Progress(call.Progress{Message: "running for " + time.Since(began).Round(time.Second).String()})
		}
		if pace.Pause(ctx, beat) != nil {
			return nil
		}
	}
}

// digestOf is of the output as its caller got it, so that whoever kept one can find it in the audit log.
func digestOf(result *toolsv1.CallResult) string {
	if result.Error != nil {
		return ""
	}
	sum := sha256.Sum256([]byte(result.OutputJson))
	return hex.EncodeToString(sum[:])
}
