package calls

import (
	"bytes"
	"context"
	"strconv"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/gatev1"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/artifacts"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// effects gives the gate's word for each effect of an EndCallRequest.
var effects = map[string]gatev1.Outcome{
	"done":    gatev1.Outcome_OUTCOME_ANSWERED,
	"none":    gatev1.Outcome_OUTCOME_NOT_SENT,
	"again":   gatev1.Outcome_OUTCOME_ANSWERED_ONCE,
	"unknown": gatev1.Outcome_OUTCOME_UNKNOWN,
}

// Keep renews the lease of a call that is under way.
func (s *Service) Keep(ctx context.Context, p *auth.Principal, id string) error {
	call, err := s.underWay(ctx, p, id)
	if err != nil {
		return err
	} else if err := s.Approvals.CheckCall(ctx, atGate(call)); err != nil {
		return err
	}
	if err := s.Store.KeepCall(ctx, call.Tenant, id, time.Now().Add(lease)); err != nil || call.ApprovalID == "" {
		return err
	}
	return s.Approvals.SettleCall(ctx, atGate(call), &gatev1.SettleRequest{ApprovalId: call.ApprovalID, Outcome: gatev1.Outcome_OUTCOME_SENDING})
}

// End records how a call ended. For one that had no approval, that is one statement.
func (s *Service) End(ctx context.Context, p *auth.Principal, req *v1.EndCallRequest) (*v1.EndCallResponse, error) {
	if err := checkID(req.Id); err != nil {
		return nil, err
	}
	ctx, cancel := recording(ctx)
	defer cancel()
	defer s.Events.Nudge()
	details := map[string]string{events.Private + "effect": req.Effect, events.Private + "result_sha256": req.ResultSha256}
	if req.Status != 0 {
		details[events.Private+"status"] = strconv.Itoa(int(req.Status))
	}
	event := finished(req.Outcome, details)
	ended, err := s.Store.EndCall(ctx, db.EndCallParams{Tenant: p.Tenant.Name, ID: req.Id, KeyID: p.KeyID, Outcome: req.Outcome, Event: event})
	if store.NoRow(err) {
		ended, err = s.endAgain(ctx, p, req, event)
	}
	if err != nil {
		return nil, err
	}
	call := db.Call{Tenant: p.Tenant.Name, ID: req.Id, TaskID: ended.TaskID, ApprovalID: ended.ApprovalID}
	if ended.Verdict != goAhead {
		err = s.returnGrant(ctx, call)
	} else if call.ApprovalID != "" {
		report := &gatev1.SettleRequest{ApprovalId: call.ApprovalID, Outcome: effects[req.Effect], Status: req.Status}
		if len(req.Result) > 0 {
			report.Reply = &gatev1.Reply{Status: req.Status, Body: req.Result}
		}
		err = s.Approvals.SettleCall(ctx, atGate(call), report)
	}
	return &v1.EndCallResponse{Labels: ended.Labels, Cleared: p.IsCleared(ended.Labels)}, err
}

// endAgain is for a call that has ended already, or that was never begun.
func (s *Service) endAgain(ctx context.Context, p *auth.Principal, req *v1.EndCallRequest, event []byte) (ended db.EndCallRow, err error) {
	call, err := s.own(ctx, p, req.Id)
	if connect.CodeOf(err) == connect.CodeNotFound {
		if err := s.Keyring.CountRefusal(p); err != nil {
			return ended, err
		}
		if err := s.Store.InsertCall(ctx, db.InsertCallParams{
			Tenant: p.Tenant.Name, ID: req.Id, KeyID: p.KeyID, Digest: []byte{}, Outcome: req.Outcome, LeaseUntil: time.Now(),
			About: about(p, req.Id, "", &v1.ToolCall{Pack: req.Pack}), Event: event,
		}); err != nil {
			return ended, err
		}
		call, err = s.own(ctx, p, req.Id)
	}
	if err == nil && call.Outcome == "" { // It was begun just now.
		return s.Store.EndCall(ctx, db.EndCallParams{Tenant: call.Tenant, ID: call.ID, KeyID: p.KeyID, Outcome: req.Outcome, Event: event})
	}
	ended = db.EndCallRow{TaskID: call.TaskID, Verdict: call.Verdict, ApprovalID: call.ApprovalID}
	if err == nil && call.TaskID != "" {
		ended.Labels, err = s.Store.GetTaskLabels(ctx, call.Tenant, call.TaskID)
	}
	return ended, err
}

// Stage makes an artifact of a call's result. The call may have ended, since its end is when its labels are known.
func (s *Service) Stage(ctx context.Context, p *auth.Principal, req *v1.StageCallResultRequest) (*v1.Artifact, error) {
	call, err := s.own(ctx, p, req.Id)
	if err != nil {
		return nil, err
	} else if call.Verdict != goAhead && call.Verdict != replay {
		return nil, fault.Precondition("call %s was not made, so it has no result", call.ID)
	}
	task, err := s.Compute.GetTask(ctx, p, call.TaskID)
	if err != nil {
		return nil, err
	}
	from := artifacts.Origin{Tenant: task.Tenant, TaskID: task.ID, OwnerKeyID: task.KeyID, Source: artifacts.SourceResult, Path: req.Name}
	staged, err := s.Artifacts.Stage(ctx, from, bytes.NewReader(req.Content))
	if err != nil {
		return nil, err
	}
	return artifacts.Shown(p, staged), nil
}
