package gate

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"strings"

	"connectrpc.com/connect"
	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox-dev/glovebox/internal/gen/gatev1"
	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/internal/policy"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/gate/internal/describe"
	"github.com/glovebox-dev/glovebox/services/gate/internal/store/db"
)

// The most approvals that may be pending, and the most that a tenant's may hold in large bodies.
const (
	maxPendingOfTask   = 32
	maxPendingOfKey    = 256
	maxPendingOfTenant = 1024
	maxHeldBytes       = 1 << 30
)

// question is one call of Ask.
type question struct {
	*transaction
	*gatev1.AskRequest
	kind string
	// slot is what a repeat is known by.
	slot    []byte
	isWrite bool
}

func (s *service) Ask(ctx context.Context, req *gatev1.AskRequest) (*gatev1.Answer, error) {
	q, err := newQuestion(req)
	if err != nil {
		return nil, err
	}
	return transact(ctx, s, func(t *transaction) (*gatev1.Answer, error) {
		if err := t.lockTask(ctx, req.Subject); err != nil {
			return nil, err
		}
		q.transaction = t
		return q.answer(ctx)
	})
}

func newQuestion(req *gatev1.AskRequest) (*question, error) {
	q := &question{AskRequest: req, slot: req.Intent.GetDigest()}
	switch act := req.Intent.GetAct().(type) {
	case *gatev1.Intent_Request:
		if q.kind, q.isWrite = policy.KindRequest, len(act.Request.WriteKey) > 0; q.isWrite {
			q.slot = act.Request.WriteKey
		}
		if body := act.Request.Body; body != nil {
			if sum := sha256.Sum256(body); !bytes.Equal(sum[:], act.Request.BodySha256) || uint64(len(body)) != act.Request.BodySize {
				return nil, fail(connect.CodeInvalidArgument, "intent: the body is not the one that it names")
			}
		}
	case *gatev1.Intent_Connection:
		q.kind, q.isWrite = policy.KindConnection, true
	case *gatev1.Intent_Execution:
		q.kind = policy.KindExecution
	case *gatev1.Intent_Promotion:
		q.kind = policy.KindPromotion
	case *gatev1.Intent_Call:
		if act.Call.Call == nil || req.Subject.GetCallId() == "" {
			return nil, fail(connect.CodeInvalidArgument, "intent: a call needs its pack and its id")
		}
		if q.kind, q.isWrite = policy.KindCall, len(act.Call.WriteKey) > 0; q.isWrite {
			q.slot = act.Call.WriteKey
		}
	}
	if q.kind == "" || len(req.Intent.Risks) == 0 || len(req.Intent.Digest) != sha256.Size || len(q.slot) != sha256.Size {
		return nil, fail(connect.CodeInvalidArgument, "intent: it needs an act, its risks and its SHA-256 digests")
	}
	q.slot = append([]byte{slotPrefixes[q.kind]}, q.slot...)
	return q, nil
}

// slotPrefixes keep the kinds apart. A host chooses the slot of a request or a connection, and must find no other act by it.
var slotPrefixes = map[string]byte{
	policy.KindRequest: 'r', policy.KindConnection: 'c', policy.KindExecution: 'e', policy.KindPromotion: 'p', policy.KindCall: 't',
}

// isRetried reports whether an agent asks for acts of a kind again and again, and waits for their replies.
func isRetried(kind string) bool { return kind == policy.KindRequest || kind == policy.KindCall }

func (q *question) isRead() bool { return isRetried(q.kind) && !q.isWrite }

// isSameCall reports whether the approval in a call's slot is for the same arguments and effect.
// That is the same write, even under another version of the pack.
func (q *question) isSameCall(a *approval) bool {
	asked, shown := q.Intent.GetCall().GetCall(), a.record.Call
	return asked != nil && asked.Effect == shown.GetEffect() && describe.ArgumentsSHA256(asked) == shown.GetArgumentsSha256()
}

// body returns a request's body or a call's arguments, and their size. A large request may have come without.
func (q *question) body() (body []byte, size uint64) {
	if call := q.Intent.GetCall(); call != nil {
		return []byte(call.Call.Arguments), uint64(len(call.Call.Arguments))
	}
	return q.Intent.GetRequest().GetBody(), q.Intent.GetRequest().GetBodySize()
}

