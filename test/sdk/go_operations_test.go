package sdk

import (
	"bufio"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"math/big"
	"os"
	"slices"
	"strings"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

type goRunner struct {
	client    *glovebox.Client
	processes map[string]*followed
	streams   map[string]pulled
}

func (g *goRunner) perform(ctx context.Context, op string, a arguments) (any, error) {
	if op == "client" {
		return nil, g.connect(a)
	}
	c, sandbox, process := g.client, g.client.Sandbox(a.Sandbox).As(a.User), g.processes[a.Process]
	copying, text := glovebox.CopyOptions{MaxBytes: a.MaxBytes}, new(strings.Builder)
	switch op {
	case "create":
		return g.create(ctx, a)
	case "scoped":
		made, err := c.CreateSandbox(ctx, glovebox.SandboxOptions{})
		if err != nil {
			return nil, err
		}
		return made.Kill(ctx)
	case "sandboxes.list":
		return itemsOf(c.ListSandboxes(ctx, glovebox.SandboxFilter{}))
	case "sandbox.info":
		return sandbox.Info(ctx)
	case "sandbox.kill":
		return sandbox.Kill(ctx)
	case "sandbox.pause":
		return sandbox.Pause(ctx)
	case "sandbox.resume":
		return sandbox.Resume(ctx)
	case "sandbox.extend":
		return sandbox.Extend(ctx, a.TTL.duration())
	case "sandbox.fork":
		copies, err := sandbox.Fork(ctx, glovebox.ForkOptions{})
		if err != nil {
			return nil, err
		}
		return copies[0].Created, nil
	case "sandbox.snapshot":
		return sandbox.Snapshot(ctx, glovebox.SnapshotOptions{Name: a.Name})
	case "sandbox.add_input":
		return sandbox.AddInputWith(ctx, a.Name, strings.NewReader(a.Text), glovebox.InputOptions{Label: a.Label})
	case "sandbox.ports":
		ports, err := sandbox.Ports(ctx)
		return fields{"items": ports}, err
	case "sandbox.preview":
		return sandbox.Preview(ctx, a.Port, glovebox.PreviewOptions{})
	case "sandbox.previews":
		return itemsOf(sandbox.Previews(ctx))

	case "run":
		return g.run(ctx, a)
	case "start", "attach":
		return g.follow(ctx, a)
	case "process.read":
		return process.read(a.Until)
	case "process.write":
		return io.WriteString(process.stdin, a.Text)
	case "process.close_stdin":
		return nil, process.stdin.Close()
	case "process.resize":
		return nil, process.Resize(ctx, &glovebox.TerminalSize{Rows: a.Rows, Columns: a.Columns})
	case "process.signal":
		return nil, process.Signal(ctx, a.Signal)
	case "process.detach":
		process.Detach()
		return nil, nil
	case "process.wait":
		return process.Wait()
	case "runs.list":
		return itemsOf(c.ListRuns(ctx, glovebox.RunFilter{SandboxID: a.Sandbox}))

	case "files.write":
		return sandbox.WriteFile(ctx, a.Path, strings.NewReader(a.Text), a.Mode)
	case "files.read":
		_, err := sandbox.ReadFile(ctx, a.Path, text)
		return fields{"text": text.String()}, err
	case "files.stat":
		return sandbox.Stat(ctx, a.Path)
	case "files.list":
		return itemsOf(sandbox.List(ctx, a.Path))
	case "files.make_folder":
		return sandbox.MakeFolder(ctx, a.Path)
	case "files.move":
		return sandbox.Move(ctx, a.Path, a.Destination)
	case "files.remove":
		if a.Recursive {
			return nil, sandbox.RemoveAll(ctx, a.Path)
		}
		return nil, sandbox.Remove(ctx, a.Path)
	case "files.upload":
		return sandbox.UploadFile(ctx, a.Local, a.Path, copying)
	case "files.download":
		return sandbox.DownloadFile(ctx, a.Path, a.Local, copying)
	case "files.upload_folder":
		return skippedOf(sandbox.UploadFolder(ctx, a.Local, a.Path, copying))
	case "files.download_folder":
		return skippedOf(sandbox.DownloadFolder(ctx, a.Path, a.Local, copying))
	case "files.watch":
		return pull(g, sandbox.Watch(ctx, a.Path, glovebox.WatchOptions{}))
	case "events":
		return pull(g, c.WatchEvents(ctx, glovebox.EventFilter{SandboxID: a.Sandbox}))
	case "stream.read":
		return g.streams[a.Stream].until(a.Until)
	case "stream.close":
		g.streams[a.Stream].stop()
		return nil, nil

	case "cell":
		return g.cell(ctx, a)
	case "kernels.create":
		return sandbox.CreateKernel(ctx, glovebox.KernelOptions{Language: a.Language})
	case "kernels.restart":
		return sandbox.RestartKernel(ctx, a.Kernel)
	case "kernels.delete":
		return nil, sandbox.DeleteKernel(ctx, a.Kernel)

	case "tasks.create":
		return c.CreateTask(ctx, &gloveboxv1.CreateTaskRequest{Name: a.Name, Policy: a.Policy})
	case "tasks.get":
		return c.Tasks.GetTask(ctx, &gloveboxv1.GetTaskRequest{Id: a.ID})
	case "tasks.stop":
		return c.Tasks.StopTask(ctx, &gloveboxv1.StopTaskRequest{Id: a.ID})
	case "policies.put":
		return c.PutPolicy(ctx, a.Name, a.Policy)
	case "policies.suggest":
		policy, err := c.SuggestPolicy(ctx, a.ID)
		return fields{"policy": policy}, err
	case "inputs.create":
		return c.CreateInput(ctx, a.Name, []byte(a.Text), glovebox.InputOptions{Label: a.Label})
	case "approvals.list":
		return itemsOf(c.ListApprovals(ctx, glovebox.ApprovalFilter{State: a.State}))
	case "approvals.get":
		return c.GetApproval(ctx, a.ID)
	case "artifacts.list":
		return itemsOf(c.ListArtifacts(ctx, glovebox.ArtifactFilter{}))
	case "artifacts.read":
		_, err := c.ReadArtifact(ctx, a.ID, text)
		return fields{"text": text.String()}, err
	case "artifacts.download":
		return c.DownloadArtifact(ctx, a.ID, a.Local, copying)
	case "artifacts.promote":
		return c.Artifacts.PromoteArtifact(ctx, &gloveboxv1.PromoteArtifactRequest{Id: a.ID})
	case "artifacts.reject":
		return c.Artifacts.RejectArtifact(ctx, &gloveboxv1.RejectArtifactRequest{Id: a.ID})
	case "snapshots.list":
		return itemsOf(c.ListSnapshots(ctx, ""))
	case "snapshots.delete":
		return nil, c.DeleteSnapshot(ctx, a.ID)
	case "previews.delete":
		return nil, c.DeletePreview(ctx, a.ID)
	case "volumes.create":
		return c.CreateVolume(ctx, a.Name, a.SizeMiB)
	case "volumes.get":
		return c.GetVolume(ctx, a.Name)
	case "volumes.list":
		return itemsOf(c.ListVolumes(ctx))
	case "volumes.delete":
		return nil, c.DeleteVolume(ctx, a.Name)
	case "api.get_tenant":
		return c.Tenants.GetTenant(ctx, &gloveboxv1.GetTenantRequest{Name: a.Name})
	}
	return nil, fmt.Errorf("the Go runner lacks %s", op)
}

func (g *goRunner) connect(a arguments) (err error) {
	for name, value := range a.Env {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.Unsetenv(name)) }()
	}
	g.client, err = glovebox.New(glovebox.Options{URL: a.URL, Key: a.Key, RetryFor: a.RetryFor.duration()})
	return err
}

