package egress

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/gen/gatev1"
	"github.com/glovebox-dev/glovebox/internal/grant"
	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/internal/policy/stake"
	"github.com/glovebox-dev/glovebox/services/egress/journal"
)

const (
	// gateTimeout lets the API wait out a silent gate, and say so.
	gateTimeout = 15 * time.Second
	// apiRetries covers a call that a restart of the API cut short.
	apiRetries = 3
)

func (b *sandbox) subject() *gatev1.Subject {
	return &gatev1.Subject{Tenant: b.tenant.name, SandboxId: b.id, HostId: b.service.HostID}
}

// callGate makes a call that may be repeated, and may take so much longer than others. Without an answer it refuses.
func callGate[Req, Res any](ctx context.Context, longer time.Duration, method func(context.Context, *Req) (*Res, error), req *Req) (*Res, *refusal) {
	ctx, cancel := context.WithTimeout(ctx, gateTimeout+longer)
	defer cancel()
	for try := 0; ; try++ {
		res, err := method(ctx, req)
		if err == nil {
			return res, nil
		} else if connect.IsWireError(err) || try == apiRetries || pace.Pause(ctx, 100*time.Millisecond<<try) != nil {
			return nil, failed(http.StatusServiceUnavailable, "this attempt was not sent, because the gate could not be asked: %s", explainCall(err))
		}
	}
}

func (s *service) listKeys(ctx context.Context, req *gatev1.ListKeysRequest) (*gatev1.ListKeysResponse, error) {
	keys, refusal := callGate(ctx, 0, s.Gate.ListKeys, req)
	if refusal != nil {
		return nil, errors.New("the gate does not answer")
	}
	return keys, nil
}

func refusedByGate(no *gatev1.Refusal, approvalID string) *refusal {
	r := denied(no.Reason, "")
	switch r.approvalID = approvalID; no.Cause {
	case gatev1.Cause_CAUSE_LIMIT:
		r.status = http.StatusTooManyRequests
	case gatev1.Cause_CAUSE_CONFLICT, gatev1.Cause_CAUSE_REPLY_GONE:
		r.status = http.StatusConflict
	case gatev1.Cause_CAUSE_UNKNOWN_OUTCOME:
		r.status, r.kind = http.StatusBadGateway, kindUnknown
	default:
	}
	return r
}

func unknownOutcome(approvalID, why string) *refusal {
	return refusedByGate(&gatev1.Refusal{Cause: gatev1.Cause_CAUSE_UNKNOWN_OUTCOME, Reason: "the outcome of this write is unknown, and it is not sent again: " + why}, approvalID)
}

func hungUp(approvalID string) *refusal {
	r := failed(http.StatusRequestTimeout, "the program hung up while its request was at the gate, so this attempt was not sent; a retry takes it up again")
	r.approvalID = approvalID
	return r
}

// pass is the gate's leave for one act: a grant that has been spent, or the reply that an earlier one got.
type pass struct {
	approvalID, attempt string
	header              []*gatev1.Field
	replay              *gatev1.Reply
}

// ask takes an intent through the gate, for as long as the program waits.
func (b *sandbox) ask(ctx context.Context, under *permit, intent *gatev1.Intent) (pass, *refusal) {
	question := &gatev1.AskRequest{Subject: b.subject(), Intent: intent, Process: b.service.process}
	question.Subject.PolicyDigest = under.policyDigest[:]
	for {
		p, waiting, refusal := b.askOnce(ctx, question)
		if waiting != nil {
			refusal = b.await(ctx, p.approvalID, waiting.Pending)
			if refusal != nil && !waiting.Pending {
				refusal = unknownOutcome(p.approvalID, "an earlier attempt is being sent; "+refusal.reason)
			}
		}
		if refusal != nil || p.attempt != "" || p.replay != nil {
			return p, refusal
		}
	}
}

// askOnce returns none of its results if another request was first to spend the grant.
func (b *sandbox) askOnce(ctx context.Context, question *gatev1.AskRequest) (p pass, _ *gatev1.Wait, _ *refusal) {
	intent := question.Intent
	select {
	case b.gateCalls <- struct{}{}:
		defer func() { <-b.gateCalls }()
	case <-ctx.Done():
		return p, nil, hungUp("")
	}
	if refusal := b.task.spent.Load().refuses(intent.GetRequest().GetWriteKey()); refusal != nil {
		return p, nil, refusal
	}
	answer, refusal := b.put(question)
	if no := answer.GetRefusal(); no.GetWritten() != nil {
		b.task.spent.Store(newSpentWrites(no))
	}
	switch p.approvalID = answer.GetApprovalId(); {
	case refusal != nil:
		return p, nil, refusal
	case answer.GetRefusal() != nil:
		return p, nil, refusedByGate(answer.GetRefusal(), p.approvalID)
	case answer.GetGranted() == nil && answer.GetWait() == nil && answer.GetReplay() == nil:
		return p, nil, failed(http.StatusServiceUnavailable, "this attempt was not sent, because the gate's answer was not understood")
	case answer.GetGranted() == nil:
		p.replay = answer.GetReplay()
		return p, answer.GetWait(), nil
	}
	// The grant is spent even if the program has gone, and then given back, so that every grant counts against its key.
	p.header = answer.GetGranted().Header
	p.attempt, refusal = b.spend(p.approvalID, answer.GetGranted().Grant, intent.Digest)
	return p, nil, refusal
}

