package sdk

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

const riskyPolicy = "risk: [deploy]"

// starters are the calls that wait at the gate. Each returns what its sandbox printed.
var starters = map[string]func(context.Context, *glovebox.Client, glovebox.SandboxOptions) (string, error){
	"Run": func(ctx context.Context, client *glovebox.Client, options glovebox.SandboxOptions) (string, error) {
		run, err := client.Run(ctx, options, glovebox.Command{Args: []string{"cat"}, Stdin: strings.NewReader("ran\n")})
		return run.GetStdout(), err
	},
	"CreateSandbox": func(ctx context.Context, client *glovebox.Client, options glovebox.SandboxOptions) (string, error) {
		sandbox, err := client.CreateSandbox(ctx, options)
		if err != nil {
			return "", err
		}
		run, err := sandbox.Exec(ctx, script("echo ran"))
		_, killErr := sandbox.Kill(ctx)
		return run.GetStdout(), errors.Join(err, killErr)
	},
	"Attach": func(ctx context.Context, client *glovebox.Client, options glovebox.SandboxOptions) (string, error) {
		run, err := client.Runs.CreateRun(ctx, &gloveboxv1.CreateRunRequest{Isolation: options.Isolation, Policy: options.Policy, Command: []string{"echo", "ran"}})
		if err != nil {
			return "", err
		}
		process, err := client.Attach(ctx, run.GetId(), glovebox.AttachOptions{OnWaiting: options.OnWaiting})
		if err != nil {
			return "", err
		}
		run, err = process.Wait()
		return run.GetStdout(), err
	},
}

func risky(onWaiting func(approvalID string)) glovebox.SandboxOptions {
	return glovebox.SandboxOptions{Isolation: "process", Policy: riskyPolicy, OnWaiting: onWaiting}
}

func TestADenialIsATypedError(t *testing.T) {
	client := stack.Shared(t).Client
	for name, start := range starters {
		var asked string
		_, err := start(t.Context(), client, risky(func(id string) {
			asked = id
			_, err := client.Approvals.Deny(t.Context(), &gloveboxv1.DenyRequest{Id: id, Comment: "not today"})
			must(t, err)
		}))
		denied, ok := errors.AsType[*glovebox.DeniedError](err)
		if !ok || denied.ApprovalID != asked || !strings.Contains(denied.Reason, "not today") || connect.CodeOf(err) != connect.CodePermissionDenied {
			t.Fatalf("%s: got %#v", name, err)
		}
		if denied.RunID != "" {
			if _, err := client.Attach(t.Context(), denied.RunID, glovebox.AttachOptions{}); !errors.As(err, &denied) {
				t.Errorf("%s: a later Attach got %v", name, err)
			}
		}
	}
}

func TestAnEndedContextWithdrawsWhatWaits(t *testing.T) {
	client := stack.Shared(t).NewTenant(t).Client
	for _, name := range []string{"Run", "CreateSandbox"} {
		ctx, cancel := context.WithCancel(t.Context())
		_, err := starters[name](ctx, client, risky(func(string) { cancel() }))
		cancel()
		if live := stack.All(t, client.ListSandboxes(t.Context(), glovebox.SandboxFilter{})); !errors.Is(err, context.Canceled) || len(live) > 0 {
			t.Errorf("%s: got %v, and %v is left", name, err, live)
		}
		stack.Eventually(t, func() error {
			if pending := stack.All(t, client.ListApprovals(t.Context(), glovebox.ApprovalFilter{State: "pending"})); len(pending) > 0 {
				return fmt.Errorf("%s left %v", name, pending)
			}
			return nil
		})
	}
}

func TestAWaitOutlivesAKilledAPI(t *testing.T) {
	t.Parallel()
	s := stack.Start(t)
	asked, ended := make(chan string, 2*len(starters)), make(chan error, len(starters))
	for name, start := range starters {
		go func() {
			printed, err := start(t.Context(), s.Client, risky(func(id string) { asked <- id }))
			if err != nil || printed != "ran\n" {
				err = errors.Join(fmt.Errorf("%s printed %q", name, printed), err)
			}
			ended <- err
		}()
	}
	var ids []string
	for range starters {
		select {
		case id := <-asked:
			ids = append(ids, id)
		case err := <-ended:
			t.Fatalf("one did not wait: %v", err)
		}
	}
	s.Kill(t, "api")
	for _, id := range ids {
		stack.Eventually(t, func() error {
			_, err := s.Client.Approvals.Approve(t.Context(), &gloveboxv1.ApproveRequest{Id: id})
			return err
		})
	}
	for range starters {
		must(t, <-ended)
	}
	if len(asked) > 0 {
		t.Errorf("OnWaiting was called again with %s", <-asked)
	}
}
