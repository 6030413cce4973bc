package gate

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/durationpb"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestExecutions(t *testing.T) {
	inOneInstance(t, map[string]func(*world){
		"asked once and capped":    askedOnce,
		"denied or withdrawn":      neverStarts,
		"a grant is not shared":    grantIsNotShared,
		"only what was approved":   onlyWhatWasApproved,
		"by standing rules":        executionRules,
		"with a pii input":         piiInput,
		"uninspected connections":  uninspected,
		"waits for room":           waitsForRoom,
		"a repeat makes no second": repeatedCreate,
	})
}

const declaring = charging + "risk: [billing]\n"

// wait asks for a run as the runner, which must come back waiting.
func (w *world) wait(request *v1.CreateRunRequest) *v1.Run {
	w.t.Helper()
	request.Isolation = "process"
	run, err := w.runner.Runs.CreateRun(w.t.Context(), request)
	check(w.t, err)
	stack.Equal(w.t, "the state", run.State, "waiting")
	return run
}

// result waits until a run has finished or is denied.
func (w *world) result(id string) (run *v1.Run) {
	w.t.Helper()
	stack.Eventually(w.t, func() (err error) {
		run, err = w.Runs.GetRun(w.t.Context(), &v1.GetRunRequest{Id: id, Wait: durationpb.New(5 * time.Second)})
		if err == nil && run.State != "finished" && run.State != "denied" {
			err = fmt.Errorf("the run is %s", run.State)
		}
		return err
	})
	return run
}

func (w *world) sandboxCount() int {
	return len(stack.All(w.t, w.ListSandboxes(w.t.Context(), glovebox.SandboxFilter{State: "all"})))
}

func askedOnce(w *world) {
	const script = "for n in 1 1 2 3 4; do curl -s -o /dev/null -w '%{http_code} ' -d $n " + shop + "; done"
	policy := charging + "risk: [shop]\nlimits: {writes: 3}"
	run := w.wait(&v1.CreateRunRequest{Command: []string{"sh", "-c", script}, Policy: policy, Env: map[string]string{"PASSWORD": "hidden-value"}})
	a := w.pending()
	shown := a.Execution
	stack.Equal(w.t, "what is shown", fmt.Sprint(a.Id, a.Risks, shown.RunId, shown.Command[2], shown.Policy, shown.EnvNames, shown.MaxWrites),
		fmt.Sprint(run.ApprovalId, []string{"billing"}, run.Id, script, policy, []string{"PASSWORD"}, 3))
	stack.Equal(w.t, "whether a value shows", strings.Contains(a.String(), "hidden-value"), false)
	stack.Equal(w.t, "sandboxes before the approval", w.sandboxCount(), 0)
	w.approve(a.Id)
	done := w.result(run.Id)
	stack.Equal(w.t, "the run", done.SandboxId+" "+done.Stdout, run.SandboxId+" 200 200 200 200 429 ")
	stack.Equal(w.t, "arrivals", w.bodies(), "1 2 3")
	stack.Equal(w.t, "approvals", len(w.approvals("")), 1)
}

func neverStarts(w *world) {
	t := w.t
	request := &v1.CreateRunRequest{Command: []string{"true"}, Policy: declaring}
	for why, end := range map[string]func(*v1.Run) error{
		"not today": func(run *v1.Run) error { w.deny(run.ApprovalId, "not today"); return nil },
		"withdrew":  func(run *v1.Run) error { _, err := w.runner.Sandbox(run.SandboxId).Kill(t.Context()); return err },
		"stopped": func(run *v1.Run) error {
			_, err := w.Tasks.StopTask(t.Context(), &v1.StopTaskRequest{Id: run.TaskId})
			return err
		},
	} {
		run := w.wait(request)
		_, err := w.key("runner", "other").Sandbox(run.SandboxId).Kill(t.Context())
		stack.Refused(t, err, connect.CodePermissionDenied, "belongs to")
		_, err = w.stack.Client.Runs.GetRun(t.Context(), &v1.GetRunRequest{Id: run.Id})
		stack.Refused(t, err, connect.CodeNotFound, run.Id)
		check(t, end(run))
		done := w.result(run.Id)
		stack.Contains(t, done.State+" "+w.approval(run.ApprovalId).State+" "+done.Message, "denied denied ", why)
		_, err = w.Approvals.Approve(t.Context(), &v1.ApproveRequest{Id: run.ApprovalId})
		stack.Refused(t, err, connect.CodeFailedPrecondition, why)
	}
	stack.Equal(t, "sandboxes", w.sandboxCount(), 0)
}

