package calls

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/glovebox-dev/glovebox/internal/ids"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

const permitAll = "permit: [{name: all, kind: call, packs: '*'}]"

func patiently(request *v1.BeginCallRequest) *v1.BeginCallRequest {
	return with(request, func(r *v1.BeginCallRequest) { r.Wait = durationpb.New(20 * time.Second) })
}

func keyed(key string, request *v1.BeginCallRequest) *v1.BeginCallRequest {
	return with(request, func(r *v1.BeginCallRequest) { r.IdempotencyKey = key })
}

// meanwhile begins a call that waits, and returns what waits for its verdict.
func (c *caller) meanwhile(request *v1.BeginCallRequest) func() *call {
	var begun *call
	var err error
	var done sync.WaitGroup
	done.Go(func() { begun, err = c.try(patiently(request)) })
	return func() *call {
		c.t.Helper()
		done.Wait()
		return stack.Must(begun, err)(c.t)
	}
}

func aRiskyCallHappensOnce(w *world) {
	t, agent, request := w.t, w.agent, writing(`{"title":"broken"}`)
	first := agent.begin(with(request, func(r *v1.BeginCallRequest) { r.Wait = durationpb.New(50 * time.Millisecond) })).is("pending")
	first.end("none", "")
	retry := agent.meanwhile(request)
	w.logged(2, "tool.called", "pack", "tickets.create")
	w.approve(first.ApprovalId)
	acting := retry().is("go").again().is("go")
	stack.Equal(t, "the retry's approval", acting.ApprovalId, first.ApprovalId)

	agent.begin(request).is("running")
	repeat := agent.meanwhile(request)
	acting.end("done", "ticket 7")
	replayed := repeat().is("replay")
	stack.Equal(t, "the result", string(replayed.Result)+" "+string(replayed.again().is("replay").Result), "ticket 7 ticket 7")
	replayed.end("none", "") // It did nothing, which says nothing of the first.
	agent.begin(request).is("replay")
	stack.Equal(t, "its record", w.finished(replayed.id)["outcome"]+" "+w.finished(acting.id)["approval"], "replayed "+first.ApprovalId)
	w.logged(1, "grant.spent", "call", acting.id)
	stack.Equal(t, "approvals", len(stack.All(t, w.ListApprovals(t.Context(), glovebox.ApprovalFilter{}))), 1)
	stack.Equal(t, "the outcome", w.approval(first.ApprovalId).Outcome, "answered")

	// It is the same write under the pack's next version, and another in another task or with a key.
	agent.begin(with(request, func(r *v1.BeginCallRequest) { r.Call.Digest = "sha256:next" })).is("replay")
	agent.begin(in("another", request)).is("pending")
	agent.begin(keyed("twice", request)).is("pending")
}

func aGrantIsForOneExactCall(w *world) {
	t, agent := w.t, w.agent
	for name, change := range map[string]func(*v1.BeginCallRequest){
		"arguments": func(r *v1.BeginCallRequest) { r.Call.Arguments += " " },
		"effect":    func(r *v1.BeginCallRequest) { r.Call.Effect = "push another commit" },
		"digest":    func(r *v1.BeginCallRequest) { r.Call.Digest = "sha256:next" },
		"scopes":    func(r *v1.BeginCallRequest) { r.Call.Scopes = []string{"admin"} },
		"isolation": func(r *v1.BeginCallRequest) { r.Call.Isolation = "process" },
		"policy":    func(r *v1.BeginCallRequest) { r.Policy = "egress: {allow: [{host: " + otherHost + "}]}" },
		"request":   func(r *v1.BeginCallRequest) { r.Request = &v1.CallRequest{Method: "POST", Url: other} },
	} {
		request := in(name, writing("{}"))
		approved := agent.begin(request).is("pending").ApprovalId
		w.approve(approved)
		stack.Equal(t, "a call with other "+name+" has the same approval", agent.begin(with(request, change)).is("pending").ApprovalId == approved, false)

		request = keyed("one", request)
		w.approve(agent.begin(request).is("pending").ApprovalId)
		if name == "arguments" || name == "effect" || name == "request" {
			agent.begin(with(request, change)).is("conflict", "idempotency_key")
			agent.begin(request).is("go")
			continue
		}
		// An admin's change must not have the agent take a new key, and so write twice.
		w.approved(agent, with(request, change)).end("done", "once")
		agent.begin(request).is("replay")
	}
	lower := agent.begin(writing("{}")).is("pending").ApprovalId
	w.approve(lower)
	agent.begin(with(writing("{}"), func(r *v1.BeginCallRequest) { r.Risks = []string{"write", "billing"} })).is("pending")
	stack.Equal(t, "the grant for the lower risk", w.approval(lower).State, "void")
}

