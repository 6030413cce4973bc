package mcp

import (
	"context"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

const ticketA = `{"title": "a"}`

func TestRepeatsOfARiskyCallJoinOneApprovalAndOneWrite(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "ticket")
	first := w.call("tickets.create", ticketA)
	failedWith(t, first, "approval_pending", first.ApprovalId)
	var repeats []<-chan *toolsv1.CallResult
	for range 5 {
		repeats = append(repeats, w.begin(t.Context(), w.agent.GetKey(), "tickets_create", ` { "title" : "\u0061" } `, time.Minute))
	}
	w.approve(w.pending())
	made := 0
	for _, repeat := range repeats {
		result := <-repeat
		stack.Contains(t, result.GetOutputJson(), `"id":1`)
		stack.Equal(t, "the approval", result.GetApprovalId(), first.ApprovalId)
		if !result.GetReplayed() {
			made++
		}
	}
	stack.Equal(t, "calls that were no replay", made, 1)

	for _, other := range []string{`{"title": "b"}`, `{"title": "a", "idempotency_key": "second"}`} {
		changed := w.call("tickets.create", other)
		failedWith(t, changed, "approval_pending")
		stack.Equal(t, "the same approval for "+other, changed.ApprovalId == first.ApprovalId, false)
	}
	failedWith(t, w.call("tickets.create", `{"title": "c", "idempotency_key": "second"}`), "invalid_arguments")
	_, err := w.Approvals.Deny(t.Context(), &v1.DenyRequest{Id: w.call("tickets.create", `{"title": "b"}`).ApprovalId, Comment: "not today"})
	check(t, err)
	failedWith(t, w.call("tickets.create", `{"title": "b"}`), "denied", "not today")
	stack.Equal(t, "filed", w.filed(), `{"title":"a"}`)
}

func TestAPackThatIsRevokedOrChangedWhileACallWaitsDoesNotRun(t *testing.T) {
	t.Parallel()
	manifest, err := os.ReadFile("testdata/packs/ticket/pack.yaml")
	check(t, err)
	for code, change := range map[string]func(*world){
		"denied": func(w *world) {
			_, err := w.admin.Packs.RevokePack(w.t.Context(), &toolsv1.RevokePackRequest{Name: "tickets.create"})
			check(w.t, err)
		},
		"unavailable": func(w *world) {
			stack.AddPack(w.t, w.admin, strings.Replace(string(manifest), "/v1/", "/v2/", 1))
			stack.ApprovePack(w.t, w.admin, "tickets.create", nil)
		},
	} {
		w := newWorld(t, "ticket")
		waiting := w.begin(t.Context(), w.agent.GetKey(), "tickets.create", ticketA, time.Minute)
		id := w.pending()
		change(w)
		w.approve(id)
		failedWith(t, <-waiting, code, "nothing was done")
		stack.Equal(t, "filed", w.filed(), "")
	}
}

// hold keeps the ticket server from answering until release is called. Arrived is closed once it has a ticket.
func (w *world) hold() (arrived <-chan struct{}, release func()) {
	has, taken := context.WithCancel(context.Background())
	held, release := context.WithCancel(w.t.Context())
	w.beforeAnswering(func(http.ResponseWriter, *http.Request) {
		taken()
		<-held.Done()
	})
	return has.Done(), release
}

func await[T any](t *testing.T, what string, from <-chan T) T {
	t.Helper()
	select {
	case got := <-from:
		return got
	case <-time.After(stack.Patience):
		t.Fatal("still waiting for", what)
		panic("unreachable")
	}
}

func TestARiskyCallIsFinishedThoughItsCallerHangsUp(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "ticket")
	w.permitAll()
	arrived, release := w.hold()
	ctx, hangUp := context.WithCancel(t.Context())
	left := w.begin(ctx, w.agent.GetKey(), "tickets.create", ticketA, 0)
	await(t, "the ticket", arrived)
	hangUp()
	<-left
	failedWith(t, w.call("tickets.create", ticketA), "approval_pending", "under way")
	release()
	repeat := <-w.begin(t.Context(), w.agent.GetKey(), "tickets.create", ticketA, time.Minute)
	stack.Contains(t, repeat.GetOutputJson(), `"id":1`)
	stack.Equal(t, "replayed", repeat.GetReplayed(), true)
	stack.Equal(t, "filed", w.filed(), `{"title":"a"}`)
}

func TestAWriteThatGetsNoAnswerIsNotSentAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "ticket")
	w.permitAll()
	w.beforeAnswering(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	for range 2 {
		failedWith(t, w.call("tickets.create", ticketA), "outcome_unknown")
	}
	stack.Equal(t, "filed", w.filed(), `{"title":"a"}`)
}

// It ends the shared tool layer, so it runs alone.
func TestARiskyCallIsFinishedThoughTheServiceStops(t *testing.T) {
	w := newWorld(t, "ticket", "script")
	plain := w.post(sleepCall)
	w.permitAll()
	arrived, release := w.hold()
	left := w.begin(t.Context(), w.agent.GetKey(), "tickets.create", ticketA, 0)
	await(t, "the ticket", arrived)
	check(t, syscall.Kill(w.stack.PID(t, "tools"), syscall.SIGTERM))
	await(t, "the port to close", left)
	stack.Contains(t, plain.rest(), `"error":"unavailable"`, "stopping")
	stack.Equal(t, "the ending of a run without risk", w.awaitRun("finished").Ending, "killed")
	release()
	repeat := await(t, "the next tool layer", w.begin(t.Context(), w.agent.GetKey(), "tickets.create", ticketA, time.Minute))
	stack.Contains(t, repeat.GetOutputJson(), `"id":1`)
	stack.Equal(t, "filed", w.filed(), `{"title":"a"}`)
}
