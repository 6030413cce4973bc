package volumes

import (
	"fmt"
	"strings"
	"testing"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/images"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestAVolumeKeepsLabels(t *testing.T) {
	t.Parallel()
	tenant := newTenant(t)
	uncleared := stack.Shared(t).ClientFor(t, tenant.NewKey(t, "runner").GetKey())
	writer := newBox(t, tenant.Client, with("data"))
	stack.Must(writer.AddInputWith(t.Context(), "secret", strings.NewReader("marker7f3a"), glovebox.InputOptions{Label: "confidential"}))(t)
	output(t, writer, "cp /inputs/secret .")
	stack.Equal(t, "before its save", stack.Must(uncleared.Run(t.Context(), with("data:ro"), sh("ls")))(t).Withheld, false)
	stack.Must(writer.Kill(t.Context()))(t)

	volume := stack.Must(uncleared.GetVolume(t.Context(), "data"))(t)
	stack.Equal(t, "the volume, to a key that is not cleared", fmt.Sprint(volume.Labels, volume.UsedBytes), "[confidential] 0")
	for _, taskID := range []string{"", stack.Must(uncleared.CreateTask(t.Context(), &v1.CreateTaskRequest{}))(t).Id} {
		o := with("data:ro")
		o.TaskID = taskID
		run := stack.Must(uncleared.Run(t.Context(), o, sh("cat secret")))(t)
		stack.Equal(t, "withheld", run.Withheld && !strings.Contains(run.String(), "marker"), true)
		stack.Equal(t, "the task's labels", fmt.Sprint(stack.Must(tenant.Tasks.GetTask(t.Context(), &v1.GetTaskRequest{Id: run.TaskId}))(t).Labels), "[confidential]")
	}
	once(t, tenant.Client, with("data"), "rm -f secret")
	stack.Equal(t, "once it is empty", fmt.Sprint(stack.Must(tenant.GetVolume(t.Context(), "data"))(t).Labels), "[confidential]")
}

func TestAVolumeWithPersonalDataNeedsAnApproval(t *testing.T) {
	t.Parallel()
	client := stack.Shared(t).Client // Its tenant lets a key approve its own request.
	stack.Must(client.CreateVolume(t.Context(), "people", 16))(t)
	var reasons []string
	approved := func(o options) options {
		o.OnWaiting = func(id string) {
			reasons = append(reasons, stack.Must(client.Approvals.GetApproval(t.Context(), &v1.GetApprovalRequest{Id: id}))(t).Reason)
			stack.Must(client.Approvals.Approve(t.Context(), &v1.ApproveRequest{Id: id}))(t)
		}
		return o
	}
	o := approved(with("people"))
	o.Inputs = []*v1.Input{{Name: "names", Content: []byte("Ada"), Label: "pii"}}
	once(t, client, o, "cp /inputs/names .")
	stack.Equal(t, "what it holds", once(t, client, approved(with("people:ro")), "cat names"), "Ada")
	stack.Equal(t, "what was asked", strings.Join(reasons, "|"), "an input is labelled pii; it writes to volume people|a volume is labelled pii; it reads volume people")
}

func TestAStartThatFailsQuotesNoLabelledFile(t *testing.T) {
	t.Parallel()
	tenant, o := newTenant(t), with("data")
	start := &glovebox.StartCommand{Command: []string{"sh", "-c", "cat /volumes/data/secret /workspace/secret 2>/dev/null; ! [ -e /volumes/data/secret -o -e /workspace/secret ] && : >/tmp/up"}, Ready: []string{"sh", "-c", "[ ! -e /workspace/secret -a -e /tmp/up ]"}}
	stack.Must(tenant.ImportTemplate(t.Context(), "app", images.Local(images.Shell(t)), start))(t)
	o.Template, o.Inputs = "app", []*v1.Input{{Name: "secret", Content: []byte("marker7f3a"), Label: "confidential"}}
	stack.Must(tenant.Run(t.Context(), o, glovebox.Command{Args: []string{"sh", "-c", "cat /inputs/secret >secret"}}))(t)
	box := newBox(t, tenant.Client, options{Template: "app", Inputs: o.Inputs})
	stack.Must(box.Exec(t.Context(), glovebox.Command{Args: []string{"sh", "-c", "cat /inputs/secret >/workspace/secret"}}))(t)
	snapshot := stack.Must(box.Snapshot(t.Context(), glovebox.SnapshotOptions{}))(t)

	for _, o := range []options{{Isolation: "process", Template: "app", Volumes: with("data:ro").Volumes}, {SnapshotID: snapshot.Id}} {
		err := stack.ErrOf(tenant.CreateSandbox(t.Context(), o))
		stack.Refused(t, err, connect.CodeFailedPrecondition, "exited with 1", "not shown")
		stack.Equal(t, "whether it quotes the file", strings.Contains(fmt.Sprint(err), "marker"), false)
	}
}