// options notes in seen how often OnWaiting is called.
func (g *goRunner) options(ctx context.Context, abandon context.CancelCauseFunc, a arguments, seen fields) glovebox.SandboxOptions {
	options := glovebox.SandboxOptions{
		Isolation: a.Isolation, Policy: a.Policy, TaskID: a.TaskID, MemoryMiB: a.MemoryMiB, Env: a.Env,
		TTL: a.TTL.duration(), Metadata: a.Metadata, SnapshotID: a.SnapshotID, Volumes: a.Volumes,
	}
	for _, input := range a.Inputs {
		options.Inputs = append(options.Inputs, &glovebox.Input{Name: input.Name, Content: []byte(input.Text), Label: input.Label, InputId: input.InputID})
	}
	waited := 0
	options.OnWaiting = func(id string) {
		waited++
		seen["waited"] = waited
		err := errAbandoned
		switch a.OnWaiting {
		case "approve":
			_, err = g.client.Approvals.Approve(ctx, &gloveboxv1.ApproveRequest{Id: id})
		case "deny":
			_, err = g.client.Approvals.Deny(ctx, &gloveboxv1.DenyRequest{Id: id, Comment: "not today"})
		}
		if err != nil {
			abandon(err)
		}
	}
	return options
}

func (g *goRunner) create(ctx context.Context, a arguments) (any, error) {
	ctx, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	seen := fields{}
	sandbox, err := g.client.CreateSandbox(ctx, g.options(ctx, abandon, a, seen))
	if err == nil {
		maps.Copy(seen, fieldsOf(sandbox.Created))
	}
	return seen, err
}

