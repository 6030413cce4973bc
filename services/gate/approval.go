package gate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/glovebox-dev/glovebox/internal/ledgerlink"

	"connectrpc.com/connect"
	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox-dev/glovebox/internal/gen/gatev1"
	"github.com/glovebox-dev/glovebox/internal/policy"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/gate/internal/store/db"
)

// An approval's states.
const (
	pending  = "pending"
	approved = "approved"
	denied   = "denied"
	expired  = "expired"
	void     = "void"
)

// What has become of an approval's grant.
const (
	unspent  = ""
	used     = "used"
	sending  = "sending"
	answered = "answered"
	unknown  = "unknown"
)

// approval is a row, with its record decoded.
type approval struct {
	db.Approval
	record *v1.Approval
}

func decode(row db.Approval) (*approval, error) {
	a := &approval{Approval: row, record: new(v1.Approval)}
	return a, proto.Unmarshal(row.Record, a.record)
}

// isGranted reports whether it has a grant that has yet to be spent.
func (a *approval) isGranted() bool { return a.State == approved && a.Outcome == unspent }

func (a *approval) message() *v1.Approval {
	m := proto.CloneOf(a.record)
	m.Id, m.Kind, m.State, m.Message = a.ID, a.Kind, a.State, a.Message
	m.KeyId, m.TaskId, m.SandboxId = a.KeyID, a.TaskID, a.SandboxID
	m.Outcome, m.ReplyStatus, m.CreatedAt = a.Outcome, uint32(a.ReplyStatus), timestamppb.New(a.CreatedAt)
	if a.State == pending || a.isGranted() {
		m.ExpiresAt = timestamppb.New(a.ExpiresAt)
	}
	return m
}

// refusal says why an approval that is neither pending nor approved lets nothing happen.
func (a *approval) refusal() *gatev1.Answer {
	cause := map[string]gatev1.Cause{denied: gatev1.Cause_CAUSE_DENIED, expired: gatev1.Cause_CAUSE_EXPIRED, void: gatev1.Cause_CAUSE_VOID}[a.State]
	verb := map[string]string{denied: "was denied", expired: "has expired", void: "is void"}[a.State]
	return refuse(a.ID, cause, "approval %s %s: %s", a.ID, verb, a.Message)
}

func refuse(approvalID string, cause gatev1.Cause, format string, args ...any) *gatev1.Answer {
	refusal := &gatev1.Refusal{Cause: cause, Reason: fmt.Sprintf(format, args...)}
	return &gatev1.Answer{ApprovalId: approvalID, Verdict: &gatev1.Answer_Refusal{Refusal: refusal}}
}

// transaction gathers the events that are committed with it, and the approvals whose watchers it wakes.
type transaction struct {
	*db.Queries
	gate    *service
	now     time.Time
	events  [][]byte
	changed []string
}

func transact[T any](ctx context.Context, s *service, do func(*transaction) (T, error)) (result T, err error) {
	t := &transaction{gate: s, now: time.Now()}
	err = pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) (err error) {
		t.Queries = s.queries.WithTx(tx)
		if result, err = do(t); err != nil || len(t.events) == 0 {
			return err
		}
		return t.InsertEvents(ctx, t.events)
	})
	// Also after an error, since a commit can succeed without saying so.
	s.changes.Wake(t.changed)
	if len(t.events) > 0 {
		s.relay.Nudge()
	}
	return result, err
}

// lockTask lets one transaction at a time open a task's approvals, or change its counts.
func (t *transaction) lockTask(ctx context.Context, subject *gatev1.Subject) error {
	if subject.GetTenant() == "" || subject.GetTaskId() == "" {
		return fail(connect.CodeInvalidArgument, "subject: it needs a tenant and a task")
	}
	return t.Lock(ctx, subject.TaskId)
}

// lock returns one of a tenant's approvals as it stands now.
func (t *transaction) lock(ctx context.Context, tenant, id string) (*approval, error) {
	row, err := t.LockApproval(ctx, tenant, id)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, errNoApproval(id)
	} else if err != nil {
		return nil, err
	}
	return t.lapse(ctx, row)
}

