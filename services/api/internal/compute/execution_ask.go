package compute

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"strings"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/gatev1"
	"github.com/glovebox-dev/glovebox/internal/grant"
	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/internal/pace"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/admit"
	"github.com/glovebox-dev/glovebox/services/api/internal/approvals"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// admitted is what reserve has made of an order.
type admitted struct {
	task   db.Task
	plan   admit.Plan
	files  []*v1.Input
	labels []string
}

// passGate returns nil for an order that needs no approval, or has one for exactly this.
// For any other it opens one, and returns the [*Execution] that waits for it.
func (s *Service) passGate(ctx context.Context, p *auth.Principal, o order, a admitted) error {
	parsed, err := s.permits.Parse(a.task.Policy)
	if err != nil || len(parsed.Declared()) == 0 && !slices.Contains(a.labels, admit.PII) && o.approved == nil {
		return err
	} else if o.call != nil {
		return fault.Precondition("inputs: one that is labelled pii needs an approval of its execution, which the sandbox of a tool call cannot have")
	}
	risks, err := s.permits.DeclaredRisks(ctx, p.Tenant.Name, parsed)
	if err != nil {
		return err
	}
	var reasons []string
	if len(parsed.Declared()) > 0 {
		reasons = append(reasons, "the policy declares "+strings.Join(parsed.Declared(), ", "))
	}
	if slices.Contains(a.labels, admit.PII) {
		risks, reasons = append(risks, admit.PII), append(reasons, piiReason(o))
	}
	for _, mount := range o.mounts {
		use := "it writes to volume "
		if mount.ReadOnly {
			use = "it reads volume "
		}
		reasons = append(reasons, use+mount.Name)
	}
	if o.from != nil {
		reasons = append(reasons, "it starts from snapshot "+o.from.ID+" of sandbox "+o.from.SandboxID)
	}
	shown := &v1.Execution{
		RunId: o.runID, Command: o.command, Policy: a.task.Policy, Isolation: a.plan.Shape.Isolation, Template: a.plan.Template,
		EnvNames: o.envNames(), Covers: parsed.Declared(), MaxWrites: parsed.Limits().Writes,
	}
	intent := &gatev1.Intent{Risks: slices.Compact(slices.Sorted(slices.Values(risks))), Reason: strings.Join(reasons, "; "), Act: &gatev1.Intent_Execution{Execution: shown}}

	sandboxID := ids.Sandbox.New()
	if o.approved != nil {
		sandboxID = o.approved.SandboxID
	}
	request, err := inTask(o.SandboxRequest, a.task.ID)
	if err != nil {
		return err
	}
	parts := [][]byte{[]byte(sandboxID), []byte(a.task.Policy), []byte(strings.Join(intent.Risks, ",")), []byte(shown.Isolation), []byte(a.plan.Shape.Template), request}
	for _, mount := range o.mounts {
		parts = append(parts, []byte(mount.ID))
	}
	// Otherwise one could write to a volume after the ask, and then approve it.
	for _, writer := range slices.Compact(slices.Sorted(slices.Values(o.volumeMarks.Askers))) {
		if writer != p.Owner {
			parts = append(parts, []byte(writer))
		}
	}
	for _, file := range a.files {
		sum := sha256.Sum256(file.Content)
		input := &v1.ExecutionInput{Name: file.Name, Size: uint64(len(file.Content))}
		if len(a.labels) == 0 { // A short labelled input could be guessed from its hash.
			input.Sha256 = hex.EncodeToString(sum[:])
		}
		parts, shown.Inputs = append(parts, sum[:]), append(shown.Inputs, input)
	}
	if intent.Digest = grant.Digest(parts...); o.approved == nil {
		a.task.Labels = a.labels // The task gets them only when it gets the inputs.
		settings, err := o.shownWhileWaiting()
		if err != nil {
			return err
		}
		return s.ask(ctx, p, o, a.task, intent, db.InsertExecutionParams{SandboxID: sandboxID, Request: request, Settings: settings})
	} else if !bytes.Equal(intent.Digest, o.approved.Digest) {
		return fault.Precondition("its policy, risks, isolation, template, inputs, volumes or their writers are no longer those that were approved; ask again")
	}
	return nil
}

func piiReason(o order) string {
	if slices.Contains(o.volumeMarks.Labels, admit.PII) {
		return "a volume is labelled pii"
	}
	return "an input is labelled pii"
}

// inTask encodes a request as one that joins its task, whose policy is settled.
func inTask(req admit.SandboxRequest, taskID string) ([]byte, error) {
	joining := proto.Clone(req.(proto.Message))
	switch r := joining.(type) {
	case *v1.CreateRunRequest:
		r.TaskId, r.Policy, r.PolicyName = taskID, "", ""
	case *v1.CreateSandboxRequest:
		r.TaskId, r.Policy, r.PolicyName = taskID, "", ""
	}
	return proto.MarshalOptions{Deterministic: true}.Marshal(joining)
}

