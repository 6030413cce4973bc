package egress

import (
	"context"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"github.com/glovebox-dev/glovebox/internal/gen/gatev1"
	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/services/egress/credential"
)

const (
	// lateReplyPatience is how long the reply to a write is waited for once its program has hung up, for the program's retry.
	lateReplyPatience = 5 * time.Minute
	// renewEvery tells the gate, well within its patience, that a write is still under way.
	renewEvery = 10 * time.Second
	// settlePatience is how long to go on trying to tell the gate of an outcome.
	settlePatience = 10 * time.Minute
)

// send lets out a held request whose grant has been spent.
func (e *exchange) send(w http.ResponseWriter, r *http.Request, intent *gatev1.Intent, p pass) *refusal {
	e.approvalID = p.approvalID
	if !e.verdict.stake.Write {
		return e.sendApproved(w, e.asApproved(r.Context(), r, p.header))
	}
	e.write = &write{box: e.conn.box, pass: p, recorder: recorder{ResponseWriter: w}}
	ctx, finish := e.write.begin(r.Context())
	defer finish() // A reply that breaks off ends the handler with a panic.
	if r.Context().Err() != nil {
		return hungUp(p.approvalID)
	}
	refusal := e.sendApproved(&e.write.recorder, e.asApproved(ctx, r, p.header))
	switch {
	case refusal == nil:
		if e.write.reply = e.write.recorder.whole(); e.write.reply != nil && isKept(e.write.status) {
			e.conn.box.task.replies.keep(intent, e.write.reply)
		}
	case e.write.status != 0:
		refusal = failed(refusal.status, "this write was sent and answered with status %d, but its reply cannot be passed on: %s", e.write.status, refusal.reason)
		refusal.approvalID = p.approvalID
	case e.write.connected.Load():
		return unknownOutcome(p.approvalID, refusal.reason)
	}
	return refusal
}

// sendApproved judges the request once more, since it has waited and may have another header, and forwards it.
func (e *exchange) sendApproved(w http.ResponseWriter, r *http.Request) *refusal {
	c, first := e.conn, e.verdict
	e.message = credential.NewMessage(r, c.box.heldBodies)
	defer e.message.Release()
	if refusal := c.search(e.message); refusal != nil {
		return refusal
	}
	f := &flow{conn: c, judge: func(p *permit) verdict { return c.judgeRequest(p, e.asked, e.message).after(first) }}
	if e.permit, e.verdict = c.box.begin(f); e.verdict.refusal != nil {
		return e.verdict.refusal
	}
	defer c.box.end(f)
	// All of this request was written before the label. A WebSocket's frames will not be.
	f.labelling.Store(!e.asked.Upgrade)
	refusal := c.box.labelFor(first.stake)
	if f.labelling.Store(false); refusal != nil {
		return refusal
	}
	return e.forward(w, r)
}

// write follows one that the gate has marked as being sent, and tells the gate what became of it.
type write struct {
	box      *sandbox
	pass     pass
	recorder recorder
	// connected is set before the first byte can go out.
	connected atomic.Bool
	// status is the upstream's, and reply all of its reply if that can be kept.
	status  int
	reply   *gatev1.Reply
	settled bool
}

// begin returns the context to send it in. That ends with the program's only until the write is on its way.
func (s *write) begin(program context.Context) (ctx context.Context, finish func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(program))
	stopWatching := context.AfterFunc(program, func() {
		if s.connected.Load() {
			defer context.AfterFunc(s.box.service.life, cancel)()
			_ = pace.Pause(ctx, lateReplyPatience)
		}
		cancel()
	})
	renewal := time.AfterFunc(renewEvery, func() {
		for going := true; going; going = pace.Pause(ctx, renewEvery) == nil {
			_, _ = callGate(ctx, 0, s.box.service.Gate.Settle, s.report(gatev1.Outcome_OUTCOME_SENDING))
		}
	})
	return ctx, func() {
		stopWatching()
		renewal.Stop()
		cancel()
		s.settle()
	}
}

// traced returns the request that goes upstream, which tells s when it has a connection.
func (s *write) traced(out *http.Request) *http.Request {
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { s.connected.Store(true) }}
	return out.WithContext(httptrace.WithClientTrace(out.Context(), trace))
}

func (s *write) report(outcome gatev1.Outcome) *gatev1.SettleRequest {
	return &gatev1.SettleRequest{Subject: s.box.subject(), ApprovalId: s.pass.approvalID, Attempt: s.pass.attempt, Outcome: outcome}
}

// isKept reports whether a repeat gets a reply again. The others say that the write did not happen, or cannot be replayed.
func isKept(status int) bool {
	return status != http.StatusUnauthorized && status != http.StatusTooManyRequests && status != http.StatusSwitchingProtocols
}

func (s *write) answered(status int) {
	if s.status = status; !isKept(status) {
		s.settle()
	}
}

func (s *write) settle() {
	if s.settled {
		return
	}
	report := s.report(gatev1.Outcome_OUTCOME_ANSWERED)
	switch s.settled, report.Status = true, uint32(s.status); {
	case !s.connected.Load():
		report.Outcome = gatev1.Outcome_OUTCOME_NOT_SENT
	case s.status == 0:
		report.Outcome = gatev1.Outcome_OUTCOME_UNKNOWN
	case !isKept(s.status):
		report.Outcome = gatev1.Outcome_OUTCOME_ANSWERED_ONCE
	default:
		report.Reply = s.reply
	}
	// The program waits for the record only as long as a working gate takes.
	recorded := make(chan struct{})
	go func() {
		defer close(recorded)
		s.box.settle(report)
	}()
	select {
	case <-recorded:
	case <-time.After(time.Second):
	}
}

// settle outlasts an outage of the gate. If it gives up, the gate takes the outcome to be unknown.
func (b *sandbox) settle(report *gatev1.SettleRequest) {
	report.Subject = b.subject()
	ctx, cancel := context.WithTimeout(b.traced(b.service.life), settlePatience)
	defer cancel()
	for gap := 250 * time.Millisecond; ; gap = min(2*gap, renewEvery) {
		if _, refusal := callGate(ctx, 0, b.service.Gate.Settle, report); refusal == nil || pace.Pause(ctx, gap) != nil {
			return
		}
	}
}
