// Package faults kills the services of a busy instance, and checks what its clients were promised.
package faults

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"testing"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

var inProcess = glovebox.SandboxOptions{Isolation: "process"}

func sh(script string) glovebox.Command { return glovebox.Command{Args: []string{"sh", "-c", script}} }

func shell(t testing.TB, sandbox *glovebox.Sandbox, script string) string {
	t.Helper()
	run := stack.Must(sandbox.Exec(t.Context(), sh(script)))(t)
	if run.ExitCode != 0 {
		t.Fatalf("%s: %v", script, run)
	}
	return run.Stdout
}

// settled waits until no run is open, and the quota, the list and the host all count the same live sandboxes.
func settled(t *testing.T, s *stack.Stack, tenant *stack.Tenant, want int) {
	t.Helper()
	stack.Eventually(t, func() error {
		quota, quotaErr := tenant.Tenants.GetTenant(t.Context(), &v1.GetTenantRequest{Name: tenant.Name})
		hosts, hostsErr := s.Client.Fleet.ListHosts(t.Context(), &v1.ListHostsRequest{})
		if len(hosts.GetItems()) != 1 || quotaErr != nil {
			return errors.Join(fmt.Errorf("hosts: %v", hosts), quotaErr, hostsErr)
		}
		listed := stack.All(t, tenant.ListSandboxes(t.Context(), glovebox.SandboxFilter{}))
		if int(quota.LiveSandboxes) != want || len(listed) != want || int(hosts.Items[0].Sandboxes) != want {
			return fmt.Errorf("want %d sandboxes; the quota counts %d, the host %d, and the list has %v", want, quota.LiveSandboxes, hosts.Items[0].Sandboxes, listed)
		}
		for _, run := range stack.All(t, tenant.ListRuns(t.Context(), glovebox.RunFilter{})) {
			if run.State != "finished" {
				return fmt.Errorf("a run is open: %v", run)
			}
		}
		return nil
	})
}

// eventsMatch checks that the log has each beginning and ending of the tenant's sandboxes and runs, once.
func eventsMatch(t *testing.T, tenant *stack.Tenant) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), stack.Patience)
	defer cancel()
	want := map[string]int{}
	for _, sandbox := range stack.All(t, tenant.ListSandboxes(ctx, glovebox.SandboxFilter{State: "all"})) {
		want["sandbox.created "+sandbox.Id]++
		if sandbox.State == "ended" {
			want["sandbox.ended "+sandbox.Id]++
		}
	}
	for _, run := range stack.All(t, tenant.ListRuns(ctx, glovebox.RunFilter{})) {
		want["run.started "+run.Id]++
		want["run.finished "+run.Id]++
	}
	last := stack.Must(tenant.CreateTask(ctx, &v1.CreateTaskRequest{}))(t)
	for event, err := range tenant.WatchEvents(ctx, glovebox.EventFilter{After: "0"}) {
		if stack.Must(event, err)(t).TaskId == last.Id {
			break
		}
		if event.Type == "run.refused" { // Such a run leaves no record.
			want["run.started "+event.RunId]++
		} else if event.SandboxId != "" {
			want[event.Type+" "+cmp.Or(event.RunId, event.SandboxId)]--
		}
	}
	for event, missing := range want {
		if missing != 0 {
			t.Errorf("%s is in the log %d times too few", event, missing)
		}
	}
}
