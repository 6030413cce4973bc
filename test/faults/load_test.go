package faults

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// load keeps an instance busy with every kind of create. Each command carries a token of its own.
type load struct {
	tenant *stack.Tenant
	// hostDies admits that a host agent which died halfway through a kill no longer knows why the sandbox ended.
	hostDies bool
	// shared is where commands append their tokens to the file `ran`.
	shared  *glovebox.Sandbox
	stopped atomic.Bool
	workers sync.WaitGroup
	rounds  []*atomic.Int64

	mu sync.Mutex
	// appended has the tokens of the commands in shared that reported success.
	appended []string
}

func startLoad(t *testing.T, tenant *stack.Tenant, hostDies bool) *load {
	l := &load{tenant: tenant, hostDies: hostDies, shared: stack.Must(tenant.CreateSandbox(t.Context(), inProcess))(t)}
	for name, work := range map[string]func(context.Context, string) error{
		"streamed run": l.streamedRun, "plain run": l.plainRun, "command": l.command, "plain command": l.plainCommand, "sandbox": l.sandbox,
	} {
		rounds := new(atomic.Int64)
		l.rounds = append(l.rounds, rounds)
		l.workers.Go(func() {
			for !l.stopped.Load() {
				ctx, cancel := context.WithTimeout(context.Background(), stack.Patience)
				if err := work(ctx, rand.Text()); err != nil {
					t.Errorf("%s: %v", name, err)
					l.stopped.Store(true)
				}
				cancel()
				rounds.Add(1)
			}
		})
	}
	t.Cleanup(l.stop)
	return l
}

func (l *load) stop() {
	l.stopped.Store(true)
	l.workers.Wait()
}

// awaitProgress returns once each worker has done a whole round from now on.
func (l *load) awaitProgress(t *testing.T) {
	t.Helper()
	for _, rounds := range l.rounds {
		for goal := rounds.Load() + 2; rounds.Load() < goal; time.Sleep(time.Millisecond) {
			if l.stopped.Load() {
				t.FailNow()
			}
		}
	}
}

// judge accepts a token's true result, or a run that says it was lost.
func judge(run *v1.Run, token string) error {
	if run.Ending == "lost" || run.Ending == "exited" && run.ExitCode == 7 && run.Stdout == token+"\n" {
		return nil
	}
	return fmt.Errorf("a wrong result: %v", run)
}

func (l *load) streamedRun(ctx context.Context, token string) error {
	run, err := l.tenant.Run(ctx, inProcess, sh("echo "+token+"; exit 7"))
	if err != nil {
		return err
	}
	return judge(run, token)
}

// create repeats a call as docs/api.md tells a client without an SDK to.
func (l *load) create(ctx context.Context, token string, request *v1.CreateRunRequest) (*v1.Run, error) {
	for {
		call, info := connect.NewClientContext(ctx)
		info.RequestHeader().Set("Idempotency-Key", token)
		run, err := l.tenant.Runs.CreateRun(call, request)
		if code := connect.CodeOf(err); code != connect.CodeUnavailable && code != connect.CodeAborted {
			return run, err
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func (l *load) plainRun(ctx context.Context, token string) error {
	run, err := l.create(ctx, token, &v1.CreateRunRequest{Isolation: "process", Command: sh("echo " + token + "; exit 7").Args})
	if err != nil {
		return err
	}
	return judge(run, token)
}

func appending(token string) glovebox.Command { return sh("echo " + token + " | tee -a ran; exit 7") }

func (l *load) command(ctx context.Context, token string) error {
	run, err := l.shared.Exec(ctx, appending(token))
	if err != nil {
		return err
	}
	return l.noteAppended(run, token)
}

func (l *load) plainCommand(ctx context.Context, token string) error {
	run, err := l.create(ctx, token, &v1.CreateRunRequest{SandboxId: l.shared.ID, Command: appending(token).Args})
	if err != nil {
		return err
	}
	return l.noteAppended(run, token)
}

func (l *load) noteAppended(run *v1.Run, token string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if run.Ending == "exited" {
		l.appended = append(l.appended, token)
	}
	return judge(run, token)
}

func (l *load) sandbox(ctx context.Context, _ string) error {
	sandbox, err := l.tenant.CreateSandbox(ctx, inProcess)
	if err != nil {
		return err
	}
	ended, err := sandbox.Kill(ctx)
	if err == nil && ended.Ending != "killed" && (ended.Ending != "lost" || !l.hostDies) {
		err = fmt.Errorf("a wrong ending: %v", ended)
	}
	return err
}

// ranOnce checks that no command ran twice or made two runs, and that each which reported success ran.
// It returns how many runs were lost.
func (l *load) ranOnce(t *testing.T) (lost int) {
	t.Helper()
	executions, runs := map[string]int{}, map[string]int{}
	for token := range strings.FieldsSeq(shell(t, l.shared, "cat ran")) {
		if executions[token]++; executions[token] > 1 {
			t.Errorf("the command %s ran twice", token)
		}
	}
	for _, token := range l.appended {
		if executions[token] == 0 {
			t.Errorf("the command %s reported success and did not run", token)
		}
	}
	endings := map[string]int{}
	for _, run := range stack.All(t, l.tenant.ListRuns(t.Context(), glovebox.RunFilter{})) {
		endings[run.Ending]++
		if runs[run.Command[2]]++; runs[run.Command[2]] > 1 {
			t.Errorf("one request made two runs: %v", run)
		}
	}
	t.Logf("runs by ending: %v", endings)
	return endings["lost"]
}
