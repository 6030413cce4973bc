package api

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/reflect/protoreflect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestPagesStayCorrectWhileItemsAreAdded(t *testing.T) {
	// Each list, and what adds to it.
	adders := map[protoreflect.Name]string{
		"ListRuns": "CreateRun", "ListSandboxes": "CreateSandbox", "ListTasks": "CreateTask",
		"ListKeys": "CreateKey", "ListTenants": "CreateTenant", "ListFiles": "MakeFolder",
		"ListPolicies": "PutPolicy", "ListInputs": "CreateInput", "ListSecrets": "PutSecret", "ListWebhooks": "CreateWebhook",
		"ListSnapshots": "CreateSnapshot", "ListVolumes": "CreateVolume", "ListPreviews": "CreatePreview",
	}
	// The items of these come about in other ways.
	kinds := map[protoreflect.Name]string{"ListArtifacts": "artifact", "ListApprovals": "approval", "ListMembers": "member"}
	for _, m := range methods() {
		// The ledger's lists lag behind what is added, and have tests of their own.
		if m.Input().Fields().ByName("page_token") == nil || m.Name() == "ListEntries" || m.Name() == "GetUsage" {
			continue
		}
		t.Run(string(m.Name()), func(t *testing.T) {
			maker := makers()[kinds[m.Name()]]
			if adders[m.Name()] == "" && maker == nil {
				t.Fatal("this list is new: add it to adders")
			}
			own, adder, key := objectsOf(newTenant(t)), methodNamed(cmp.Or(adders[m.Name()], string(m.Name()))), protoreflect.Name("id")
			if m.Name() == "ListTenants" {
				own = objectsOf(operator(own.stack))
			}
			byName := maker == nil && adder.Output().Fields().ByName(key) == nil
			if byName {
				key = "name"
			}
			add := func() string {
				if maker != nil {
					return maker(t, own)
				}
				request := own.validRequest(t, adder)
				if request["path"] != nil {
					request["path"] = rand.Text() + strings.Repeat("é", 114) // The longest name makes the longest token.
				}
				return text(stack.Must(own.call(t, "connect", adder, request))(t), key)
			}
			var before, listed []string
			for range 5 {
				before = append(before, add())
			}
			request := own.validRequest(t, m).with("page_size", 2)
			for pages := 0; request["page_token"] != ""; pages++ {
				page := stack.Must(own.call(t, protocols(m)[pages%len(protocols(m))], m, request))(t)
				items := page.Get(m.Output().Fields().ByName("items")).List()
				for i := range items.Len() {
					listed = append(listed, text(items.Get(i).Message(), key))
				}
				if request["page_token"] = text(page, "next_page_token"); request["page_token"] != "" {
					stack.Equal(t, "items on a page that is not the last", items.Len(), 2)
				}
				if pages < 3 {
					add()
				}
			}
			if !byName {
				slices.Reverse(listed)
			}
			if !slices.IsSorted(listed) || len(slices.Compact(slices.Clone(listed))) != len(listed) {
				t.Errorf("items are out of order or repeated: %v", listed)
			}
			for _, item := range before {
				stack.Equal(t, item+" is listed", slices.Contains(listed, item), true)
			}
			stack.Refused(t, stack.ErrOf(own.call(t, "connect", m, request.with("page_token", "not a token"))), connect.CodeInvalidArgument, "page_token")
			stack.Refused(t, stack.ErrOf(own.call(t, "connect", m, request.with("page_size", 1001))), connect.CodeInvalidArgument, "page_size")
		})
	}
}

func TestListFilters(t *testing.T) {
	admin, ctx := newTenant(t), t.Context()
	task := stack.Must(admin.CreateTask(ctx, &v1.CreateTaskRequest{}))(t)
	options := glovebox.SandboxOptions{Isolation: "process", TaskID: task.Id}
	live, outside := stack.Must(admin.CreateSandbox(ctx, options))(t), admin.newSandbox(t)
	once := stack.Must(admin.Run(ctx, options, glovebox.Command{Args: []string{"echo"}}))(t)
	inLive, inOutside := sleeper(t, live), sleeper(t, outside)
	for filter, want := range map[*glovebox.SandboxFilter][]string{
		{}:                                {outside.ID, live.ID},
		{State: "ended"}:                  {once.SandboxId},
		{State: "all"}:                    {once.SandboxId, outside.ID, live.ID},
		{TaskID: task.Id}:                 {live.ID},
		{TaskID: task.Id, State: "ended"}: {once.SandboxId},
		{TaskID: task.Id, State: "all"}:   {once.SandboxId, live.ID},
	} {
		stack.Equal(t, fmt.Sprint("sandboxes of ", filter), fmt.Sprint(idsOf(stack.All(t, admin.ListSandboxes(ctx, *filter)))), fmt.Sprint(want))
	}
	for filter, want := range map[glovebox.RunFilter][]string{
		{}:                                       {inOutside.Id, inLive.Id, once.Id},
		{TaskID: task.Id}:                        {inLive.Id, once.Id},
		{SandboxID: live.ID}:                     {inLive.Id},
		{SandboxID: outside.ID, TaskID: task.Id}: {},
	} {
		stack.Equal(t, fmt.Sprint("runs of ", filter), fmt.Sprint(idsOf(stack.All(t, admin.ListRuns(ctx, filter)))), fmt.Sprint(want))
	}
}