func grantIsNotShared(w *world) {
	b := w.box(declaring + "limits: {writes: 3}")
	b.curl(charge).is(200)
	other := w.beside(b)
	stack.Equal(w.t, "approvals of two sandboxes", len(w.approvals("approved")), 2)
	other.curl(charge + "0").is(200)

	// The approver saw neither this risk nor, below, this policy.
	held := func(b box, amount string) {
		sent := b.send(charge + amount)
		w.deny(w.pending().Id, "")
		sent().is(403)
	}
	w.store("deploy")
	held(b, "1")
	w.store("billing")
	_, err := w.Policies.ApplyPolicy(w.t.Context(), &v1.ApplyPolicyRequest{TaskId: b.Created.TaskId, Policy: declaring + "limits: {writes: 3} # changed"})
	check(w.t, err)
	held(b, "2")
	stack.Equal(w.t, "arrivals", len(w.arrived()), 2)
}

func onlyWhatWasApproved(w *world) {
	run := w.wait(&v1.CreateRunRequest{Command: []string{"true"}, Policy: "risk: [billing]"})
	_, err := w.Policies.ApplyPolicy(w.t.Context(), &v1.ApplyPolicyRequest{TaskId: run.TaskId, Policy: declaring})
	check(w.t, err)
	w.approveAsAnother(run.ApprovalId)
	stack.Contains(w.t, w.result(run.Id).Message, "no longer those that were approved")
	stack.Equal(w.t, "sandboxes", w.sandboxCount(), 0)
}

func executionRules(w *world) {
	request := &v1.CreateRunRequest{Command: []string{"sh", "-c", "curl -s " + charge}, Policy: declaring, Isolation: "process"}
	w.putRules("deny: [{name: frozen, risks: [billing]}]")
	_, err := w.runner.Runs.CreateRun(w.t.Context(), request)
	stack.Refused(w.t, err, connect.CodePermissionDenied, "frozen")
	stack.Equal(w.t, "tasks", len(stack.All(w.t, w.ListTasks(w.t.Context()))), 0)
	w.putRules("permit: [{name: nightly, kind: execution, risks: [billing]}]")
	run, err := w.runner.Runs.CreateRun(w.t.Context(), request)
	check(w.t, err)
	stack.Equal(w.t, "the run", run.State+" "+run.Stdout, "finished reply 1")
	request.Inputs = []*v1.Input{{Name: "a", Label: "confidential"}}
	stack.Equal(w.t, "the labels of what the permit does not accept", fmt.Sprint(w.approval(w.wait(request).ApprovalId).Labels), "[confidential]")
}

func piiInput(w *world) {
	t := w.t
	run := w.wait(&v1.CreateRunRequest{Command: []string{"cat", "/inputs/a"}, Inputs: []*v1.Input{{Name: "a", Content: []byte("private"), Label: "pii"}}})
	a := w.pending()
	stack.Equal(t, "what is shown", fmt.Sprint(a.Risks, a.Execution.Inputs[0].Name, a.Execution.Inputs[0].Sha256), "[pii]a")
	w.approveAsAnother(a.Id)
	stack.Equal(t, "the output, to an admin", w.result(run.Id).Stdout, "private")
	task, err := w.Tasks.GetTask(t.Context(), &v1.GetTaskRequest{Id: run.TaskId})
	check(t, err)
	stack.Equal(t, "labels", fmt.Sprint(task.Labels), "[pii]")

	add := func(b box) error {
		_, err := b.AddInputWith(t.Context(), "a", strings.NewReader("private"), glovebox.InputOptions{Label: "pii"})
		return err
	}
	stack.Refused(t, add(w.box("risk: [billing]")), connect.CodeFailedPrecondition, "risk: [pii]")
	check(t, add(w.box("risk: [pii]")))
}

