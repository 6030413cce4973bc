package artifacts

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func (c caller) approve(t testing.TB, id string) {
	t.Helper()
	stack.Must(c.Approvals.Approve(t.Context(), &v1.ApproveRequest{Id: id}))(t)
}

// ask promotes an artifact with a key that cannot approve that, and returns the approval's id.
func (c caller) ask(t testing.TB, id string) string {
	t.Helper()
	a := stack.Must(c.promote(t, id))(t)
	if a.State != "staged" || a.ApprovalId == "" {
		t.Fatalf("%v does not wait", a)
	}
	return a.ApprovalId
}

func (c caller) awaitDenial(t testing.TB, approvalID string) {
	t.Helper()
	stack.Eventually(t, func() error {
		if approval := stack.Must(c.GetApproval(t.Context(), approvalID))(t); approval.State != "denied" {
			return fmt.Errorf("%v is not denied", approval)
		}
		return nil
	})
}

func TestAnAdminOfDefaultPromotesAtOnce(t *testing.T) {
	t.Parallel()
	admin := operator(stack.Shared(t))
	first, second := admin.stage(t, "first"), admin.stage(t, "second")
	stack.Refused(t, stack.ErrOf(admin.Artifacts.PromoteArtifact(t.Context(), &v1.PromoteArtifactRequest{Id: first.Id, Sha256: second.Sha256})),
		connect.CodeFailedPrecondition, "sha256")
	for content, a := range map[string]*v1.Artifact{"first": first, "second": second} {
		for range 2 {
			a = stack.Must(admin.Artifacts.PromoteArtifact(t.Context(), &v1.PromoteArtifactRequest{Id: a.Id, Sha256: strings.ToUpper(a.Sha256)}))(t)
			stack.Equal(t, "the artifact", a.State+" "+a.PublishedAs, "promoted default/"+a.Id+"/report.txt")
		}
		stack.Equal(t, "what is published", string(stack.Must(os.ReadFile(filepath.Join(admin.folder("published"), a.Id, "report.txt")))(t)), content)
		stack.Equal(t, "what is read", stack.Must(admin.read(t, a.Id))(t), content)
		stack.Equal(t, "the approval", stack.Must(admin.GetApproval(t.Context(), a.ApprovalId))(t).GetPromotion().GetSha256(), hashOf(content))
		stack.Refused(t, stack.ErrOf(admin.reject(t, a.Id)), connect.CodeFailedPrecondition, "no longer")
	}
	admin.awaitObjects(t, "staging", 0)
}

func TestOnlyAnApprovalPublishes(t *testing.T) {
	t.Parallel()
	admin, ctx := newTenant(t), t.Context()
	runner, approver := admin.newKey(t, "runner"), admin.newKey(t, "approver")
	own := admin.stage(t, "own")
	admin.ask(t, own.Id) // Two-person keeps the admin from approving it.

	a := runner.stage(t, "report")
	denied := runner.ask(t, a.Id)
	stack.Equal(t, "the approval of a repeat", runner.ask(t, a.Id), denied)
	stack.Must(approver.Approvals.Deny(ctx, &v1.DenyRequest{Id: denied}))(t)
	again := runner.ask(t, a.Id)
	if again == denied || len(admin.objects("published")) > 0 {
		t.Errorf("after the denial of %s it waits for %s, and %v is published", denied, again, admin.objects("published"))
	}
	approver.approve(t, again)
	runner.awaitState(t, a.Id, "promoted")
	stack.Equal(t, "the event's approval", admin.awaitEvent(t, "artifact.promoted").Details["approval"], again)

	stack.Equal(t, "the state once another has promoted it", stack.Must(approver.promote(t, own.Id))(t).State, "promoted")

	a = runner.stage(t, "withdrawn")
	pending := runner.ask(t, a.Id)
	stack.Must(runner.reject(t, a.Id))(t)
	stack.Equal(t, "a rejected artifact's approval", stack.Must(admin.GetApproval(ctx, pending))(t).State, "denied")
	stack.Refused(t, stack.ErrOf(approver.promote(t, a.Id)), connect.CodeFailedPrecondition, "rejected")

	a = runner.stage(t, "stopped")
	stack.Must(admin.Tasks.StopTask(ctx, &v1.StopTaskRequest{Id: a.TaskId}))(t)
	stack.Refused(t, stack.ErrOf(approver.promote(t, a.Id)), connect.CodeFailedPrecondition, "stopped")
	stack.Equal(t, "published objects", len(admin.objects("published")), 2)
}

