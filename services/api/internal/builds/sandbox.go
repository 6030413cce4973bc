package builds

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"
	"time"

	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/compute"
	"github.com/glovebox-dev/glovebox/services/api/internal/idempotency"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const (
	cleanUpPatience = 15 * time.Second
	// inputBytes is the most that one write to a command's standard input holds.
	inputBytes = 512 << 10
)

// choosePolicy takes the caller's policy, and gives it a writable root.
func (b *build) choosePolicy(ctx context.Context) error {
	text, err := b.Permits.Text(ctx, b.caller, b.req)
	if err != nil {
		return err
	}
	parsed, err := b.Permits.Parse(text)
	if err != nil {
		return err
	}
	// What such a rule hides would be missing from the template, or copied into it all the same.
	if files := parsed.Files(); len(files.Deny) > 0 || files.LimitRead || files.LimitWrite {
		return fault.Invalid("policy", "a build reads and writes the whole root, so its policy cannot have files.deny, files.read or files.write")
	}
	var sections map[string]yaml.Node
	var files yaml.Node
	if err := errors.Join(yaml.Unmarshal([]byte(text), &sections), files.Encode(map[string]string{"root": "scratch"})); err != nil {
		return fault.Invalid("policy", "%v", err)
	} else if sections == nil {
		sections = map[string]yaml.Node{}
	}
	sections["files"] = files
	encoded, err := yaml.Marshal(sections)
	b.policy = string(encoded)
	return err
}

func (b *build) sandboxRequest(ctx context.Context, digest string) *v1.CreateSandboxRequest {
	deadline, _ := ctx.Deadline()
	return &v1.CreateSandboxRequest{
		Trust: b.req.Trust, Isolation: b.req.Isolation, Template: digest, Cpus: b.req.Cpus, Ttl: durationpb.New(max(time.Until(deadline), time.Millisecond)),
		MemoryMib: cmp.Or(b.req.MemoryMib, min(defaultMemoryMiB, uint32(b.caller.Tenant.MaxMemoryMib))),
	}
}

// needSandbox starts a sandbox with the files so far, unless there is one.
func (b *build) needSandbox(ctx context.Context) (err error) {
	if b.sandboxID != "" {
		return nil
	}
	state := b.made
	state.Unfinished, state.Start.Command, state.Start.Ready = true, nil, nil
	if b.startedFrom, err = b.Templates.Save(ctx, state); err != nil {
		return err
	}
	req := b.sandboxRequest(ctx, b.startedFrom)
	req.Policy, req.TaskId = b.policy, b.taskID
	req.DiskMib = cmp.Or(b.req.DiskMib, min(defaultDiskMiB, uint32(b.caller.Tenant.MaxDiskMib)))
	sandbox, err := b.create(ctx, req)
	if err != nil {
		return err
	}
	b.taskID = sandbox.TaskID
	return b.exec(ctx, layerCommand("mark"), nil, nil)
}

// try proves that a sandbox starts from the template, and passes its ready check, before the template gets its name.
func (b *build) try(ctx context.Context) (err error) {
	if b.startedFrom, err = b.Templates.Save(ctx, b.made); err != nil {
		return err
	}
	if err := b.note("Starting a sandbox from the template, to try it"); err != nil {
		return err
	}
	req := b.sandboxRequest(ctx, b.startedFrom)
	req.DiskMib = b.req.DiskMib
	_, err = b.create(ctx, req)
	return err
}

// create also waits at the gate.
func (b *build) create(ctx context.Context, req *v1.CreateSandboxRequest) (db.Sandbox, error) {
	// A caller that hangs up must not leave a sandbox whose id nobody knows.
	starting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(cleanUpPatience, cancel) })()
	sandbox, err := b.Compute.CreateSandbox(starting, b.caller, req, idempotency.Claim{})
	b.sandboxID = sandbox.ID
	waiting, ok := errors.AsType[*compute.Execution](err)
	if !ok {
		return sandbox, err
	}
	err = b.note(fmt.Sprintf("Waiting for approval %[1]s; an approver can run `glovebox approval approve %[1]s`", waiting.ApprovalID))
	for now := waiting; err == nil && !now.Started(); now, err = b.Compute.AwaitExecution(ctx, b.caller, now, time.Minute) {
		if now.Denied() {
			return sandbox, fault.Denied("the build's sandbox was denied: %s", now.Message)
		}
	}
	b.sandboxID = waiting.SandboxID
	if err != nil {
		_, _ = b.Compute.Withdraw(starting, b.caller, waiting) // If this fails, the approval expires.
		return sandbox, err
	}
	if sandbox, err = b.Compute.GetSandbox(ctx, b.caller, b.sandboxID); err != nil {
		return sandbox, err
	}
	return b.Compute.AwaitStart(ctx, b.caller, sandbox, time.Hour)
}