func uninspected(w *world) {
	w.putRules("permit: [{name: all, host: other.example}]")
	for _, how := range []string{"tls: passthrough", "protocol: tcp, port: 443"} {
		policy, before := "egress: {allow: [{host: other.example, "+how+"}]}\n", len(w.arrived())
		w.box(policy).curl("-k https://other.example/").is(403, "risk: [write]")
		b := w.box(policy + "risk: [write]\nlimits: {writes: 2}")
		for _, status := range []int{200, 200, 429} {
			b.curl("-k https://other.example/").is(status)
		}
		stack.Equal(w.t, "arrivals", len(w.arrived())-before, 2)
	}
}

func waitsForRoom(w *world) {
	_, err := w.stack.Client.Tenants.UpdateTenant(w.t.Context(), &v1.UpdateTenantRequest{Name: w.tenant, Settings: &v1.TenantSettings{MaxSandboxes: new(uint32(1))}})
	check(w.t, err)
	b := w.box("")
	run := w.wait(&v1.CreateRunRequest{Command: []string{"echo", "in"}, Policy: declaring})
	w.approve(run.ApprovalId)
	w.awaitOutcome(run.ApprovalId, "used")
	b.sh("sleep 0.3")
	_, err = b.Kill(w.t.Context())
	check(w.t, err)
	stack.Equal(w.t, "the output", w.result(run.Id).Stdout, "in\n")

	for range 256 {
		w.wait(&v1.CreateRunRequest{Command: []string{"true"}, Policy: "risk: [write]"})
	}
	_, err = w.runner.Runs.CreateRun(w.t.Context(), &v1.CreateRunRequest{Command: []string{"true"}, Policy: "risk: [write]", Isolation: "process"})
	stack.Refused(w.t, err, connect.CodeResourceExhausted, "a key may have 256")
}

func repeatedCreate(w *world) {
	create := func() (*v1.Run, error) {
		ctx, call := connect.NewClientContext(w.t.Context())
		call.RequestHeader().Set("Idempotency-Key", "one")
		return w.runner.Runs.CreateRun(ctx, &v1.CreateRunRequest{Command: []string{"echo", "once"}, Policy: declaring, Isolation: "process"})
	}
	var creates sync.WaitGroup
	runs := make([]*v1.Run, 8)
	for i := range runs {
		creates.Go(func() { runs[i], _ = create() })
	}
	creates.Wait()
	a := w.pending()
	for _, run := range runs {
		stack.Equal(w.t, "a repeat", run.GetId()+" "+run.GetApprovalId(), a.Execution.RunId+" "+a.Id)
	}
	w.approve(a.Id)
	run, err := create()
	check(w.t, err)
	stack.Equal(w.t, "a repeat after the approval", run.Id+" "+run.Stdout, a.Execution.RunId+" once\n")
	stack.Equal(w.t, "sandboxes", w.sandboxCount(), 1)
}

func TestWaitingOutlastsRestarts(t *testing.T) {
	inOneInstance(t, map[string]func(*world){"restarts": func(w *world) {
		sent := w.box(charging).send(charge)
		held := w.pending().Id
		run := w.wait(&v1.CreateRunRequest{Command: []string{"sh", "-c", "curl -s " + charge + "0"}, Policy: declaring})
		w.stack.Kill(w.t, "api")
		w.stack.Kill(w.t, "gate")
		w.approve(held)
		sent().is(200, "reply 1")
		w.stack.Restart(w.t)
		w.approve(run.ApprovalId)
		stack.Equal(w.t, "the run", w.result(run.Id).Stdout, "reply 2")
	}})
}
