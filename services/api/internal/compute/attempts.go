package compute

import (
	"context"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/policy"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// suggestFromRuns is how many of a sandbox's runs that tried anything a suggestion draws on, newest first.
const suggestFromRuns = 200

// encodeAttempts returns nil for none.
func encodeAttempts(attempts []*egressv1.Attempt) []byte {
	if len(attempts) == 0 {
		return nil
	}
	// Marshal fails only on text that is not UTF-8, and this text came from a parsed message.
	encoded, _ := proto.Marshal(&egressv1.ListAttemptsResponse{Attempts: attempts})
	return encoded
}

// Attempts decodes a run's column of that name.
func Attempts(encoded []byte) []*egressv1.Attempt {
	if len(encoded) == 0 {
		return nil
	}
	var list egressv1.ListAttemptsResponse
	_ = proto.Unmarshal(encoded, &list) // Only encodeAttempts writes the column.
	return list.Attempts
}

// SuggestPolicy returns the narrowest policy for what a sandbox, or one of its runs, has tried.
func (s *Service) SuggestPolicy(ctx context.Context, p *auth.Principal, req *v1.SuggestPolicyRequest) (string, error) {
	sandbox, err := s.ownSandbox(ctx, p, req.SandboxId)
	if err != nil {
		return "", err
	}
	var attempts []*egressv1.Attempt
	if req.RunId != "" {
		attempts, err = s.attemptsOfRun(ctx, p, sandbox, req.RunId)
	} else {
		attempts, err = s.attemptsOfSandbox(ctx, sandbox)
	}
	if err != nil {
		return "", err
	}
	if err := s.screen(p, sandbox.Tenant, sandbox.TaskID).Pass(ctx); err != nil {
		return "", err
	}
	return policy.Suggest(attempts), nil
}

func (s *Service) attemptsOfRun(ctx context.Context, p *auth.Principal, sandbox db.Sandbox, runID string) ([]*egressv1.Attempt, error) {
	run, err := s.ownRun(ctx, p, runID)
	switch {
	case err != nil:
		return nil, err
	case run.SandboxID != sandbox.ID:
		return nil, fault.Invalid("run_id", "run %s belongs to sandbox %s, not %s", run.ID, run.SandboxID, sandbox.ID)
	case run.FinishedAt != nil:
		return Attempts(run.Attempts), nil
	}
	return s.liveAttempts(ctx, sandbox, timestamppb.New(run.CreatedAt))
}

func (s *Service) attemptsOfSandbox(ctx context.Context, sandbox db.Sandbox) (attempts []*egressv1.Attempt, err error) {
	// The host comes first: what it has forgotten by then, the database has.
	if sandbox.EndedAt == nil {
		if attempts, err = s.liveAttempts(ctx, sandbox, nil); err != nil {
			return nil, err
		}
	}
	runs, err := s.store.SandboxAttempts(ctx, sandbox.TaskID, sandbox.ID, suggestFromRuns)
	for _, encoded := range runs {
		attempts = append(attempts, Attempts(encoded)...)
	}
	return attempts, err
}

// liveAttempts returns none for a sandbox that its host has yet to start or has released.
func (s *Service) liveAttempts(ctx context.Context, sandbox db.Sandbox, since *timestamppb.Timestamp) ([]*egressv1.Attempt, error) {
	if sandbox.HostID == "" {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	list, err := s.hostOf(sandbox).ListAttempts(ctx, &egressv1.ListAttemptsRequest{SandboxId: sandbox.ID, Since: since})
	if connect.CodeOf(err) == connect.CodeNotFound {
		return nil, nil
	}
	return list.GetAttempts(), hosts.Explain(err)
}
