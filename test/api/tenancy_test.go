package api

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// neverMade has the form of id.
func neverMade(id string) string { return id[:len(id)-10] + "0000000000" }

func TestAnotherTenantsObjectIsNotFound(t *testing.T) {
	victim, stranger := objectsOf(newTenant(t)), objectsOf(newTenant(t))
	tried := map[string]bool{}
	for _, m := range methods() {
		for _, field := range textFields(m.Input(), "") {
			kind := kindOf(t, m, field)
			if kind == "" {
				continue
			}
			tried[kind] = true
			id, valid := victim.id(t, kind), stranger.validRequest(t, m)
			t.Run(string(m.Name())+"/"+field.path, func(t *testing.T) {
				for _, protocol := range protocols(m) {
					_, foreign := stranger.call(t, protocol, m, field.in(valid, id))
					stack.Refused(t, foreign, connect.CodeNotFound, id, strings.TrimPrefix(kind, "named_")+" ")
					_, missing := stranger.call(t, protocol, m, field.in(valid, neverMade(id)))
					stack.Equal(t, protocol+": the answer, beside that for an id that nobody has",
						fmt.Sprint(foreign), strings.ReplaceAll(fmt.Sprint(missing), neverMade(id), id))
				}
				// An operator manages tenants and their keys, and sees none of their work.
				manages := kind == "tenant" || kind == "key"
				if !manages {
					stack.Refused(t, stack.ErrOf(operator(victim.stack).call(t, "connect", m, field.in(valid, id))), connect.CodeNotFound)
				}
				// The same request works on an object of one's own, so the id is what was refused.
				owner := objectsOf(newTenant(t))
				request, by := field.in(owner.validRequest(t, m), owner.id(t, kind)), owner.caller
				if mayCall[m.Name()] == operators {
					by = operator(owner.stack)
				}
				if m.Name() == "FollowEntries" && kind == "key" {
					request = field.in(request, owner.keyID) // Only a key that has done something has an entry to wait for.
					owner.id(t, "task")
				}
				if m.Name() == "SuggestRule" && kind == "sandbox" { // It must be one of the task's.
					request = request.with("task_id", stack.Must(owner.Sandbox(owner.id(t, kind)).Info(t.Context()))(t).TaskId)
				}
				if _, err := by.call(t, "connect", m, request); m.Name() == "ReadApprovalBody" {
					stack.Refused(t, err, connect.CodeFailedPrecondition, "no body") // It is a promotion's.
				} else if m.Name() == "GetReceipt" {
					stack.Refused(t, err, connect.CodeFailedPrecondition, "has not finished")
				} else {
					stack.Check(t, err)
				}
			})
		}
	}
	stack.Equal(t, "kinds that some RPC refers to", len(tried), len(makers()))

	content := "/v1/sandboxes/" + victim.id(t, "sandbox") + "/files/content?path=note"
	stack.Refused(t, stranger.http(t, "GET", content, "").err(), connect.CodeNotFound)
	stack.Refused(t, stranger.http(t, "PUT", content, "changed").err(), connect.CodeNotFound)

	stack.Equal(t, "the victim's files", shell(t, victim.Sandbox(victim.id(t, "sandbox")), "ls; cat note"), "note\nprivate")
	for _, kind := range []string{"run", "cell"} {
		stack.Equal(t, "the victim's "+kind, stack.Must(victim.Runs.GetRun(t.Context(), &v1.GetRunRequest{Id: victim.id(t, kind)}))(t).State, "running")
	}
	stack.Equal(t, "the victim's previews", len(stack.All(t, victim.Sandbox(victim.id(t, "sandbox")).Previews(t.Context()))), 1)
	stack.Equal(t, "the writer of the victim's volume", stack.Must(victim.GetVolume(t.Context(), victim.id(t, "volume")))(t).SandboxId, "")
	stack.Equal(t, "the victim's task", stack.Must(victim.Tasks.GetTask(t.Context(), &v1.GetTaskRequest{Id: victim.id(t, "task")}))(t).State, "active")
	for _, key := range stack.All(t, victim.ListKeys(t.Context(), "")) {
		stack.Equal(t, "the revocation of the victim's key", key.RevokedAt, nil)
	}
}

