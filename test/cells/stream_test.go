package cells

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

func TestAFloodWaitsForItsReaderAndArrivesWhole(t *testing.T) {
	t.Parallel()
	k := newKernel(t, "javascript", glovebox.SandboxOptions{MemoryMiB: 128})
	const lines, flood = 2500, "for (let i = 0; i < 2500; i++) console.log(i + '€'.repeat(4000)); require('fs').writeFileSync('done', '')"
	want, got := sha256.New(), sha256.New()
	for i := range lines {
		fmt.Fprintf(want, "%d%s\n", i, strings.Repeat("€", 4000))
	}
	held := false
	k.ended("ok", k.with(flood, options{Stdout: writerFunc(func(data []byte) (int, error) {
		if !held {
			held = true
			k.sh("sleep 0.5; test ! -e done")
		}
		return got.Write(data)
	})}))
	stack.Equal(t, "the output", string(got.Sum(nil)), string(want.Sum(nil)))

	whole := stack.Must(k.client.Interpreter.RunCell(t.Context(), &v1.RunCellRequest{
		SandboxId: k.box.ID, Language: k.language, Code: "console.log('a'.repeat(5 << 20)); throw new Error('still told')",
	}))(t)
	if !whole.Truncated || len(whole.Stdout) < 3<<20 || whole.Error.GetMessage() != "still told" {
		t.Errorf("a whole reply: truncated %v, %d bytes, %v", whole.Truncated, len(whole.Stdout), whole.Error)
	}

	k.ok("void require('child_process').spawn('sh', ['-c', 'until [ -e go ]; do sleep 0.02; done; seq 200000; touch gone'], {stdio: 'inherit'})")
	k.sh("touch go; until [ -e gone ]; do sleep 0.02; done")
	next := k.ok("")
	stack.Contains(t, next.Stderr+next.Stdout, "between cells were dropped", "\n200000\n")
}

func TestACellIsARunThatCanBeRepeatedAndResumed(t *testing.T) {
	t.Parallel()
	k, ctx := newNode(t), t.Context()
	const code = "globalThis.n = (globalThis.n ?? 0) + 1; console.log('one'); display(2); console.error('three'); n"
	once := glovebox.WithIdempotencyKey(ctx, "once")
	first := stack.Must(k.box.RunCell(once, code, options{Language: k.language}))(t)
	stack.Equal(t, "a repeat", stack.Must(k.box.RunCell(once, code, options{Language: k.language}))(t).String(), first.String())
	run := stack.Must(k.client.Runs.GetRun(ctx, &v1.GetRunRequest{Id: first.Id}))(t)
	stack.Equal(t, "the run's command", run.Command[len(run.Command)-1], code)

	attach := func(client *glovebox.Client, id string, offset uint64) (events []*v1.CellEvent, err error) {
		stream := stack.Must(client.Interpreter.AttachCell(ctx, &v1.AttachCellRequest{Id: id, Offset: offset}))(t)
		defer stream.Close()
		for stream.Receive() {
			events = append(events, stream.Msg())
		}
		return events, stream.Err()
	}
	all := stack.Must(attach(k.client, first.Id, 0))(t)
	stack.Equal(t, "events", len(all), 6)
	for i, event := range all[:5] {
		stack.Equal(t, "the rest", fmt.Sprint(stack.Must(attach(k.client, first.Id, event.Offset))(t)[1:]), fmt.Sprint(all[i+1:]))
	}
	stack.Refused(t, stack.ErrOf(attach(k.client, first.Id, 1<<20)), connect.CodeOutOfRange)

	command := stack.Must(k.box.Exec(ctx, glovebox.Command{Args: []string{"true"}}))(t)
	stranger := stack.Shared(t).NewTenant(t).Client
	for client, id := range map[*glovebox.Client]string{k.client: command.Id, stranger: first.Id} {
		stack.Refused(t, stack.ErrOf(attach(client, id, 0)), connect.CodeNotFound)
		stack.Refused(t, client.InterruptCell(ctx, id), connect.CodeNotFound)
	}
	stack.Refused(t, stack.ErrOf(stranger.Sandbox(k.box.ID).RunCell(ctx, "1", options{})), connect.CodeNotFound)
	stack.Refused(t, stack.ErrOf(stranger.Sandbox(k.box.ID).ListKernels(ctx)), connect.CodeNotFound)

	giving, giveUp := context.WithCancel(ctx)
	defer giveUp()
	_, err := k.box.RunCell(giving, forever, options{Language: k.language, Stdout: writerFunc(func(data []byte) (int, error) {
		giveUp()
		return len(data), nil
	})})
	stack.Equal(t, "a caller that gives up", errors.Is(err, context.Canceled), true)
	k.gives("n", "1")
}

