package faults

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestKillUnderLoad(t *testing.T) {
	kills := stack.Rounds(1, 3)
	for _, service := range []string{"api", "scheduler", "hostagent", "postgres"} {
		t.Run(service, func(t *testing.T) {
			t.Parallel()
			s := stack.Start(t)
			tenant, ctx := s.NewTenant(t), t.Context()
			stack.Must(s.Client.Tenants.UpdateTenant(ctx, &v1.UpdateTenantRequest{
				Name: tenant.Name, Settings: &v1.TenantSettings{RequestsPerSecond: new(uint32(1_000_000))},
			}))(t)
			idle := stack.Must(tenant.CreateSandbox(ctx, inProcess))(t)
			shell(t, idle, "echo kept > note")

			// One run is left alone, one is followed while it writes, and one has a sandbox of its own.
			background := stack.Must(idle.Background(ctx,
				sh("seq 20000; echo before >&2; until test -e go; do sleep 0.1; done; echo after; exit 42"), glovebox.BackgroundOptions{}))(t)
			followed := stack.Must(idle.Start(ctx, sh("i=0; until test -e go; do echo $((i+=1)); sleep 0.05; done; echo $i >&2; exit 43")))(t)
			alone := stack.Must(tenant.Runs.CreateRun(ctx, &v1.CreateRunRequest{
				Isolation: "process", Command: sh("echo before; cat; exit 44").Args, Background: true, OpenStdin: true, Timeout: durationpb.New(time.Hour),
			}))(t)

			busy := startLoad(t, tenant, service == "hostagent")
			for range kills {
				busy.awaitProgress(t)
				s.Kill(t, service)
			}
			busy.awaitProgress(t)
			busy.stop()

			if got := shell(t, idle, "touch go; cat note"); got != "kept\n" {
				t.Errorf("the note is %q", got)
			}
			if now := stack.Must(tenant.Runs.GetRun(ctx, &v1.GetRunRequest{Id: alone.Id}))(t); now.Pid == 0 || now.Pid != alone.Pid {
				t.Errorf("the pid is %d, and was %d", now.Pid, alone.Pid)
			}
			stack.Must(tenant.Runs.WriteRunInput(ctx, &v1.WriteRunInputRequest{Id: alone.Id, Data: []byte("after\n"), Close: true}))(t)
			result := func(id string) *v1.Run {
				return stack.Must(stack.Must(tenant.Attach(ctx, id, glovebox.AttachOptions{}))(t).Wait())(t)
			}
			ended(t, result(background.Id), 42, seq(20000)+"after\n", "before\n")
			ended(t, result(alone.Id), 44, "before\nafter\n", "")
			counted := stack.Must(followed.Wait())(t)
			ended(t, counted, 43, seq(stack.Must(strconv.Atoi(strings.TrimSpace(counted.Stderr)))(t)), counted.Stderr)

			settled(t, s, tenant, 2)
			// A kill can lose only the starts that are under way, and the scheduler has no part in a start.
			if lost := busy.ranOnce(t); lost > kills*len(busy.rounds) || lost > 0 && service == "scheduler" {
				t.Errorf("%d runs were lost", lost)
			}
			stack.Must(idle.Kill(ctx))(t)
			stack.Must(busy.shared.Kill(ctx))(t)
			settled(t, s, tenant, 0)
			eventsMatch(t, tenant)
		})
	}
}

func seq(last int) string {
	var text strings.Builder
	for i := range last {
		fmt.Fprintln(&text, i+1)
	}
	return text.String()
}

func ended(t *testing.T, run *v1.Run, code int32, stdout, stderr string) {
	t.Helper()
	if run.Ending != "exited" || run.ExitCode != code || run.Stdout != stdout || run.Stderr != stderr {
		t.Errorf("%q: %s %d %q with %d bytes of stdout and the stderr %q; want %d with %d bytes and %q",
			run.Command, run.Ending, run.ExitCode, run.Message, len(run.Stdout), run.Stderr, code, len(stdout), stderr)
	}
}
