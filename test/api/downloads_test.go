package api

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"testing"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestADownloadThatIsHeldOpenIsLogged(t *testing.T) {
	admin := newTenant(t)
	sandbox := stack.Must(admin.CreateSandbox(t.Context(), glovebox.SandboxOptions{Isolation: "process"}))(t)
	content := strings.Repeat("0123456789abcdef", 2<<20)
	stack.Must(sandbox.WriteFile(t.Context(), "large", strings.NewReader(content), 0))(t)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stream := stack.Must(admin.Files.ReadFile(ctx, &v1.ReadFileRequest{SandboxId: sandbox.ID, Path: "large", User: "root"}))(t)
	admin.logged(t, "file.read", "path", "large", "begun", "true", "user", "root")
	var got strings.Builder
	for stream.Receive() {
		got.Write(stream.Msg().Data)
	}
	stack.Check(t, stream.Err())
	stack.Equal(t, "what arrived", hashOf(got.String()), hashOf(content))
	admin.logged(t, "file.read", "path", "large", "outcome", "done", "sha256", hashOf(content))
}

func TestALoopDoesNotDrownTheLog(t *testing.T) {
	const tries = 30
	admin, ctx := newTenant(t), t.Context()
	sandbox := stack.Must(admin.CreateSandbox(ctx, glovebox.SandboxOptions{Isolation: "process"}))(t)
	stack.Must(sandbox.WriteFile(ctx, "note", strings.NewReader("same"), 0))(t)
	run := stack.Must(sandbox.Background(ctx, glovebox.Command{Args: sh("sleep 600")}, glovebox.BackgroundOptions{}))(t)
	for range tries {
		stack.Must(sandbox.ReadFile(ctx, "note", io.Discard))(t)
		stack.Refused(t, stack.ErrOf(sandbox.ReadFile(ctx, "missing", io.Discard)), connect.CodeNotFound)
		stack.Refused(t, stack.ErrOf(sandbox.Move(ctx, "missing", "other")), connect.CodeNotFound)
		stack.Check(t, admin.Signal(ctx, run.Id, "CONT"))
		stack.Check(t, admin.http(t, "GET", "/v1/audit/export", "").err())
	}
	for kind, want := range map[string]int{"file.read": 2 * tries, "file.changed": tries, "run.signaled": tries, "audit.exported": tries} {
		stack.Eventually(t, func() error {
			entries, sum := stack.All(t, admin.ListEntries(ctx, glovebox.EntryFilter{Type: kind})), 0
			for _, entry := range entries {
				sum += stack.Must(strconv.Atoi(cmp.Or(entry.Details["count"], "1")))(t)
			}
			if sum != want || len(entries) > want/2 {
				return fmt.Errorf("%d entries of %s count %d", len(entries), kind, sum)
			}
			return nil
		})
	}
}