func (a arguments) command() glovebox.Command {
	command := glovebox.Command{Env: a.Env, Cwd: a.Cwd, User: a.User, Timeout: a.Timeout.duration(), Terminal: a.Terminal}
	switch given := a.Command.(type) {
	case string:
		command.Args = glovebox.Shell(given)
	case []any:
		for _, word := range given {
			command.Args = append(command.Args, fmt.Sprint(word))
		}
	}
	if a.Stdin != "" {
		command.Stdin = strings.NewReader(a.Stdin)
	}
	return command
}

// onOutput is a writer that only tells of a write.
type onOutput func()

func (tell onOutput) Write(data []byte) (int, error) {
	tell()
	return len(data), nil
}

func (g *goRunner) run(ctx context.Context, a arguments) (_ any, err error) {
	ctx, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	var stdout, stderr strings.Builder
	command, seen := a.command(), fields{}
	switch a.OnOutput {
	case "collect":
		command.Stdout, command.Stderr = &stdout, &stderr
	case "abandon":
		command.Stdout = onOutput(func() { abandon(errAbandoned) })
	}
	var run *glovebox.Run
	if a.Sandbox != "" {
		run, err = g.client.Sandbox(a.Sandbox).Exec(ctx, command)
	} else {
		run, err = g.client.Run(ctx, g.options(ctx, abandon, a, seen), command)
	}
	if a.Check {
		run, err = glovebox.Check(run, err)
	}
	if err != nil {
		return nil, err
	}
	maps.Copy(seen, fieldsOf(run))
	seen["streamed_stdout"], seen["streamed_stderr"] = stdout.String(), stderr.String()
	if a.Hex {
		seen["stdout_hex"] = hex.EncodeToString(run.GetStdoutRaw())
	}
	return seen, nil
}

// followed is a process with the other ends of its streams.
type followed struct {
	*glovebox.Process
	stdin  io.WriteCloser
	stdout *bufio.Reader
}

