package egress

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/services/egress/attempts"
	"github.com/glovebox-dev/glovebox/services/egress/journal"
)

const withheldReason = "withheld, since it may repeat a request of a task with labels"

func (s *service) PullEvents(_ context.Context, request *egressv1.PullEventsRequest) (*egressv1.PullEventsResponse, error) {
	if request.Stopping {
		s.each((*sandbox).shutDown) // A connection may have a denial to record at its close.
	}
	if request.LeaseEnds != nil {
		s.hostLease.move(request.LeaseEnds.AsTime(), func() { s.each((*sandbox).cutOff) })
	}
	return s.journal.Pull(request), nil
}

// record keeps a refusal for the run's result and the audit log. Call it before the program can see the refusal, and exit.
func (b *sandbox) record(attempt attempts.Attempt, r *refusal) {
	decisions.WithLabelValues(r.kind).Inc()
	b.attempts.Denied(attempt, r.reason, r.fix)
	b.audit(attempt, journal.Decision{Denied: true, Reason: r.reason, Approval: r.approvalID})
}

// recordAllowed is the same for what goes out. Call it before the first byte does.
func (b *sandbox) recordAllowed(v verdict, approvalID string) {
	decisions.WithLabelValues(decisionAllowed).Inc()
	b.attempts.Allowed(v.attempt)
	b.audit(v.attempt, journal.Decision{Secret: v.secret(), Approval: approvalID})
}

// audit completes a decision with what was attempted, as far as the log may know it.
func (b *sandbox) audit(attempt attempts.Attempt, d journal.Decision) {
	d.Host, d.Port, d.Protocol, d.Scope = attempt.Host, attempt.Port, attempt.Protocol, attempt.Scope
	if !b.mayHaveLabels() {
		d.Method, d.Path = attempt.Method, attempt.Path
	} else if d.Denied {
		d.Reason = withoutRequest(d.Reason, attempt)
	}
	b.account.Count(d)
}

// mayHaveLabels is also true while there is no permit to tell by.
func (b *sandbox) mayHaveLabels() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.permit == nil || len(b.permit.Rules.GetLabels()) > 0 || b.labelled.Load()
}

// withoutRequest takes the method out of a reason, and withholds one that may hold more of what the sandbox wrote.
func withoutRequest(reason string, attempt attempts.Attempt) string {
	if attempt.Method != "" {
		reason = strings.Replace(reason, attempt.Method+" to "+attempt.Protocol+"://", "this request to ", 1)
	}
	if strings.ContainsAny(reason, `/"`) || strings.Contains(reason, " as ") ||
		attempt.Method != "" && strings.Contains(strings.ToUpper(reason), strings.ToUpper(attempt.Method)) {
		return withheldReason
	}
	return reason
}

// headSize is about what the start of an HTTP/1.1 message takes, given the varying part of its first line.
func headSize(line int, header http.Header) int {
	return line + len(" HTTP/1.1\r\n\r\n") + fieldsSize(header)
}

// fieldsSize also counts a name without a value, which is a trailer that is only announced.
func fieldsSize(header http.Header) (size int) {
	for name, values := range header {
		if len(values) == 0 {
			size += len(name)
		}
		for _, value := range values {
			size += len(name) + len(": \r\n") + len(value)
		}
	}
	return size
}

// countedBody counts what is read from it as the sandbox's bytes.
type countedBody struct {
	io.ReadCloser
	account *journal.Account
}

func (c countedBody) Read(p []byte) (int, error) {
	n, err := c.ReadCloser.Read(p)
	c.account.AddBytes(n)
	return n, err
}

// trailedBody counts a request's trailers, which are known only at the end of its body.
type trailedBody struct {
	countedBody
	trailer http.Header
}

func (t *trailedBody) Read(p []byte) (int, error) {
	n, err := t.countedBody.Read(p)
	if errors.Is(err, io.EOF) {
		t.account.AddBytes(fieldsSize(t.trailer))
		t.trailer = nil
	}
	return n, err
}

// countedUpgrade is the body of a 101, which is written to as well.
type countedUpgrade struct {
	countedBody
	to io.Writer
}

func (c countedUpgrade) Write(p []byte) (int, error) {
	c.account.AddBytes(len(p)) // As on every other way out, before the upstream can have it.
	return c.to.Write(p)
}

func (b *sandbox) counted(body io.ReadCloser) io.ReadCloser {
	if body == nil || body == http.NoBody {
		return body
	}
	return countedBody{body, b.account}
}

func (b *sandbox) countUpload(out *http.Request) {
	out.Body = b.counted(out.Body)
	if body, ok := out.Body.(countedBody); ok && out.Trailer != nil {
		out.Body = &trailedBody{body, out.Trailer}
	}
}

// countReply must see a reply after it is scrubbed. The size of one that the
// upstream compressed would say how well a guess matches a secret in it.
func (b *sandbox) countReply(reply *http.Response) {
	b.account.AddBytes(headSize(len(reply.Status), reply.Header) + fieldsSize(reply.Trailer))
	if to, ok := reply.Body.(io.Writer); ok && reply.StatusCode == http.StatusSwitchingProtocols {
		reply.Body = countedUpgrade{countedBody{reply.Body, b.account}, to}
	} else {
		reply.Body = b.counted(reply.Body)
	}
}
