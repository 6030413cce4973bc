package egress

import (
	"cmp"
	"context"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/gen/gatev1"
	"github.com/glovebox-dev/glovebox/internal/pace"
)

const (
	// awaitFor is how long one call waits at the gate.
	awaitFor = 25 * time.Second
	// outagePatience is how long those who wait for an approval outlast a gate that does not answer.
	outagePatience = 20 * time.Second
	maxStretches   = 1024
)

// waits are the approvals that a sandbox waits for. Each is followed to its end even
// if the program hangs up, since the sandbox's clocks stop for as long as one is pending.
type waits struct {
	mu      sync.Mutex
	watches map[string]*watch
	pending int
	// stretches are when pending was above zero. One that goes on has no end.
	stretches []*egressv1.Stretch
}

type watch struct {
	cancel context.CancelFunc
	// refusal is set before done is closed, unless it is time to ask again.
	done    chan struct{}
	refusal *refusal
}

// await returns once an approval is no longer pending, or its write no longer being sent.
func (b *sandbox) await(ctx context.Context, approvalID string, pending bool) *refusal {
	w := b.watch(approvalID, pending)
	select {
	case <-w.done:
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return hungUp(approvalID)
	}
	return w.refusal
}

func (b *sandbox) watch(approvalID string, pending bool) *watch {
	all := &b.waits
	all.mu.Lock()
	defer all.mu.Unlock()
	if w := all.watches[approvalID]; w != nil {
		return w
	} else if all.watches == nil {
		all.watches = map[string]*watch{}
	}
	ctx, cancel := context.WithCancel(b.traced(b.service.life))
	w := &watch{cancel: cancel, done: make(chan struct{})}
	all.watches[approvalID] = w
	if pending {
		all.count(1)
	}
	go func() {
		defer cancel()
		w.refusal = b.follow(ctx, approvalID, pending)
		all.mu.Lock()
		defer all.mu.Unlock()
		if delete(all.watches, approvalID); pending {
			all.count(-1)
		}
		close(w.done)
	}()
	return w
}

func (b *sandbox) follow(ctx context.Context, approvalID string, pending bool) *refusal {
	question := &gatev1.AwaitRequest{Subject: b.subject(), ApprovalId: approvalID}
	for failingSince := (time.Time{}); ; {
		// After a failure the gate is to answer at once, which shows that it is back.
		wait := awaitFor
		if !failingSince.IsZero() {
			wait = 0
		}
		question.Wait = durationpb.New(wait)
		answer, refusal := callGate(ctx, wait, b.service.Gate.Await, question)
		switch {
		case refusal != nil:
			if failingSince = cmp.Or(failingSince, time.Now()); time.Since(failingSince) > outagePatience || pace.Pause(ctx, 250*time.Millisecond) != nil {
				return refusal
			}
		case answer.GetRefusal() != nil:
			return refusedByGate(answer.GetRefusal(), approvalID)
		case answer.GetWait() == nil || answer.GetWait().Pending != pending:
			return nil
		default:
			failingSince = time.Time{}
		}
	}
}

// count needs the lock.
func (w *waits) count(change int) {
	if w.pending == 0 {
		w.stretches = append(w.stretches[max(0, len(w.stretches)+1-maxStretches):], &egressv1.Stretch{From: timestamppb.Now()})
	}
	if w.pending += change; w.pending == 0 {
		w.stretches[len(w.stretches)-1].Until = timestamppb.Now()
	}
}

func (w *waits) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, watch := range w.watches {
		watch.cancel()
	}
}

func (s *service) GetWait(_ context.Context, request *egressv1.GetWaitRequest) (*egressv1.Wait, error) {
	box := s.find(request.SandboxId)
	if box == nil {
		return &egressv1.Wait{}, nil
	}
	box.waits.mu.Lock()
	defer box.waits.mu.Unlock()
	wait := &egressv1.Wait{Waiting: box.waits.pending > 0}
	for _, stretch := range box.waits.stretches {
		wait.Stretches = append(wait.Stretches, &egressv1.Stretch{From: stretch.From, Until: cmp.Or(stretch.Until, timestamppb.Now())})
	}
	return wait, nil
}