func effectsSettleAWrite(w *world) {
	for i, c := range []struct {
		effect, result, verdict string
		sameApproval            bool
	}{{"done", "kept", "replay", true}, {"done", "", "gone", true}, {"none", "", "go", true}, {"again", "", "pending", false}, {"unknown", "", "unknown", true}} {
		request := writing(fmt.Sprintf(`{"n":%d}`, i))
		first := w.approved(w.agent, request)
		first.end(c.effect, c.result)
		repeat := w.agent.begin(request).is(c.verdict)
		stack.Equal(w.t, "after "+c.effect+", the same approval", repeat.ApprovalId == first.ApprovalId, c.sameApproval)
		first.end(c.effect, c.result) // A late repeat must not give back what the next call has spent.
		if c.verdict == "go" {
			w.agent.begin(request).is("running")
		}
	}
}

func racingCallsSpendOneGrant(w *world) {
	w.putRules(permitAll)
	var went, replayed atomic.Int32
	var calls sync.WaitGroup
	for range 12 {
		calls.Go(func() {
			switch begun, err := w.agent.try(patiently(writing("{}"))); {
			case err != nil:
				w.t.Error(err)
			case begun.Verdict == "go":
				went.Add(1)
				_, _ = w.agent.Calls.EndCall(w.t.Context(), &v1.EndCallRequest{Id: begun.id, Outcome: "ok", Effect: "done", Result: []byte("once")})
			case string(begun.Result) == "once":
				replayed.Add(1)
			}
		})
	}
	calls.Wait()
	stack.Equal(w.t, "calls that went ahead, and replays", fmt.Sprint(went.Load(), replayed.Load()), "1 11")
}

func aDenialAnswersRepeats(w *world) {
	waiting := w.agent.meanwhile(writing("{}"))
	id := w.pending("call").Id
	stack.Must(w.Approvals.Deny(w.t.Context(), &v1.DenyRequest{Id: id, Comment: "not today"}))(w.t)
	details := w.finished(waiting().is("denied", "not today").id)
	stack.Equal(w.t, "its record", details["outcome"]+" "+details["approval"], "denied "+id)
	stack.Equal(w.t, "a repeat's approval", w.agent.begin(writing("{}")).is("denied", "not today").ApprovalId, id)
}

func writeLimitsCountCalls(w *world) {
	w.putRules(permitAll)
	w.configure(&v1.TenantSettings{KeyWritesPerHour: new(uint32(2))})
	runner := w.role("runner")
	task := stack.Must(runner.plain.CreateTask(w.t.Context(), &v1.CreateTaskRequest{Policy: "limits: {writes: 1}"}))(w.t).Id
	runner.begin(in(task, writing(`{"n":1}`))).is("go").end("done", "one")
	runner.begin(in(task, writing(`{"n":2}`))).is("limit", "limits.writes of 1")
	runner.begin(in(task, writing(`{"n":1}`))).is("replay")
	runner.begin(in("second", writing("{}"))).is("go")
	runner.begin(in("third", writing("{}"))).is("limit", "key_writes_per_hour")

	// A task that calls have made can live for months, so its writes are counted by the hour.
	w.configure(&v1.TenantSettings{KeyWritesPerHour: new(uint32(1000))})
	standing := w.agent.begin(writing(`{"n":1}`)).is("go").TaskId
	w.sql("gate", "INSERT INTO uses (tenant, counter, number) SELECT $1, $2, generate_series(2, 99)", w.tenant, "task "+standing)
	w.sql("gate", "UPDATE counts SET writes = 5000 WHERE task_id = $1", standing)
	w.agent.begin(writing(`{"n":100}`)).is("go")
	w.agent.begin(writing(`{"n":101}`)).is("limit", "100 risky writes within an hour")
	w.sql("gate", "UPDATE uses SET used_at = used_at - interval '1 hour' WHERE tenant = $1", w.tenant)
	stack.Equal(w.t, "the task an hour later", w.agent.begin(writing(`{"n":101}`)).is("go").TaskId, standing)
}