// lockOwn is lock for a caller that speaks for one task.
func (t *transaction) lockOwn(ctx context.Context, subject *gatev1.Subject, id string) (*approval, error) {
	a, err := t.lock(ctx, subject.GetTenant(), id)
	if err == nil && a.TaskID != subject.GetTaskId() {
		return nil, errNoApproval(id)
	}
	return a, err
}

func errNoApproval(id string) error {
	return fail(connect.CodeNotFound, "approval %q was not found", id)
}

// lapse applies what time has done to a locked row, so that nothing depends on when the sweep comes by.
func (t *transaction) lapse(ctx context.Context, row db.LockApprovalRow) (*approval, error) {
	a, err := decode(row.Approval)
	switch late := t.now.After(a.ExpiresAt); {
	case err != nil:
	case a.State == pending && late:
		err = t.end(ctx, a, expired, "nobody decided it in time", "")
	case a.isGranted() && !row.Current:
		err = t.end(ctx, a, void, "the gate's database was restarted or restored after it was approved", "")
	case a.isGranted() && late:
		err = t.end(ctx, a, expired, "its grant was not used in time", "")
	case a.Outcome == sending && t.now.After(a.LeaseUntil):
		err = t.loseTrack(ctx, a)
	}
	return a, err
}

// end puts an approval in a state in which it lets nothing happen.
func (t *transaction) end(ctx context.Context, a *approval, state, why, byKeyID string) error {
	a.State, a.Message = state, why
	t.announce(map[string]string{denied: "approval.denied", expired: "approval.expired", void: "approval.voided"}[state], a, byKeyID)
	return t.save(ctx, a)
}

// loseTrack records that a write may or may not have arrived.
func (t *transaction) loseTrack(ctx context.Context, a *approval) error {
	a.Outcome, a.Covering = unknown, false
	t.announce("write.unknown", a, "")
	return t.save(ctx, a)
}

func (t *transaction) save(ctx context.Context, a *approval) (err error) {
	if a.Record, err = proto.Marshal(a.record); err != nil {
		return err
	}
	t.changed = append(t.changed, a.ID)
	return t.SaveApproval(ctx, db.SaveApprovalParams{
		Tenant: a.Tenant, ID: a.ID, Slot: a.Slot, Record: a.Record, State: a.State, Message: a.Message, Outcome: a.Outcome,
		Attempt: a.Attempt, HostID: a.HostID, Process: a.Process, ReplyStatus: a.ReplyStatus, Covering: a.Covering,
		ExpiresAt: a.ExpiresAt, LeaseUntil: a.LeaseUntil,
	})
}

func (t *transaction) announce(kind string, a *approval, byKeyID string) {
	details := map[string]string{"approval": a.ID, "kind": a.Kind, "risks": strings.Join(a.record.Risks, ","), "covered_by": a.ParentID}
	details["pack"] = a.record.Call.GetPack()
	if a.Kind == policy.KindCall && !strings.HasPrefix(kind, "approval.") {
		details["call"] = a.Attempt
	}
	// Events go to readers and webhooks that may not be cleared for a label.
	if len(a.record.Labels) == 0 {
		details["summary"] = a.record.Summary
	}
	if decisions := a.record.Decisions; len(decisions) > 0 {
		details["rule"] = decisions[len(decisions)-1].Rule
	}
	if a.ReplyStatus != 0 {
		details["status"] = strconv.Itoa(int(a.ReplyStatus))
	}
	maps.DeleteFunc(details, func(_, value string) bool { return value == "" })
	t.events = append(t.events, ledgerlink.Encode(&v1.Event{
		Type: kind, Tenant: a.Tenant, KeyId: byKeyID, TaskId: a.TaskID, SandboxId: a.SandboxID,
		RunId: a.record.Execution.GetRunId(), Details: details,
	}))
}
