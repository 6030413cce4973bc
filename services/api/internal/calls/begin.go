package calls

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/grant"
	"github.com/glovebox-dev/glovebox/internal/policy"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/admit"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// beginning is one call of Begin.
type beginning struct {
	*Service
	*v1.BeginCallRequest
	caller *auth.Principal
	// risks are those that the tool layer gave, and scopes all that go with the call.
	risks, scopes   []string
	sends           *request
	argumentsSHA256 string
	// digest is what a grant is bound to, and fingerprint what a repeat with the same id must match.
	digest, fingerprint []byte
	// unfit is why the call is refused whatever its task, if it is.
	unfit error

	row db.Call
}

// Begin records a call, and says whether it may go ahead.
func (s *Service) Begin(ctx context.Context, p *auth.Principal, req *v1.BeginCallRequest) (*v1.BeginCallResponse, error) {
	if err := checkID(req.Id); err != nil {
		return nil, err
	}
	defer s.Events.Nudge()
	b := s.read(p, req)
	if b.unfit == nil && len(b.risks) == 0 && b.sends == nil {
		if response, err := b.beginPlainly(ctx); response != nil || err != nil {
			return response, err
		}
	}
	response, err := b.begin(ctx)
	if err != nil || b.row.TaskID == "" {
		return response, err
	}
	// The labels are read after what they cover.
	response.TaskId = b.row.TaskID
	if response.Labels, err = s.Store.GetTaskLabels(ctx, b.row.Tenant, b.row.TaskID); err != nil {
		return nil, err
	}
	if response.Cleared = p.IsCleared(response.Labels); !response.Cleared {
		response.Result = nil
	}
	return response, nil
}

func (s *Service) read(p *auth.Principal, req *v1.BeginCallRequest) *beginning {
	b := &beginning{Service: s, BeginCallRequest: req, caller: p, argumentsSHA256: events.SHA256(req.Call.Arguments)}
	b.scopes = sortedSet(req.Call.Scopes)
	for _, risk := range sortedSet(req.Risks) {
		if !slices.Contains(policy.Risks(), risk) {
			b.unfit = fault.Invalid("risks", "%.32q is none of %s", risk, strings.Join(policy.Risks(), ", "))
		} else if risk != riskRead {
			b.risks = append(b.risks, risk)
		}
	}
	if b.unfit == nil && req.Request != nil {
		b.sends, b.unfit = readRequest(req.Request)
	}
	if parsed, err := admit.CallPolicy(req.Policy, s.Permits.Parse); err != nil {
		b.unfit = cmp.Or(b.unfit, err)
	} else {
		for _, credential := range parsed.Credentials() {
			b.scopes = sortedSet(b.scopes, []string{credential.Scope})
		}
	}
	call := req.Call
	b.digest = digestOf(call.Pack, call.Version, call.Digest, b.argumentsSHA256, call.Effect, string(digestOf(b.scopes...)), call.Isolation,
		req.Request.GetMethod(), req.Request.GetUrl(), req.Policy)
	b.fingerprint = digestOf(string(b.digest), req.Task, req.IdempotencyKey, strings.Join(b.risks, ","))
	return b
}

func digestOf(parts ...string) []byte {
	encoded := make([][]byte, len(parts))
	for i, part := range parts {
		encoded[i] = []byte(part)
	}
	return grant.Digest(encoded...)
}

// beginPlainly lets the commonest call go ahead with one statement. For any other it returns nothing.
func (b *beginning) beginPlainly(ctx context.Context) (*v1.BeginCallResponse, error) {
	p := b.caller
	if b.Budgets.Admit(store.TenantBudget(&p.Latest().Tenant)) != nil || b.Permits.Admit(ctx, p, db.Task{KeyID: p.KeyID, Policy: b.Policy}, "") != nil {
		return nil, nil // The long way finds the same refusal, and records it.
	}
	row := db.BeginPlainCallParams{
		Tenant: p.Tenant.Name, ID: b.Id, KeyID: p.KeyID, Name: b.Task, Pack: b.Call.Pack, Summary: b.summary(), Digest: b.fingerprint,
		About: about(p, b.Id, "", b.Call), TaskField: taskField, Event: b.called(), Unlabelled: b.chosen(), LeaseUntil: time.Now().Add(firstLease),
	}
	if isTaskID(b.Task) {
		row.TaskID = b.Task
	}
	task, err := b.Store.BeginPlainCall(ctx, row)
	if store.NoRow(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &v1.BeginCallResponse{Verdict: goAhead, TaskId: task.ID, Labels: task.Labels, Cleared: p.IsCleared(task.Labels)}, nil
}

func (b *beginning) begin(ctx context.Context) (*v1.BeginCallResponse, error) {
	if err := b.record(ctx); err != nil {
		return nil, err
	}
	if b.row.Verdict != "" && b.row.Verdict != replay || b.row.Verdict == "" && b.row.Outcome != "" {
		return b.asBefore(), nil
	}
	response, err := b.decide(ctx)
	if verdict, refused := refusals[connect.CodeOf(err)]; refused {
		if response, recordErr := b.refuse(ctx, verdict, messageOf(err), ""); recordErr != nil || verdict.name != "" {
			return response, recordErr
		}
	}
	return response, err
}

// record commits a call that is new, with `tool.called`, and reads it.
func (b *beginning) record(ctx context.Context) (err error) {
	p := b.caller
	if b.row, err = b.Store.GetCall(ctx, p.Tenant.Name, b.Id); store.NoRow(err) {
		task, taskErr := b.taskOf(ctx, p, b.Task)
		if _, refused := refusals[connect.CodeOf(taskErr)]; taskErr != nil && !refused {
			return taskErr
		}
		b.unfit = cmp.Or(b.unfit, taskErr)
		row := db.InsertCallParams{
			Tenant: p.Tenant.Name, ID: b.Id, KeyID: p.KeyID, TaskID: task.ID, Summary: b.Call.Pack, Digest: b.fingerprint,
			About: about(p, b.Id, task.ID, b.Call), Event: b.called(), LeaseUntil: time.Now().Add(lease),
		}
		if task.ID != "" && len(task.Labels) == 0 {
			row.Summary, row.Event = b.summary(), append(row.Event, b.chosen()...)
		}
		if err := b.Store.InsertCall(ctx, row); err != nil {
			return err
		}
		b.row, err = b.Store.GetCall(ctx, p.Tenant.Name, b.Id)
	}
	if err == nil && (b.row.KeyID != p.KeyID || !bytes.Equal(b.row.Digest, b.fingerprint)) {
		return fault.New(connect.CodeAlreadyExists, "id: %s was used for another call", b.Id)
	}
	return err
}

// asBefore answers the repeat of a call that has gone ahead or ended.
func (b *beginning) asBefore() *v1.BeginCallResponse {
	response := &v1.BeginCallResponse{Verdict: b.row.Verdict, Reason: b.row.Reason, ApprovalId: b.row.ApprovalID}
	if b.row.Outcome != "" && (b.row.Verdict == "" || b.row.Verdict == goAhead || b.row.Verdict == replay) {
		response.Verdict, response.Reason = denied, "call "+b.Id+" has ended; make a new one"
	}
	return response
}