// put sends a large body only if the gate asks for it. The program's hanging up does not cut it short, so an approval is opened all the same.
func (b *sandbox) put(question *gatev1.AskRequest) (*gatev1.Answer, *refusal) {
	s, request := b.service, question.Intent.GetRequest()
	body := request.GetBody()
	if len(body) <= grant.InlineBytes {
		return callGate(b.traced(s.life), 0, s.Gate.Ask, question)
	}
	request.Body = nil
	answer, refusal := callGate(b.traced(s.life), 0, s.Gate.Ask, question)
	if request.Body = body; !answer.GetNeedsBody() {
		return answer, refusal
	}
	b.tenant.largeAsk <- struct{}{}
	defer func() { <-b.tenant.largeAsk }()
	return callGate(b.traced(s.life), grant.TransferTime(len(body)), s.Gate.Ask, question)
}

// spend verifies a grant and uses it up. It returns the use's name, or nothing if the grant has been spent.
func (b *sandbox) spend(approvalID string, signed *gatev1.SignedGrant, digest []byte) (attempt string, _ *refusal) {
	s := b.service
	_, no, err := s.verifier.Verify(s.life, signed, grant.Act{Tenant: b.tenant.name, TaskID: b.task.id, Digest: digest})
	if err != nil {
		return "", failed(http.StatusServiceUnavailable, "this attempt was not sent, because its grant could not be checked: %v", err)
	} else if no != nil {
		return "", refusedByGate(no, approvalID)
	}
	attempt = rand.Text()
	answer, refusal := callGate(b.traced(s.life), 0, s.Gate.Spend, &gatev1.SpendRequest{Subject: b.subject(), Grant: signed, Digest: digest, Attempt: attempt, Process: s.process})
	switch no := answer.GetRefusal(); {
	case refusal != nil:
		go b.settle(&gatev1.SettleRequest{ApprovalId: approvalID, Attempt: attempt, Outcome: gatev1.Outcome_OUTCOME_NOT_SENT})
		return "", refusal
	case no.GetCause() == gatev1.Cause_CAUSE_SPENT:
		return "", nil
	case no != nil:
		return "", refusedByGate(no, answer.ApprovalId)
	}
	return attempt, nil
}

// passGate serves a request that has a stake, and was let this far as f.
func (e *exchange) passGate(w http.ResponseWriter, r *http.Request, f *flow) *refusal {
	box := e.conn.box
	body := &heldBody{box: box}
	defer body.release()
	if refusal := body.hold(w, r); refusal != nil {
		return refusal
	}
	e.held = body
	if !slices.Contains(e.verdict.stake.Risks, riskPII) && e.asked.Override == "" && !e.asked.Upgrade && e.message.IsEmptyPush(e.verdict.slot, body.bytes) {
		return e.forward(w, r)
	}
	e.message.Release() // The body is counted as held now, and may be for minutes.
	intent := e.intent(r, body.bytes)
	p := pass{replay: box.task.replies.find(intent)}
	if p.replay == nil {
		var refusal *refusal
		if p, refusal = box.ask(r.Context(), e.permit, intent); refusal != nil {
			return refusal
		} else if p.replay == nil {
			box.end(f)
			return e.send(w, r, intent, p)
		}
		box.task.replies.keep(intent, p.replay)
	}
	box.audit(e.verdict.attempt, journal.Decision{Reason: journal.Replayed})
	replay(w, p.replay)
	return nil
}

// passGate lets a connection that cannot be inspected go on, if its sandbox's grant covers it.
func (c *connection) passGate(p *permit, s stake.Stake) *refusal {
	leave, refusal := c.box.ask(c.life, p, &gatev1.Intent{
		Digest: grant.Digest(fmt.Append(nil, c.to.Host, " ", c.to.Port)), Risks: s.Risks, Reason: s.Reason,
		Act: &gatev1.Intent_Connection{Connection: &gatev1.Connection{Host: c.to.Host, Port: uint32(c.to.Port)}},
	})
	if refusal != nil {
		return refusal
	}
	c.approvalID = leave.approvalID
	return c.box.labelFor(s)
}

// labelFor has the task labelled before it can get a byte at risk pii.
func (b *sandbox) labelFor(s stake.Stake) *refusal {
	if !slices.Contains(s.Risks, riskPII) || b.labelled.Load() {
		return nil
	}
	ctx, cancel := context.WithTimeout(b.service.life, 2*gateTimeout)
	defer cancel()
	if _, err := b.service.Permits.LabelTask(ctx, &egressv1.LabelTaskRequest{HostId: b.service.HostID, SandboxId: b.id}); err != nil {
		return failed(http.StatusServiceUnavailable, "this attempt was not sent, because the task could not be labelled pii: %s", explainCall(err))
	}
	b.labelled.Store(true)
	return nil
}
