package signin

import (
	"errors"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/durationpb"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1/toolsv1connect"
	"github.com/glovebox-dev/glovebox/test/stack"
)

const riskyPack = `
name: orders.refund
version: 1.0.0
family: orders
description: Refunds an order.
risk: write
trust: code
input: {type: object, properties: {order: {type: string}}}
output: {type: object}
run: {command: [echo, "{}"]}
`

func TestABrowserCallsPacksAsItsKey(t *testing.T) {
	t.Parallel()
	s, ctx := stack.Shared(t), t.Context()
	tenant := s.NewTenant(t)
	stack.AddPack(t, tenant.Tools, riskyPack)
	for _, name := range []string{"orders.refund", "workspace.open", "workspace.close"} {
		stack.ApprovePack(t, tenant.Tools, name, nil)
	}
	key := tenant.NewKey(t, "runner")
	runner := s.ClientFor(t, key.GetKey())
	approver := s.ClientFor(t, stack.Must(s.Client.CreateKey(ctx, &v1.CreateKeyRequest{Tenant: tenant.Name, Role: "approver", Owner: "approver@corp.example"}))(t).GetKey())
	packs := func(b *browser) toolsv1connect.PackServiceClient {
		return clientOf(b, toolsv1connect.NewPackServiceClient)
	}
	first := newBrowser(s.URL).open(t, linkOf(t, runner.Console))

	stack.Refused(t, stack.ErrOf(packs(first).RevokePack(ctx, &toolsv1.RevokePackRequest{Name: "orders.refund"})), connect.CodePermissionDenied)
	stack.Refused(t, stack.ErrOf(packs(first.with(func(b *browser) { b.cookies = nil })).ListPacks(ctx, &toolsv1.ListPacksRequest{})), connect.CodeUnauthenticated)
	opened := stack.Must(packs(first).CallPack(ctx, &toolsv1.CallPackRequest{Name: "workspace.open"}))(t)
	stack.Equal(t, "the error of workspace.open", opened.Error.GetMessage(), "")
	stack.Equal(t, "the key of the call's task", stack.Must(tenant.Tasks.GetTask(ctx, &v1.GetTaskRequest{Id: opened.TaskId}))(t).KeyId, key.Id)

	// refund returns once the call waits at the gate.
	refund := func(b *browser, order string) (approvalID string, done <-chan error) {
		ended := make(chan error, 1)
		before := len(stack.All(t, approver.ListApprovals(ctx, glovebox.ApprovalFilter{})))
		go func() {
			result, err := packs(b).CallPack(ctx, &toolsv1.CallPackRequest{
				Name: "orders.refund", ArgumentsJson: `{"order": "` + order + `"}`, Wait: durationpb.New(5 * time.Minute),
			})
			if result.GetError() != nil {
				err = errors.New(result.Error.Message)
			}
			ended <- err
		}()
		stack.Eventually(t, func() error {
			approvals := stack.All(t, approver.ListApprovals(ctx, glovebox.ApprovalFilter{}))
			if len(approvals) == before {
				return errors.New("no call waits")
			}
			approvalID = approvals[0].Id
			return nil
		})
		return approvalID, ended
	}
	id, done := refund(first, "a")
	stack.Must(approver.Approvals.Approve(ctx, &v1.ApproveRequest{Id: id}))(t)
	stack.Check(t, <-done)

	_, done = refund(first, "b")
	first.signOut(t)
	// Either the API or the tool layer notices first.
	if err := <-done; err == nil || strings.Contains(err.Error(), "approv") {
		t.Errorf("a call that waited through a sign-out ended with %v", err)
	}
	stack.Eventually(t, func() error {
		if len(stack.All(t, tenant.ListEntries(ctx, glovebox.EntryFilter{Type: "tool.finished"}))) < 3 {
			return errors.New("the end of the call that was cut off is not recorded")
		}
		return nil
	})

	// A workspace is its key's, and outlasts the session that opened it.
	handle := stack.Must(opened.Output.Fields["workspace"].MarshalJSON())(t)
	second := newBrowser(s.URL).open(t, linkOf(t, runner.Console))
	closed := stack.Must(packs(second).CallPack(ctx, &toolsv1.CallPackRequest{Name: "workspace.close", ArgumentsJson: `{"workspace": ` + string(handle) + `}`}))(t)
	stack.Equal(t, "the error of workspace.close", closed.Error.GetMessage(), "")
}