func noKeyThrottlesTheEndOfAnothersCall(w *world) {
	t, acting, noisy := w.t, w.approved(w.agent, writing("{}")), w.role("agent")
	w.configure(&v1.TenantSettings{RequestsPerSecond: new(uint32(1))})
	stack.Eventually(t, func() error {
		err := stack.ErrOf(noisy.Calls.EndCall(t.Context(), &v1.EndCallRequest{Id: ids.Call.New(), Outcome: "invalid_arguments", Effect: "none"}))
		if connect.CodeOf(err) != connect.CodeResourceExhausted {
			return fmt.Errorf("the record of a refusal got %w", err)
		}
		return nil
	})
	for range 3 {
		check(t, acting.keep())
	}
	acting.end("done", "kept")
	acting.end("done", "kept")
}

func nobodyApprovesTheirOwnCall(w *world) {
	t := w.t
	approve := func(owner, id string) error {
		return stack.ErrOf(w.key(&v1.CreateKeyRequest{Role: "approver", Owner: owner}).plain.Approvals.Approve(t.Context(), &v1.ApproveRequest{Id: id}))
	}
	waiting := w.agent.begin(writing("{}")).is("pending")
	stack.Refused(t, approve("developer", waiting.ApprovalId), connect.CodePermissionDenied, "two-person")

	// Even a call that only reads shapes the task.
	w.role("admin").begin(in(waiting.TaskId, reading("{}"))).is("go")
	stack.Refused(t, approve("a-admin", waiting.ApprovalId), connect.CodePermissionDenied, "two-person")
	check(t, approve("security", waiting.ApprovalId))
	waiting.again().is("go")
}

func aCallSurvivesTheAPI(w *world) {
	acting, waiting := w.approved(w.agent, writing(`{"n":1}`)), w.agent.begin(writing(`{"n":2}`)).is("pending")
	// As if the API had died between spending the grant and noting that.
	unheard := w.approved(w.agent, writing(`{"n":3}`))
	w.sql("api", "UPDATE calls SET verdict = '' WHERE id = $1", unheard.id)
	w.stack.Services["api"].Kill(w.t)
	w.stack.Services["api"].Start(w.t)
	w.Close()
	w.agent.Close()

	check(w.t, acting.keep())
	acting.end("done", "kept")
	w.agent.begin(writing(`{"n":1}`)).is("replay")
	w.approve(waiting.ApprovalId)
	waiting.again().is("go")
	w.agent.begin(writing(`{"n":3}`)).is("running")
	unheard.again().is("go")
	w.logged(1, "grant.spent", "call", unheard.id)
}

func aRestartVoidsACallsGrant(w *world) {
	granted := w.agent.begin(writing("{}")).is("pending")
	w.approve(granted.ApprovalId)
	w.stack.RestartPostgres(w.t)
	var retry *call
	var old *v1.Approval
	stack.Eventually(w.t, func() (err error) { // Each connection fails once.
		if retry, err = w.agent.try(writing("{}")); err == nil {
			old, err = w.GetApproval(w.t.Context(), granted.ApprovalId)
		}
		return err
	})
	stack.Equal(w.t, "the approval is the same", retry.is("pending").ApprovalId == granted.ApprovalId, false)
	stack.Equal(w.t, "the old one", old.State, "void")
}

func onlyRiskyCallsNeedTheGate(w *world) {
	w.stack.Services["gate"].Kill(w.t)
	defer w.stack.Services["gate"].Start(w.t)
	w.agent.begin(reading("{}")).is("go").end("done", "")
	w.agent.begin(sending("GET", shop)).is("go")
	stack.Refused(w.t, stack.ErrOf(w.agent.try(writing(`{"n":1}`))), connect.CodeUnavailable, "the gate")
}
