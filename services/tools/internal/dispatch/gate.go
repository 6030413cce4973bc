package dispatch

import (
	"cmp"
	"context"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
)

const (
	// DefaultWait is well within the minute after which MCP's clients give up.
	DefaultWait = 20 * time.Second
	// MaxWait is as long as an approval lives.
	MaxWait = 15 * time.Minute
	// beat is how often a call that waits or runs is looked at, and its caller told.
	beat = 4 * time.Second
	// beginFor is how long a call waits for an API that is restarting.
	beginFor = 10 * time.Second
)

// The verdicts of BeginCall that are no refusals.
const (
	goAhead = "go"
	pending = "pending"
	running = "running"
	replay  = "replay"
)

var refusals = map[string]call.Code{"limit": call.Limit, "conflict": call.InvalidArguments, "unknown": call.OutcomeUnknown}

// ask returns the gate's last word. The API has ended any call that this does not let go ahead; after an error it may not have.
func (p *passage) ask(ctx context.Context) (*v1.BeginCallResponse, error) {
	arguments, err := encode(p.Arguments)
	if err != nil {
		return nil, err
	}
	begin := &v1.BeginCallRequest{
		Id: p.ID, Task: cmp.Or(p.plan.TaskID, p.request.Task), Risks: p.plan.Risks, IdempotencyKey: p.idempotencyKey,
		Request: p.plan.Request, Policy: p.plan.Policy,
		Call: &v1.ToolCall{
			Pack: p.Pack.Name, Version: p.Pack.Version, Digest: p.Pack.Digest, Arguments: string(arguments),
			Effect: p.plan.Effect, Scopes: p.plan.Scopes, Isolation: p.Pack.Terms.GetIsolation(),
		},
	}
	// The first asking does not wait, so that the caller hears of an approval at once.
	for until := time.Now().Add(min(p.request.Wait, MaxWait)); ; {
		var verdict *v1.BeginCallResponse
		if err := insist(ctx, beginFor, func(ctx context.Context) (err error) {
			verdict, err = p.Caller.API.Calls.BeginCall(ctx, begin)
			return err
		}); err != nil {
			return nil, err
		}
		p.TaskID, p.ApprovalID = verdict.TaskId, verdict.ApprovalId
		if verdict.Verdict != pending && verdict.Verdict != running {
			return verdict, nil
		}
		left := time.Until(until)
		if left <= 0 {
			return nil, call.Errorf(call.ApprovalPending, "%s", verdict.Reason)
		}
		if err := p.stillWanted(ctx); err != nil {
			return nil, err
		}
		p.Progress(call.Progress{Message: verdict.Reason})
		begin.Wait = durationpb.New(min(left, beat))
	}
}

// stillWanted fails once the caller has gone, or the pack's approval is no longer the one that the call was planned under.
func (p *passage) stillWanted(ctx context.Context) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	now, err := p.Registry.Find(ctx, p.Caller, p.Pack.Name)
	switch {
	case err != nil && call.Explain(err).Code == call.NotFound:
		return call.Errorf(call.Denied, "an admin revoked %s while the call waited, so nothing was done", p.Pack.Name)
	case err != nil:
		return err
	case now.Digest != p.Pack.Digest || !proto.Equal(now.Terms, p.Pack.Terms):
		return call.Errorf(call.Unavailable, "an admin changed %s while the call waited, so nothing was done; list the tools again", p.Pack.Name)
	}
	return nil
}

// answerTo is the result of a call that the gate has answered in its place.
func answerTo(verdict *v1.BeginCallResponse) *toolsv1.CallResult {
	result := new(toolsv1.CallResult)
	switch {
	case verdict.Verdict != replay && verdict.Verdict != "gone":
		return failed(call.Errorf(cmp.Or(refusals[verdict.Verdict], call.Denied), "%s", verdict.Reason))
	case verdict.Verdict == replay && !verdict.Cleared:
		result = failed(call.Errorf(call.Withheld, "this call was made before, and was not made again; %s", notCleared(verdict.Labels)))
	case len(verdict.Result) == 0 || proto.Unmarshal(verdict.Result, result) != nil:
		result = failed(call.Errorf(call.Failed, "this call was made before, and was not made again; its result is no longer kept"))
	}
	result.Replayed = true
	return result
}

func notCleared(labels []string) string {
	return "its task carries " + strings.Join(labels, ", ") + ", which this key is not cleared for"
}