func TestALabelWithholdsAllThatACellChose(t *testing.T) {
	t.Parallel()
	s, ctx := stack.Shared(t), t.Context()
	tenant := s.NewTenant(t)
	runner := s.ClientFor(t, stack.Must(tenant.CreateKey(ctx, &v1.CreateKeyRequest{Role: "runner"}))(t).GetKey())
	box := stack.Must(runner.CreateSandbox(ctx, glovebox.SandboxOptions{
		Isolation: "process", Inputs: []*glovebox.Input{{Name: "plan", Content: []byte("hush-hush"), Label: "confidential"}},
	}))(t)
	t.Cleanup(func() { _, _ = box.Kill(context.Background()) })
	const code = "const plan = require('fs').readFileSync('/inputs/plan', 'utf8'); console.log(plan); display(plan); throw new Error(plan)"
	for _, cell := range []*v1.Cell{
		stack.Must(box.RunCell(ctx, code, options{Language: "javascript"}))(t),
		stack.Must(runner.Interpreter.RunCell(ctx, &v1.RunCellRequest{SandboxId: box.ID, Language: "javascript", Code: code}))(t),
	} {
		if !cell.Withheld || cell.Ending != "error" || cell.Error != nil || cell.Number != 0 || strings.Contains(cell.String(), "hush") {
			t.Errorf("got %v", cell)
		}
		stack.Contains(t, cell.Message, "withheld", "staged as art_")
	}
	stack.Refused(t, stack.ErrOf(box.ListKernels(ctx)), connect.CodePermissionDenied, "confidential")
	stack.Equal(t, "a new kernel's folder", stack.Must(box.CreateKernel(ctx, glovebox.KernelOptions{Language: "javascript"}))(t).Cwd, "")
}

func TestTheCommandLine(t *testing.T) {
	t.Parallel()
	s, folder := stack.Shared(t), t.TempDir()
	cli := func(wantCode int, args ...string) stack.Result {
		t.Helper()
		result := s.CLI(t, args...)
		stack.Equal(t, strings.Join(args, " ")+": "+result.Stderr, result.Code, wantCode)
		return result
	}
	id := strings.TrimSpace(cli(0, "sandbox", "create", "--isolation", "process").Stdout)
	defer s.CLI(t, "sandbox", "kill", id)
	made := strings.TrimSpace(cli(0, "kernel", "create", id, "--language", "javascript").Stdout)
	cell := func(args ...string) []string {
		return append([]string{"sandbox", "cell", id, "--kernel", made}, args...)
	}
	stack.Equal(t, "output", cli(0, cell("-e", "A=a", "const x = 6; console.log(process.env.A); x * 7")...).Stdout, "a\n42\n")
	stack.Contains(t, cli(1, cell("nope")...).Stderr, "ReferenceError: nope is not defined")
	stack.Contains(t, cli(124, cell("--timeout", "100ms", forever)...).Stderr, "timeout")
	stack.Contains(t, cli(0, cell("--json", "x")...).Stdout, `"json": "6"`)
	stack.Contains(t, cli(0, cell("--save", folder, "display('<svg/>', 'image/svg+xml')")...).Stderr, "1.svg")
	stack.Equal(t, "the image", string(stack.Must(os.ReadFile(filepath.Join(folder, "1.svg")))(t)), "<svg/>")

	command := s.Command(t, cell("-")...)
	command.Stdin = strings.NewReader(forever)
	stdout := stack.Must(command.StdoutPipe())(t)
	stack.Check(t, command.Start())
	stack.Must(io.ReadFull(stdout, make([]byte, len("begun"))))(t)
	stack.Check(t, command.Process.Signal(os.Interrupt))
	_ = command.Wait()
	stack.Equal(t, "after Ctrl-C", command.ProcessState.ExitCode(), 130)
	stack.Equal(t, "the state", cli(0, cell("x")...).Stdout, "6\n")

	stack.Contains(t, cli(0, "kernel", "list", id).Stdout, made, "javascript", "/workspace")
	cli(0, "kernel", "restart", id, made)
	cli(0, "kernel", "delete", id, made)
	stack.Contains(t, cli(125, cell("x")...).Stderr, "not found")
}

// It is not parallel, since the instance is shared.
func TestACellOutlivesTheAPI(t *testing.T) {
	k := newNode(t)
	waiting := k.busy("const x = 42; console.log('begun'); while (!require('fs').existsSync('go')) await new Promise(r => setTimeout(r, 20)); x")
	stack.Shared(t).Kill(t, "api")
	k.sh("touch go")
	stack.Equal(t, "its value", value(k.ended("ok", waiting.wait())).Json, "42")
	k.gives("x", "42")
}

func TestACellHasItsRunsTokensAndDenials(t *testing.T) {
	t.Parallel()
	client, ctx := stack.Shared(t).Client, t.Context()
	put := stack.Shared(t).Command(t, "secret", "put", "tickets", "--host", "api.tickets.example", "--scope", "tickets:read")
	put.Stdin = strings.NewReader("the-real-secret")
	stack.Equal(t, "storing a secret", stack.Run(t, put).Code, 0)
	box := stack.Must(client.CreateSandbox(ctx, glovebox.SandboxOptions{
		Isolation: "process", Policy: `egress: {allow: [{host: api.tickets.example, token_scope: "tickets:read", token_env: TOKEN}]}`,
	}))(t)
	t.Cleanup(func() { _, _ = box.Kill(context.Background()) })
	k := kernel{t, client, box, "javascript"}
	k.gives("process.env.TOKEN", `"`+k.sh("printenv TOKEN")+`"`)
	denied := k.ok("require('child_process').spawnSync('curl', ['http://other.example/']).status")
	stack.Contains(t, fmt.Sprint(denied.Denials), "other.example")
}