func (g *goRunner) follow(ctx context.Context, a arguments) (any, error) {
	// The system's pipe has room for what no step reads.
	stdout, screen, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	f, command := &followed{stdout: bufio.NewReader(stdout)}, a.command()
	if command.Stdout = screen; a.OpenStdin {
		command.Stdin, f.stdin = io.Pipe()
	}
	if a.Process != "" {
		f.Process, err = g.client.Attach(ctx, a.Process, glovebox.AttachOptions{Stdout: screen, StdoutOffset: a.StdoutOffset})
	} else {
		f.Process, err = g.client.Sandbox(a.Sandbox).Start(ctx, command)
	}
	if err != nil {
		return nil, err
	}
	go func() {
		<-f.Done()
		_ = screen.Close()
	}()
	g.processes[f.ID()] = f
	return f.Started, nil
}

func (f *followed) read(until string) (any, error) {
	var text string
	for !strings.Contains(text, until) {
		next, _, err := f.stdout.ReadRune()
		if err != nil {
			return nil, fmt.Errorf("after %q: %w", text, err)
		}
		text += string(next)
	}
	return fields{"text": text}, nil
}

func skippedOf(copied *glovebox.Copied, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, skipped := range copied.Skipped {
		paths = append(paths, skipped.Path)
	}
	slices.Sort(paths)
	return fields{"skipped": paths}, nil
}

// pulled is a watch.
type pulled struct {
	next func() (any, error)
	stop func()
}

func pull[Event any](g *goRunner, events iter.Seq2[Event, error]) (any, error) {
	next, stop := iter.Pull2(events)
	id := fmt.Sprint("stream-", len(g.streams))
	g.streams[id] = pulled{stop: stop, next: func() (any, error) {
		event, err, ok := next()
		if !ok {
			err = errors.New("the stream ended silently")
		}
		return event, err
	}}
	_, err := g.streams[id].until("ready")
	return fields{"id": id}, err
}

func (p pulled) until(kind string) (any, error) {
	var items []fields
	for len(items) == 0 || items[len(items)-1]["type"] != kind {
		event, err := p.next()
		if err != nil {
			return nil, err
		}
		items = append(items, fieldsOf(event))
	}
	return fields{"items": items}, nil
}

func (g *goRunner) cell(ctx context.Context, a arguments) (any, error) {
	var stdout strings.Builder
	var id string
	var problems error
	options := glovebox.CellOptions{Language: a.Language, KernelID: a.Kernel, Timeout: a.Timeout.duration(), OnStart: func(cell string) { id = cell }}
	switch a.OnOutput {
	case "collect":
		options.Stdout = &stdout
	case "interrupt":
		options.Stdout = onOutput(func() { problems = g.client.InterruptCell(ctx, id) })
	}
	cell, err := g.client.Sandbox(a.Sandbox).RunCell(ctx, a.Code, options)
	if err != nil {
		return nil, err
	}
	exact := func(text string) any {
		value, err := glovebox.ParseValue(text)
		problems = errors.Join(problems, err)
		return marked(value)
	}
	seen, results := fieldsOf(cell), []fields{}
	for _, result := range cell.GetResults() {
		if result.GetMain() {
			seen["text"] = result.GetText()
		}
		if result.GetMain() && result.GetJson() != "" {
			seen["value"] = exact(result.GetJson())
		}
		table, rows := fieldsOf(result.GetTable()), []any{}
		for _, row := range result.GetTable().GetRows() {
			rows = append(rows, exact(row))
		}
		table["rows"] = rows
		results = append(results, fields{"table": table, "png_hex": fmt.Sprintf("%.8x", result.GetPng())})
	}
	seen["results"], seen["streamed_stdout"] = results, stdout.String()
	return seen, problems
}

func marked(value any) any {
	switch value := value.(type) {
	case int64, float64, *big.Int:
		return strings.NewReplacer("+Inf", "Infinity", "-Inf", "-Infinity").Replace(fmt.Sprint("#", value))
	case []any:
		for i := range value {
			value[i] = marked(value[i])
		}
	case fields:
		for key := range value {
			value[key] = marked(value[key])
		}
	}
	return value
}