// endSandbox ends the live sandbox, and drops the template that was saved for it unless that has a name.
func (b *build) endSandbox(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpPatience)
	defer cancel()
	var err error
	if b.sandboxID != "" {
		_, err = b.Compute.KillSandbox(ctx, b.caller, b.sandboxID)
	}
	if b.startedFrom != "" {
		err = errors.Join(err, b.Templates.Discard(ctx, b.caller.Tenant.Name, b.startedFrom))
	}
	if err != nil {
		slog.Info("what a build used is left to expire", "sandbox", b.sandboxID, "error", err)
	}
	b.sandboxID, b.startedFrom = "", ""
}

// capture stores what has changed in the sandbox as the result of a step.
func (b *build) capture(ctx context.Context, key string) (db.Layer, error) {
	archive, sink := io.Pipe()
	var diffing sync.WaitGroup
	// The archive ends only if the command passed and the task still has no label.
	diffing.Go(func() { _ = sink.CloseWithError(b.exec(ctx, layerCommand("diff"), nil, sink)) })
	defer diffing.Wait()
	defer archive.Close()
	return b.Templates.PutStep(ctx, b.caller.Tenant.Name, key, archive)
}

// exec runs a command in the live sandbox, and fails unless it exits with 0. input, if set,
// writes its standard input. Its output goes to the caller, but for its standard output if stdout is set.
func (b *build) exec(ctx context.Context, command *v1.CreateRunRequest, input func(io.Writer) error, stdout io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	command.SandboxId, command.OpenStdin = b.sandboxID, input != nil
	run := &stepRun{build: b, ctx: ctx, cancel: cancel, input: input, stdout: stdout}
	err := b.Compute.StreamRun(ctx, b.caller, command, idempotency.Claim{}, run)
	cancel()
	if run.feeding.Wait(); run.inputErr != nil || err != nil {
		return cmp.Or(run.inputErr, err)
	}
	// A label is stored before its first byte arrives, so all that came before this look is free of it.
	task, err := b.Compute.GetTask(context.WithoutCancel(ctx), b.caller, b.taskID)
	if err != nil {
		return err
	} else if len(task.Labels) > 0 {
		return fault.Precondition("the build's task %s got the label %s, which a template cannot carry; build without labelled data", task.ID, strings.Join(task.Labels, ", "))
	}
	return run.failure()
}

// stepRun is a [compute.WaitingSink].
type stepRun struct {
	*build
	ctx      context.Context
	cancel   context.CancelFunc
	input    func(io.Writer) error
	stdout   io.Writer
	feeding  sync.WaitGroup
	inputErr error
	id       string
	offset   uint64
	finished compute.Run
}

// errNotTaken means that a command did not take its input. How it ended says why.
var errNotTaken = errors.New("the command did not take its input")

func (r *stepRun) Started(run compute.Run) error {
	if r.id = run.ID; r.input == nil {
		return nil
	}
	r.feeding.Go(func() {
		buffered := bufio.NewWriterSize(r, inputBytes)
		err := r.input(buffered)
		if err == nil {
			err = buffered.Flush()
		}
		if err != nil && !errors.Is(err, errNotTaken) && r.ctx.Err() == nil {
			r.inputErr = err
			r.cancel()
		}
		_ = r.control(&v1.WriteRunInputRequest{Close: true}) // The command may have ended.
	})
	return nil
}

func (r *stepRun) Write(data []byte) (int, error) {
	if r.control(&v1.WriteRunInputRequest{Data: data}) != nil {
		return 0, errNotTaken
	}
	r.offset += uint64(len(data))
	return len(data), nil
}

func (r *stepRun) control(input *v1.WriteRunInputRequest) error {
	input.Id, input.Offset = r.id, new(r.offset)
	_, err := r.Compute.ControlRun(r.ctx, r.caller, &hostv1.ControlRunRequest{RunId: r.id, Action: &hostv1.ControlRunRequest_Input{Input: input}})
	return err
}

func (r *stepRun) Output(piece *v1.Output) error {
	if r.stdout != nil && !piece.Stderr {
		_, err := r.stdout.Write(piece.Data)
		return err
	}
	return r.send(&v1.BuildEvent{Event: &v1.BuildEvent_Output{Output: piece.Data}})
}

func (r *stepRun) Finished(run compute.Run) error {
	r.finished = run
	return nil
}

func (r *stepRun) NotStarted(e *compute.Execution) error { return e }

func (r *stepRun) failure() error {
	run := r.finished
	if run.Ending == "exited" && run.ExitCode == 0 {
		return nil
	}
	reason := fmt.Sprintf("the command exited with %d", run.ExitCode)
	if run.Ending != "exited" {
		reason = fmt.Sprintf("the command ended as %s, with code %d", run.Ending, run.ExitCode)
	}
	if run.Message != "" {
		reason += "; " + run.Message
	}
	for _, attempt := range compute.Attempts(run.Attempts) {
		if attempt.Denial != "" {
			reason += fmt.Sprintf("; egress refused %s (%s), so give the build a policy that allows it", attempt.Host, attempt.Denial)
			break
		}
	}
	return fault.Precondition("%s", reason)
}
