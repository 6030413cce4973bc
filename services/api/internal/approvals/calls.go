package approvals

import (
	"context"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/gatev1"
	"github.com/glovebox-dev/glovebox/internal/grant"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
)

// Call names a tool call of a stored task. Its grant is spent under its ID.
type Call struct{ Tenant, TaskID, ID string }

func (c Call) known() *gatev1.Subject { return &gatev1.Subject{Tenant: c.Tenant, TaskId: c.TaskID} }

// actingCall describes a call's task to the gate as it is now. Its error is `permission_denied` after a stop.
func (s *Service) actingCall(ctx context.Context, c Call) (*gatev1.Subject, error) {
	subject, stopped, err := s.subject(ctx, c.Tenant, c.TaskID)
	if err != nil {
		return nil, err
	} else if stopped != "" {
		return nil, fault.Denied("%s", stopped)
	}
	subject.CallId = c.ID
	return subject, nil
}

// AskCall returns the gate's word on a call.
func (s *Service) AskCall(ctx context.Context, c Call, intent *gatev1.Intent) (*gatev1.Answer, error) {
	subject, err := s.actingCall(ctx, c)
	if err != nil {
		return nil, err
	}
	return hosts.Call(ctx, gate, grant.TransferTime(proto.Size(intent)), s.acts.Ask, &gatev1.AskRequest{Subject: subject, Intent: intent})
}

// AwaitCall waits while an approval is pending or its write under way. An answer without a verdict means that it is time to ask again.
func (s *Service) AwaitCall(ctx context.Context, c Call, approvalID string, wait time.Duration) (*gatev1.Answer, error) {
	return hosts.Call(ctx, gate, wait, s.acts.Await, &gatev1.AwaitRequest{Subject: c.known(), ApprovalId: approvalID, Wait: durationpb.New(wait)})
}

// SpendCall verifies and spends a grant. The call may go ahead only if there is neither a refusal nor an error.
func (s *Service) SpendCall(ctx context.Context, c Call, signed *gatev1.SignedGrant, digest []byte) (*gatev1.Refusal, error) {
	subject, err := s.actingCall(ctx, c)
	if err != nil {
		return nil, err
	}
	if _, refusal, err := s.verifier.Verify(ctx, signed, grant.Act{Tenant: c.Tenant, TaskID: c.TaskID, Digest: digest}); refusal != nil || err != nil {
		return refusal, err
	}
	answer, err := hosts.Call(ctx, gate, 0, s.acts.Spend, &gatev1.SpendRequest{Subject: subject, Grant: signed, Digest: digest, Attempt: c.ID})
	return answer.GetRefusal(), err
}

// SettleCall tells the gate what has become of a call. The gate ignores that unless the call has spent the grant.
func (s *Service) SettleCall(ctx context.Context, c Call, report *gatev1.SettleRequest) error {
	report.Subject, report.Attempt = c.known(), c.ID
	_, err := hosts.Call(ctx, gate, 0, s.acts.Settle, report)
	return err
}

// CheckCall returns `permission_denied` if a stop has ended a call's task.
func (s *Service) CheckCall(ctx context.Context, c Call) error {
	_, err := s.actingCall(ctx, c)
	return err
}

// CountRequest counts a request that the tool layer is about to send against its task's limits.
// Its error is `resource_exhausted` past one of them, and `permission_denied` after a stop.
func (s *Service) CountRequest(ctx context.Context, c Call, size int64) error {
	subject, err := s.actingCall(ctx, c)
	if err != nil || subject.MaxRequests == nil && subject.MaxUploadBytes == nil {
		return err
	}
	share, err := hosts.Call(ctx, gate, 0, s.acts.Draw, &gatev1.DrawRequest{Subject: subject, Requests: 1, UploadBytes: size})
	if err != nil {
		return err
	} else if share.Refusal != nil {
		return fault.New(connect.CodeResourceExhausted, "%s", share.Refusal.Reason)
	}
	if rest := (&gatev1.DrawRequest{Subject: subject, Requests: 1 - share.Requests, UploadBytes: size - share.UploadBytes}); rest.Requests < 0 || rest.UploadBytes < 0 {
		_, _ = s.giveBack(context.WithoutCancel(ctx), rest) // If that fails, the task meets its limit early.
	}
	return nil
}
