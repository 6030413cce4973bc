package compute

import (
	"cmp"
	"context"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/services/api/internal/admit"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// toolCall is the call that a sandbox is made for, and the policy that the sandbox brings.
type toolCall struct{ id, approvalID, policy string }

// joining is a request as one that joins a task, and asks for no policy of the task.
type joining struct {
	admit.SandboxRequest
	taskID string
}

func (j joining) GetTaskId() string   { return j.taskID }
func (joining) GetPolicy() string     { return "" }
func (joining) GetPolicyName() string { return "" }

// taskOfOrder returns an order's task, with the policy that the sandbox will run under.
// It makes the order of a tool call one that joins the call's task.
func (s *Service) taskOfOrder(ctx context.Context, p *auth.Principal, o *order) (db.Task, error) {
	switch {
	case o.GetCallId() == "" && p.Delegated:
		return db.Task{}, fault.Denied("call_id: the tool layer makes a sandbox only for a call")
	case o.GetCallId() == "":
		return s.taskFor(ctx, p, o)
	}
	row, err := s.callUnderWay(ctx, p, o.GetCallId())
	if err != nil {
		return db.Task{}, err
	}
	task := row.Task
	if o.from != nil {
		return task, fault.Invalid("snapshot_id", "cannot go with call_id")
	} else if cmp.Or(o.GetTaskId(), task.ID) != task.ID {
		return task, fault.Invalid("task_id", "call %s belongs to task %s; leave it out", o.GetCallId(), task.ID)
	}
	if task.Policy, err = s.permits.Text(ctx, p, o); err != nil {
		return task, err
	} else if _, err := admit.CallPolicy(task.Policy, s.permits.Parse); err != nil {
		return task, err
	}
	o.call = &toolCall{id: o.GetCallId(), approvalID: row.ApprovalID, policy: task.Policy}
	o.SandboxRequest = joining{o.SandboxRequest, task.ID}
	return task, s.AdmitWork(p, task)
}

// callUnderWay returns a call that the tool layer is doing for the key.
func (s *Service) callUnderWay(ctx context.Context, p *auth.Principal, id string) (row db.GetCallWithTaskRow, err error) {
	if !p.Delegated {
		return row, auth.DenyRole("call_id: only the tool layer may give one")
	}
	row, err = store.Find(ctx, s.store.GetCallWithTask, ids.Call.Valid, "call", p.Tenant.Name, id)
	switch {
	case err != nil:
	case row.KeyID != p.KeyID:
		err = fault.NotFound("call", id)
	case row.Outcome != "":
		err = fault.Precondition("call %s has ended", id)
	case row.Verdict != "go":
		err = fault.Precondition("call %s has not been let go ahead", id)
	}
	return row, err
}

// checkCallIn checks the call, if any, that a command in a live sandbox is part of. That call's grant covers nothing there.
func (s *Service) checkCallIn(ctx context.Context, p *auth.Principal, id string, sandbox db.Sandbox) error {
	if id == "" {
		return nil
	}
	row, err := s.callUnderWay(ctx, p, id)
	if err == nil && row.Task.ID != sandbox.TaskID {
		return fault.Invalid("call_id", "call %s belongs to task %s, and sandbox %s to another", id, row.Task.ID, sandbox.ID)
	}
	return err
}

// policyOf returns the policy that a sandbox runs under.
func policyOf(sandbox db.Sandbox, ofTask string) string {
	if sandbox.CallID != "" {
		return sandbox.CallPolicy
	}
	return ofTask
}

// isSealed reports whether a key must keep out of a sandbox. A call's grant is for what the pack does:
// a command or a file of the caller's own would turn it to anything else.
func isSealed(p *auth.Principal, sandbox db.Sandbox) bool {
	return sandbox.CallApprovalID != "" && !p.Delegated
}

func errSealed(sandbox db.Sandbox) error {
	return fault.Denied("sandbox %s does what approval %s allows, so only the tool layer may act in it; it can be killed", sandbox.ID, sandbox.CallApprovalID)
}

func (s *Service) checkUnsealed(ctx context.Context, p *auth.Principal, sandboxID string) error {
	sandbox, err := s.GetSandbox(ctx, p, sandboxID)
	if err == nil && isSealed(p, sandbox) {
		return errSealed(sandbox)
	}
	return err
}