func (q *question) answer(ctx context.Context) (*gatev1.Answer, error) {
	earlier, err := q.earlier(ctx)
	if err != nil {
		return nil, err
	}
	if earlier != nil && !bytes.Equal(earlier.Digest, q.Intent.Digest) && !q.isSameCall(earlier) {
		return earlier.conflict(), nil
	} else if earlier != nil && q.isWrite && earlier.Outcome != unspent {
		return q.repeat(ctx, earlier)
	}

	rules, err := q.standing(ctx, q.Subject.Tenant)
	if err != nil {
		return nil, err
	}
	ruling := rules.Judge(q.act())
	if rule := ruling.Deny; rule != nil {
		return refuse("", gatev1.Cause_CAUSE_DENIED, "%s", strings.TrimSuffix("standing rule "+rule.Name+" denies it: "+rule.Reason, ": ")), nil
	} else if earlier != nil {
		return q.stand(ctx, earlier)
	}
	// Nobody is asked about a write that could not be sent.
	if q.isWrite {
		if refusal, err := q.checkWriteLimits(ctx, q.Subject, true); err != nil {
			return nil, err
		} else if refusal != nil {
			return refusal, q.addWritten(ctx, refusal.GetRefusal())
		}
	}
	if q.isRead() {
		if refusal, err := q.checkReads(ctx); refusal != nil || err != nil {
			return refusal, err
		}
	}
	return q.open(ctx, rules, ruling)
}

// earlier returns the approval that answers for the question's slot, if one does. It frees the slot otherwise.
func (q *question) earlier(ctx context.Context) (*approval, error) {
	row, err := q.LockSlot(ctx, q.Subject.Tenant, q.Subject.TaskId, q.slot)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	a, err := q.lapse(ctx, db.LockApprovalRow(row))
	switch {
	case err != nil:
		return nil, err
	case a.isGranted() && a.ParentID != "" && (a.SandboxID != q.Subject.SandboxId || !bytes.Equal(a.PolicyDigest, q.Subject.PolicyDigest)):
		a.Slot = nil
		return nil, q.end(ctx, a, void, "it was covered for another sandbox or policy than the repeat's", "")
	case (a.State == pending || a.isGranted()) && !bytes.Equal(a.Digest, q.Intent.Digest) && q.isSameCall(a):
		a.Slot = nil
		return nil, q.end(ctx, a, void, "the pack, its scopes or its isolation have changed since", "")
	case (a.State == pending || a.isGranted()) && !isWithin(q.Intent.Risks, a.record.Risks) && bytes.Equal(a.Digest, q.Intent.Digest):
		a.Slot = nil
		return nil, q.end(ctx, a, void, "the "+a.Kind+"'s risk has been raised since", "")
	case a.Kind == policy.KindPromotion && a.Outcome == used && !q.now.Before(a.ExpiresAt):
		// Its spender died before publishing, and can no longer present the grant.
	case a.State == pending, a.isGranted(), a.State == approved && (a.IsWrite || !isRetried(a.Kind)):
		return a, nil
	case a.State == denied && isRetried(a.Kind) && q.now.Before(a.ExpiresAt) && bytes.Equal(a.Digest, q.Intent.Digest):
		return a, nil // A loop must not ask a person again and again.
	}
	a.Slot = nil
	return nil, q.save(ctx, a)
}

func wait(a *approval) *gatev1.Answer {
	return &gatev1.Answer{ApprovalId: a.ID, Verdict: &gatev1.Answer_Wait{Wait: &gatev1.Wait{Pending: a.State == pending}}}
}

// stand answers by the state of an approval.
func (t *transaction) stand(ctx context.Context, a *approval) (*gatev1.Answer, error) {
	switch {
	case a.State == pending:
		return wait(a), nil
	case a.State != approved:
		return a.refusal(), nil
	case a.Kind != policy.KindRequest:
		return t.gate.granted(a, nil)
	}
	intent, err := t.intent(ctx, a.ID)
	if err != nil {
		return nil, err
	}
	return t.gate.granted(a, intent.GetRequest().GetHeader())
}

// intent returns what was asked, without a request's body. Once that has been purged it returns pgx.ErrNoRows.
func (t *transaction) intent(ctx context.Context, approvalID string) (*gatev1.Intent, error) {
	encoded, err := t.GetIntent(ctx, approvalID)
	if err != nil {
		return nil, err
	}
	intent := new(gatev1.Intent)
	return intent, proto.Unmarshal(encoded, intent)
}