func TestAnIDOfAnotherKindIsNotFound(t *testing.T) {
	own := objectsOf(newTenant(t))
	for _, m := range methods() {
		for _, field := range textFields(m.Input(), "") {
			// A cell's id is a run's, so that is the nearest miss.
			if kind := kindOf(t, m, field); kind != "" && kind != "run" && mayCall[m.Name()] != operators {
				id := own.id(t, "run")
				if _, err := own.call(t, "connect", m, field.in(own.validRequest(t, m), id)); connect.CodeOf(err) != connect.CodeNotFound {
					t.Errorf("%s with a run's id as %s: %v", m.Name(), field.path, err)
				}
			}
		}
	}
	stack.Equal(t, "the run", stack.Must(own.Runs.GetRun(t.Context(), &v1.GetRunRequest{Id: own.id(t, "run")}))(t).State, "running")
}

func TestListsAndEventsHoldNothingOfAnotherTenant(t *testing.T) {
	victim, stranger := objectsOf(newTenant(t)), objectsOf(newTenant(t))
	for _, tenant := range []*objects{victim, stranger} {
		for kind := range makers() {
			tenant.id(t, kind)
		}
	}
	var seen strings.Builder
	for _, m := range methods() {
		if m.Output().Fields().ByName("items") == nil || mayCall[m.Name()] == operators {
			continue
		}
		requests := []fields{stranger.validRequest(t, m)}
		if m.Name() == "ListSandboxes" {
			requests = append(requests, fields{"state": "all"}, fields{"state": "ended"})
		}
		for _, request := range requests {
			seen.WriteString(stack.Must(stranger.call(t, "connect", m, request))(t).String())
		}
	}
	for _, event := range stranger.history(t) {
		seen.WriteString(event.String())
	}
	for kind := range makers() {
		stack.Equal(t, "its own "+kind+" is listed", strings.Contains(seen.String(), stranger.id(t, kind)), true)
		stack.Equal(t, "another tenant's "+kind+" is listed", strings.Contains(seen.String(), victim.id(t, kind)), false)
	}
	stack.Equal(t, "a key's secret is listed", strings.Contains(seen.String(), "gbx_"), false)
	stack.Equal(t, "a preview's token is listed", strings.Contains(seen.String(), "gbp_"), false)
}

func TestDeletingATenantEndsItsKeysAndSandboxes(t *testing.T) {
	admin := newTenant(t)
	boss := operator(admin.stack)
	sandbox := admin.newSandbox(t)
	mark := rand.Text()
	stack.Must(sandbox.Background(t.Context(), glovebox.Command{Args: sh("sleep 600; : " + mark)}, glovebox.BackgroundOptions{}))(t)
	runs := func() bool {
		return slices.ContainsFunc(stack.Traces(admin.stack.HostID, admin.stack.Data), func(trace string) bool { return strings.Contains(trace, mark) })
	}
	stack.Eventually(t, func() error {
		if !runs() {
			return errors.New("the command is not among the host's processes")
		}
		return nil
	})

	stack.Must(boss.Tenants.DeleteTenant(t.Context(), &v1.DeleteTenantRequest{Name: admin.tenant}))(t)
	stack.Equal(t, "the command still runs", runs(), false)
	stack.Refused(t, stack.ErrOf(sandbox.Info(t.Context())), connect.CodeUnauthenticated)
	stack.Refused(t, stack.ErrOf(boss.Tenants.GetTenant(t.Context(), &v1.GetTenantRequest{Name: admin.tenant})), connect.CodeNotFound)
	stack.Refused(t, stack.ErrOf(boss.CreateKey(t.Context(), &v1.CreateKeyRequest{Tenant: admin.tenant, Role: "admin"})), connect.CodeNotFound)
	stack.Refused(t, stack.ErrOf(boss.CreateTenant(t.Context(), &v1.CreateTenantRequest{Name: admin.tenant})), connect.CodeAlreadyExists, "name")
	stack.Refused(t, stack.ErrOf(boss.Tenants.DeleteTenant(t.Context(), &v1.DeleteTenantRequest{Name: "default"})), connect.CodeFailedPrecondition)
}
