package hosts

import (
	"context"
	"errors"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
)

// A Peer is a service that the API calls on a caller's behalf.
type Peer struct {
	// Name is how a caller's errors speak of it.
	Name string
	// Restart is how long it may take to come back.
	Restart time.Duration
	// Silence is how long it may be silent, beyond what a call asks it to wait.
	Silence time.Duration
}

// Call makes a call that may be repeated, in which the peer may wait for so long.
func Call[Req, Res any](ctx context.Context, peer Peer, wait time.Duration, method func(context.Context, *Req) (*Res, error), req *Req) (*Res, error) {
	for retry := (Retry{For: peer.Restart}); ; {
		// Each try has the whole time, since the peer begins its wait anew.
		bounded, cancel := context.WithTimeout(ctx, wait+peer.Silence)
		res, err := method(bounded, req)
		silent := bounded.Err() != nil
		cancel()
		if silent || !Interrupted(err) || !retry.Wait(ctx) {
			return res, peer.Explain(err)
		}
	}
}

// Explain keeps the code and message of the peer's own answer, and nothing of how it is reached.
func (p Peer) Explain(err error) error {
	if err == nil {
		return nil
	}
	answer, ok := errors.AsType[*connect.Error](err)
	switch {
	case !ok, !connect.IsWireError(err), answer.Code() == connect.CodeCanceled, answer.Code() == connect.CodeDeadlineExceeded:
		return fault.Unavailable("%s does not answer; try again shortly", p.Name)
	case answer.Code() == connect.CodeUnknown:
		return errors.New(p.Name + " failed: " + answer.Message()) // For the API's log, not for the caller.
	}
	return fault.New(answer.Code(), "%s", answer.Message())
}