// open makes an approval: approved by the sandbox's grant or a standing permit, or else pending.
func (q *question) open(ctx context.Context, rules *standing, ruling policy.Ruling) (*gatev1.Answer, error) {
	subject, request := q.Subject, q.Intent.GetRequest()
	a := &approval{record: describe.Intent(q.Intent), Approval: db.Approval{
		Tenant: subject.Tenant, ID: ids.Approval.New(), TaskID: subject.TaskId, SandboxID: subject.SandboxId, KeyID: subject.KeyId,
		Kind: q.kind, Digest: q.Intent.Digest, State: approved, ExpiresAt: q.now.Add(q.gate.timeout),
	}}
	a.record.Owner, a.record.Labels, a.record.ApproversNeeded = subject.Owner, subject.Labels, uint32(ruling.Approvers)
	a.record.CoAskers = subject.CoAskers

	parent, err := q.cover(ctx)
	if err != nil {
		return nil, err
	} else if parent != nil {
		a.ParentID, a.record.Decisions = parent.ID, parent.record.Decisions
	} else if q.kind == policy.KindConnection && subject.CallId != "" {
		return refuse("", gatev1.Cause_CAUSE_DENIED, "%s, so only an approved call can make it, while that is under way; give the pack that risk, or an admin can give the host `risk: read` in the ceiling",
			q.Intent.Reason), nil
	} else if q.kind == policy.KindConnection {
		return refuse("", gatev1.Cause_CAUSE_DENIED, "%s, so it must be approved before the task starts; add `risk: [%s]` to the policy, or an admin can give the host `risk: read` in the ceiling",
			q.Intent.Reason, strings.Join(q.Intent.Risks, ", ")), nil
	} else if permit, err := q.usePermit(ctx, subject.Tenant, ruling.Permits); err != nil {
		return nil, err
	} else if permit != nil {
		a.record.Decisions = []*v1.Decision{{Approved: true, Rule: permit.Name, KeyId: rules.keyID, Owner: rules.owner, Time: timestamppb.New(q.now)}}
		q.announce("approval.approved", a, rules.keyID)
	} else {
		body, size := q.body()
		if size > describe.ShownBytes {
			a.HeldBytes = int64(size)
		}
		if refusal, err := q.checkPending(ctx, a.HeldBytes); refusal != nil || err != nil {
			return refusal, err
		} else if uint64(len(body)) != size {
			return &gatev1.Answer{Verdict: &gatev1.Answer_NeedsBody{NeedsBody: true}}, nil
		}
		a.State = pending
		q.announce("approval.requested", a, subject.KeyId)
	}
	if q.isRead() {
		if err := q.AddUse(ctx, subject.Tenant, readCounter(subject)); err != nil {
			return nil, err
		}
	}
	if err := q.insert(ctx, a); err != nil {
		return nil, err
	} else if a.State == pending {
		return wait(a), nil
	}
	return q.gate.granted(a, request.GetHeader())
}

func (q *question) checkPending(ctx context.Context, heldBytes int64) (*gatev1.Answer, error) {
	if err := q.Lock(ctx, "tenant "+q.Subject.Tenant); err != nil {
		return nil, err
	}
	open, err := q.CountPending(ctx, q.Subject.TaskId, q.Subject.KeyId, q.Subject.Tenant)
	const advice = "which is the limit; try again when some have been decided"
	switch {
	case err != nil:
		return nil, err
	case open.OfTask >= maxPendingOfTask:
		return refuse("", gatev1.Cause_CAUSE_LIMIT, "the task has %d approvals pending, %s", maxPendingOfTask, advice), nil
	case open.OfKey >= maxPendingOfKey:
		return refuse("", gatev1.Cause_CAUSE_LIMIT, "the tasks of key %s have %d approvals pending, %s", q.Subject.KeyId, maxPendingOfKey, advice), nil
	case open.OfTenant >= maxPendingOfTenant:
		return refuse("", gatev1.Cause_CAUSE_LIMIT, "the tenant has %d approvals pending, %s", maxPendingOfTenant, advice), nil
	case open.HeldBytes+heldBytes > maxHeldBytes:
		return refuse("", gatev1.Cause_CAUSE_LIMIT, "the tenant's pending approvals would hold over %d MiB, %s", maxHeldBytes>>20, advice), nil
	}
	return nil, nil
}

func (q *question) insert(ctx context.Context, a *approval) (err error) {
	row := db.InsertApprovalParams{
		Tenant: a.Tenant, ID: a.ID, TaskID: a.TaskID, SandboxID: a.SandboxID, KeyID: a.KeyID, Kind: a.Kind, ParentID: a.ParentID,
		Slot: q.slot, Digest: a.Digest, PolicyDigest: q.Subject.PolicyDigest, IsWrite: q.isWrite,
		HeldBytes: a.HeldBytes, State: a.State, CreatedAt: q.now, ExpiresAt: a.ExpiresAt,
	}
	// Reads and connections that no person decides have nothing to share with their like.
	if a.State == approved && (q.kind == policy.KindConnection || q.isRead()) {
		row.Slot = nil
	}
	if row.Body, _ = q.body(); a.HeldBytes == 0 {
		row.Body = row.Body[:min(len(row.Body), describe.ShownBytes)]
	}
	if request := q.Intent.GetRequest(); request != nil {
		request.Body = nil
	} else if call := q.Intent.GetCall(); call != nil {
		call.Call.Arguments, call.Request = "", nil
	}
	if row.Record, err = proto.Marshal(a.record); err != nil {
		return err
	}
	if row.Intent, err = proto.Marshal(q.Intent); err != nil {
		return err
	}
	return q.InsertApproval(ctx, row)
}