func TestWhoWroteToAVolumeCannotApproveItsUse(t *testing.T) {
	t.Parallel()
	tenant := newTenant(t)
	keyOf := func(role, owner string) *glovebox.Client {
		key := stack.Must(stack.Shared(t).Client.CreateKey(t.Context(), &v1.CreateKeyRequest{Tenant: tenant.Name, Role: role, Owner: owner}))(t)
		return stack.Shared(t).ClientFor(t, key.GetKey())
	}
	approve := func(client *glovebox.Client, id string) error {
		return stack.ErrOf(client.Approvals.Approve(t.Context(), &v1.ApproveRequest{Id: id}))
	}
	developer, meddler, latecomer, asker := keyOf("runner", "developer"), keyOf("admin", "meddler"), keyOf("admin", "latecomer"), keyOf("runner", "asker")
	box := newBox(t, developer, with("data"))
	output(t, meddler.Sandbox(box.ID), "echo planted >script")
	stack.Must(box.Kill(t.Context()))(t)

	o := with("data:ro")
	o.Policy, o.OnWaiting = "risk: [deploy]", func(id string) {
		stack.Equal(t, "the askers", fmt.Sprint(stack.Must(latecomer.GetApproval(t.Context(), id))(t).CoAskers), "[developer meddler]")
		stack.Refused(t, approve(meddler, id), connect.CodePermissionDenied, "two-person")
		once(t, asker, with("data"), "echo own >script")
		stack.Check(t, approve(latecomer, id))
	}
	stack.Equal(t, "once another has approved", once(t, asker, o, "cat script"), "own")

	o.OnWaiting = func(id string) {
		once(t, latecomer, with("data"), "echo late >script")
		stack.Check(t, approve(latecomer, id))
	}
	stack.Contains(t, fmt.Sprint(asker.Run(t.Context(), o, sh("cat script"))), "their writers are no longer")
}

func TestWhoMayUseAVolume(t *testing.T) {
	t.Parallel()
	tenant, ctx := newTenant(t), t.Context()
	bounded := stack.Shared(t).ClientFor(t, stack.Must(tenant.CreateKey(ctx, &v1.CreateKeyRequest{Role: "admin", Ceiling: new("{}")}))(t).GetKey())
	for client, code := range map[*glovebox.Client]connect.Code{bounded: connect.CodePermissionDenied, stack.Shared(t).NewTenant(t).Client: connect.CodeNotFound} {
		stack.Refused(t, stack.ErrOf(client.CreateSandbox(ctx, with("data:ro"))), code, "volume")
		stack.Refused(t, stack.ErrOf(client.SaveVolume(ctx, "data")), code, "volume")
		stack.Refused(t, client.DeleteVolume(ctx, "data"), code, "volume")
	}
	stack.Must(bounded.CreateVolume(ctx, "own", 16))(t)
	once(t, bounded, with("own"), "echo mine >note")
	stack.Equal(t, "to a key without a ceiling", once(t, tenant.Client, with("own"), "cat note"), "mine")

	stack.Must(stack.Shared(t).Client.Tenants.DeleteTenant(ctx, &v1.DeleteTenantRequest{Name: tenant.Name}))(t)
	stack.Eventually(t, func() error {
		if left := stored(t, tenant); len(left) > 0 {
			return fmt.Errorf("the store still has %v", left)
		}
		return nil
	})
}
