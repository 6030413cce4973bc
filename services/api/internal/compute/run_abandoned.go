package compute

import (
	"context"
	"errors"
	"log/slog"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
)

// killIfAbandoned kills the run of a tool call whose caller has hung up or timed out before it learned the run's id,
// and so cannot kill it. A stop of this replica, or a revocation, ends ctx with another cause, and leaves the run alone.
func (s *Service) killIfAbandoned(ctx context.Context, p *auth.Principal, req *v1.CreateRunRequest, runID string) {
	if cause := context.Cause(ctx); req.CallId == "" || !errors.Is(cause, context.Canceled) && !errors.Is(cause, context.DeadlineExceeded) {
		return
	}
	s.detach(func() {
		_, err := s.ControlRun(s.life, p, &hostv1.ControlRunRequest{RunId: runID, Action: &hostv1.ControlRunRequest_Signal{Signal: "KILL"}})
		if code := connect.CodeOf(err); err != nil && code != connect.CodeFailedPrecondition && code != connect.CodeNotFound {
			slog.Warn("the run of a canceled call could not be killed, and goes on until its timeout", "run", runID, "error", err)
		}
	})
}