func TestPromotionReleasesALabelledArtifact(t *testing.T) {
	t.Parallel()
	admin, ctx := newTenant(t), t.Context()
	runner := admin.newKey(t, "runner")
	cleared := admin.newKey(t, "approver", "pii")
	var approving sync.WaitGroup
	approving.Go(func() { // The run itself needs an approval, for its input.
		for event, err := range cleared.WatchEvents(ctx, glovebox.EventFilter{After: "0"}) {
			if err != nil {
				return
			} else if event.Type == "approval.requested" {
				_, _ = cleared.Approvals.Approve(ctx, &v1.ApproveRequest{Id: event.Details["approval"]}) // The run fails without it.
				return
			}
		}
	})
	_, a := runner.stageLabelled(t, "pii")
	approving.Wait()
	for _, guess := range []string{"secret", "other"} {
		stack.Refused(t, stack.ErrOf(runner.Artifacts.PromoteArtifact(ctx, &v1.PromoteArtifactRequest{Id: a.Id, Sha256: hashOf(guess)})),
			connect.CodePermissionDenied, "labelled pii")
	}
	id := runner.ask(t, a.Id)
	stack.Equal(t, "the approval of an approver that is not cleared", admin.newKey(t, "approver").ask(t, a.Id), id)
	approval := stack.Must(runner.GetApproval(ctx, id))(t)
	if stack.Contains(t, fmt.Sprint(approval.Risks), "write", "pii"); strings.Contains(approval.String(), "secret.txt") {
		t.Errorf("the approval tells: %v", approval)
	}
	cleared.approve(t, id)
	runner.holds(t, []*v1.Artifact{runner.awaitState(t, a.Id, "promoted")}, map[string]string{"secret.txt": "secret"})
}

func TestAlteredBytesAreNotPublished(t *testing.T) {
	t.Parallel()
	admin := newTenant(t)
	runner, approver := admin.newKey(t, "runner"), admin.newKey(t, "approver")
	for _, altered := range []string{"pay 900", "pay 10", "pay 1000", ""} {
		a := runner.stage(t, "pay 100")
		approval, object := runner.ask(t, a.Id), filepath.Join(admin.folder("staging"), a.Id)
		if stack.Check(t, os.WriteFile(object, []byte(altered), 0o600)); altered == "" {
			stack.Check(t, os.Remove(object))
		}
		approver.approve(t, approval)
		admin.awaitState(t, a.Id, "rejected")
	}
	// Not even for a moment: that would have left the tenant's folder.
	if _, err := os.Stat(admin.folder("published")); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("%v was published", admin.objects("published"))
	}
	stack.Equal(t, "the event's cause", admin.awaitEvent(t, "artifact.rejected").Details["cause"], "altered")
}

func TestPromotionAndRejectionEndInOneState(t *testing.T) {
	t.Parallel()
	admin := newTenant(t)
	runner, approver := admin.newKey(t, "runner"), admin.newKey(t, "approver")
	published := 0
	for i, a := range stack.Must(runner.Run(t.Context(), process, bash("for i in {1..20}; do echo $i >$i; done")))(t).Artifacts {
		var promotions [2]error
		var rejection error
		var calls sync.WaitGroup
		for j := range promotions {
			calls.Go(func() { promotions[j] = stack.ErrOf(approver.promote(t, a.Id)) })
		}
		for range 3 * i { // Each round meets the promotion at a later step.
			stack.Must(runner.GetArtifact(t.Context(), a.Id))(t)
		}
		_, rejection = runner.reject(t, a.Id)
		calls.Wait()
		switch state := stack.Must(admin.GetArtifact(t.Context(), a.Id))(t).State; {
		case state == "promoted" && rejection != nil && errors.Join(promotions[:]...) == nil:
			published++
		case state != "rejected" || rejection != nil:
			t.Errorf("it is %s; promoting gave %v, and rejecting %v", state, promotions, rejection)
		}
	}
	t.Logf("%d of 20 were promoted", published)
	stack.Equal(t, "published objects", len(admin.objects("published")), published)
	stack.Equal(t, "pending approvals", len(stack.All(t, admin.ListApprovals(t.Context(), glovebox.ApprovalFilter{State: "pending"}))), 0)
	admin.awaitObjects(t, "staging", 0)
}