// ask commits an execution before it asks the gate, so that a repeat of the call opens no second approval.
func (s *Service) ask(ctx context.Context, p *auth.Principal, o order, task db.Task, intent *gatev1.Intent, row db.InsertExecutionParams) error {
	// Not the caller's: one that hangs up must not leave it half made.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), askGrace/2)
	defer cancel()
	task.Tenant = p.Tenant.Name
	row.Tenant, row.RunID, row.TaskID, row.KeyID, row.OwnerKeyID = task.Tenant, o.runID, task.ID, p.KeyID, task.KeyID
	row.Isolation, row.Command, row.Risks, row.Digest = intent.GetExecution().Isolation, o.command, intent.Risks, intent.Digest
	row.Streamed, row.CreatedAt = o.streamed, now()
	newTask := o.GetTaskId() == ""
	err := s.store.Tx(ctx, func(q *db.Queries) error {
		if err := o.claim.Record(ctx, q, cmp.Or(o.runID, row.SandboxID)); err != nil {
			return err
		}
		if err := checkWaitingRoom(ctx, q, row); err != nil {
			return err
		}
		if newTask {
			if _, err := q.InsertTask(ctx, db.InsertTaskParams{Tenant: task.Tenant, ID: task.ID, KeyID: task.KeyID, Policy: task.Policy, CoAskers: task.CoAskers}); err != nil {
				return err
			}
		}
		return q.InsertExecution(ctx, row)
	})
	if err != nil {
		return err
	}
	approvalID, err := s.approvals.Ask(ctx, task, row.SandboxID, intent)
	if err != nil {
		forget := db.ForgetExecutionParams{Tenant: row.Tenant, SandboxID: row.SandboxID, NewTask: newTask, Token: o.claim.Token}
		return cmp.Or(s.persist(func(ctx context.Context) error { return s.store.ForgetExecution(ctx, forget) }), err)
	}
	if err := s.persist(func(ctx context.Context) error {
		return s.store.SetExecutionApproval(ctx, row.Tenant, row.SandboxID, approvalID)
	}); err != nil {
		return err
	}
	waiting, err := s.Execution(ctx, p, row.SandboxID)
	if err != nil {
		return err
	}
	return waiting
}

// checkWaitingRoom also bounds the executions that are approved and wait for quota, which the gate does not count.
func checkWaitingRoom(ctx context.Context, q *db.Queries, next db.InsertExecutionParams) error {
	const maxOfKey, maxOfTenant, maxBytes = 256, 1024, 1 << 30
	if err := q.LockTenantStorage(ctx, next.Tenant); err != nil {
		return err
	}
	waiting, err := q.CountWaitingExecutions(ctx, next.KeyID, next.Tenant)
	if err == nil && (waiting.OfKey >= maxOfKey || waiting.OfTenant >= maxOfTenant || waiting.Bytes+int64(len(next.Request)) > maxBytes) {
		return fault.New(connect.CodeResourceExhausted, "too many runs and sandboxes wait for an approval or for room: a key may have %d, and a tenant %d with %d MiB of requests; try again when some have started",
			maxOfKey, maxOfTenant, maxBytes>>20)
	}
	return err
}

// unlessWaiting takes what a create has come to. Where that is an execution that waits or was
// denied, it returns that as the error; one that a standing permit lets start, it waits for.
func (s *Service) unlessWaiting(ctx context.Context, p *auth.Principal, earlier string, failure error) (objectID string, err error) {
	e, asked := errors.AsType[*Execution](failure)
	if !asked {
		if failure != nil || earlier == "" {
			return "", failure
		}
		if e, err = s.Execution(ctx, p, earlier); connect.CodeOf(err) == connect.CodeNotFound {
			return earlier, nil
		} else if err != nil {
			return "", err
		}
	}
	for e.State == executionWaiting && e.ApprovalID == "" { // The call that this one repeats is asking the gate.
		s.starterOf(ctx, e.Tenant, e.SandboxID)
		if err := pace.Pause(ctx, lookAgain); err != nil {
			return "", err
		}
		if e, err = s.Execution(ctx, p, e.SandboxID); connect.CodeOf(err) == connect.CodeNotFound {
			return "", errEarlierRefused()
		} else if err != nil {
			return "", err
		}
	}
	if e.State == executionWaiting {
		s.starterOf(ctx, e.Tenant, e.SandboxID)
		if !errors.Is(s.approvals.Redeem(ctx, e.use(), 0), approvals.ErrPending) {
			if e, err = s.AwaitExecution(ctx, p, e, restartPatience); err != nil {
				return "", err
			}
		}
	}
	if !e.Started() {
		return "", e
	}
	return cmp.Or(e.RunID, e.SandboxID), nil
}
