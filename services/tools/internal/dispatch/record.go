package dispatch

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/internal/printable"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
)

const (
	// tryTimeout bounds one try of a call to the API, which may wait for a beat.
	tryTimeout = beat + 20*time.Second
	// A caller waits endWaitFor for the record of its call's end, which is tried for endFor.
	endWaitFor = 5 * time.Second
	endFor     = 5 * time.Minute
	// maxUnrecorded bounds the ends that no caller waits for. Past it, callers do.
	maxUnrecorded = 1024
	// lastWords is how long the calls that a stop has cut off have to record that.
	lastWords = 2 * time.Second
)

// mayPass reports whether a later try of a call to the API could succeed.
func mayPass(err error) bool {
	switch connect.CodeOf(err) {
	case connect.CodeUnavailable, connect.CodeAborted, connect.CodeDeadlineExceeded, connect.CodeCanceled, connect.CodeUnknown, connect.CodeInternal:
		return true
	}
	return false
}

// insist repeats a call to the API that is safe to repeat, for some time.
func insist(ctx context.Context, patience time.Duration, try func(context.Context) error) error {
	for until, pause := time.Now().Add(patience), 50*time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		trying, cancel := context.WithTimeout(ctx, tryTimeout)
		err := try(trying)
		cancel()
		if err == nil || !mayPass(err) || time.Now().After(until) || pace.Pause(ctx, pause) != nil {
			return err
		}
	}
}

// endNow records a call's end. It returns nil if that has failed, or is still being tried.
func (p *passage) endNow(end *v1.EndCallRequest) *v1.EndCallResponse {
	select {
	case ended := <-p.endLater(end):
		return ended
	case <-time.After(endWaitFor):
		return nil
	}
}

// endLater records a call's end in the background, where it holds none of the call's arguments.
func (p *passage) endLater(end *v1.EndCallRequest) <-chan *v1.EndCallResponse {
	asked := printable.Line(p.request.Pack, maxNameBytes)
	end.Id, end.Pack = p.ID, asked[:min(len(asked), maxNameBytes)]
	if p.Pack.Pack != nil {
		end.Pack = p.Pack.Name
	}
	api, work, trace, ended := p.Caller.API, &p.work, p.trace, make(chan *v1.EndCallResponse, 1)
	done := work.begin()
	record := func() {
		defer done()
		defer work.unrecorded.Add(-1)
		var response *v1.EndCallResponse
		if err := insist(trace.Onto(work.recording()), endFor, func(ctx context.Context) (err error) {
			response, err = api.Calls.EndCall(ctx, end)
			return err
		}); err != nil {
			slog.Warn("the end of a call was not recorded", "call", end.Id, "outcome", end.Outcome, "effect", end.Effect, "error", err)
			response = nil
		}
		ended <- response
	}
	if work.unrecorded.Add(1) > maxUnrecorded {
		record()
	} else {
		go record()
	}
	return ended
}

// work is what a stop waits for. Its zero value is ready.
type work struct {
	unrecorded atomic.Int64

	mu    sync.Mutex
	count int
	// idle is closed when count comes to zero.
	idle chan struct{}

	once                  sync.Once
	acts, records         context.Context
	cutActs, cutRecording context.CancelCauseFunc
}

func (w *work) start() {
	w.acts, w.cutActs = context.WithCancelCause(context.Background())
	w.records, w.cutRecording = context.WithCancelCause(context.Background())
}

// context is that of risky acts, and recording that of their records. Only a stop that has run out of time ends them.
func (w *work) context() context.Context {
	w.once.Do(w.start)
	return w.acts
}

func (w *work) recording() context.Context {
	w.once.Do(w.start)
	return w.records
}

func (w *work) begin() (done func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.count++; w.count == 1 {
		w.idle = make(chan struct{})
	}
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.count--; w.count == 0 {
			close(w.idle)
		}
	}
}

func (w *work) await(ctx context.Context) bool {
	w.mu.Lock()
	count, idle := w.count, w.idle
	w.mu.Unlock()
	if count == 0 {
		return true
	}
	select {
	case <-idle:
		return true
	case <-ctx.Done():
		return false
	}
}

// Wait returns once every call has ended and been recorded. If ctx ends
// first, it cuts off those that remain, and gives them a moment to record that.
func (d *Dispatcher) Wait(ctx context.Context) {
	if d.work.await(ctx) {
		return
	}
	d.work.once.Do(d.work.start)
	stopping := call.Errorf(call.Unavailable, "the tool layer is stopping")
	d.work.cutActs(stopping)
	ctx, cancel := context.WithTimeout(context.Background(), lastWords)
	defer cancel()
	d.work.await(ctx)
	d.work.cutRecording(stopping)
}
