package e2b

import (
	"context"
	"slices"
	"strings"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/e2bv1"
	"github.com/glovebox-dev/glovebox/internal/phrase"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// A process is a run whose tag is one of these, and then a colon and the client's own tag if it gave one.
// So any replica finds it, and knows how to name its output.
const (
	commandTag  = "e2b:cmd"
	terminalTag = "e2b:pty"
	maxTagBytes = 256 - len(commandTag+":")
)

// recordPatience is how long a kill waits for the run's end to be recorded.
const recordPatience = 5 * time.Second

// processes is E2B's process.Process.
type processes struct{ api *clients }

func (p processes) route(m rpcMux) {
	const service = "/process.Process/"
	keepAlive := &e2bv1.Progress{Event: &e2bv1.Step{Kind: &e2bv1.Step_Keepalive{Keepalive: &e2bv1.Nothing{}}}}
	routeStream(m, service+"Start", keepAlive, p.start)
	routeStream(m, service+"Connect", keepAlive, p.attach)
	routeUnary(m, service+"List", p.list)
	routeUnary(m, service+"Update", p.resize)
	routeUnary(m, service+"SendSignal", p.signal)
	routeUnary(m, service+"SendInput", p.sendInput)
	routeUnary(m, service+"CloseStdin", p.closeInput)
	m.Handle(service+"StreamInput", connect.NewClientStreamHandlerSimple(service+"StreamInput",
		func(ctx context.Context, stream *connect.ClientStream[e2bv1.FeedStep]) (*e2bv1.Nothing, error) {
			return &e2bv1.Nothing{}, m.answer(ctx, p.streamInput(ctx, visitOf(ctx).Sandbox.Id, stream))
		}, rpcOptions))
}

// process is a run that the adapter started.
type process struct {
	*v1.Run
	terminal bool
	// name is the client's tag.
	name *string
}

func processOf(run *v1.Run) (_ process, ok bool) {
	p := process{Run: run, terminal: strings.HasPrefix(run.Tag, terminalTag)}
	if !p.terminal && !strings.HasPrefix(run.Tag, commandTag) {
		return p, false
	}
	rest := run.Tag[len(commandTag):]
	if name, named := strings.CutPrefix(rest, ":"); named {
		p.name = &name
	}
	return p, rest == "" || p.name != nil
}

// running returns a sandbox's processes, newest first.
func (p processes) running(ctx context.Context, sandboxID string) (found []process, _ error) {
	for req := (&v1.ListRunsRequest{SandboxId: sandboxID, State: "running"}); ; {
		page, err := p.api.Runs.ListRuns(ctx, req)
		if err != nil {
			return nil, err
		}
		for _, run := range page.Items {
			if run.Withheld {
				return nil, errWithheld(run)
			}
			// One without a pid has not started yet.
			if one, ok := processOf(run); ok && run.Pid != 0 {
				found = append(found, one)
			}
		}
		if req.PageToken = page.NextPageToken; req.PageToken == "" {
			return found, nil
		}
	}
}

func (p processes) find(ctx context.Context, sandboxID string, choice *e2bv1.Choice) (process, error) {
	if choice.GetBy() == nil {
		return process{}, fault.Invalid("process", "needs a pid or a tag")
	}
	all, err := p.running(ctx, sandboxID)
	if err != nil {
		return process{}, err
	}
	_, byTag := choice.By.(*e2bv1.Choice_Tag)
	for _, one := range all {
		if one.Pid == choice.GetPid() || byTag && one.name != nil && *one.name == choice.GetTag() {
			return one, nil
		}
	}
	if byTag {
		return process{}, fault.New(connect.CodeNotFound, "process with tag %.256q not found", choice.GetTag())
	}
	return process{}, fault.New(connect.CodeNotFound, "process with pid %d not found", choice.GetPid())
}

// control does something to a process. One that ends meanwhile is not found, as it would be a moment later.
func (p processes) control(ctx context.Context, sandboxID string, choice *e2bv1.Choice, act func(runID string) error) (*e2bv1.Nothing, error) {
	one, err := p.find(ctx, sandboxID, choice)
	if err != nil {
		return nil, err
	}
	return &e2bv1.Nothing{}, one.unlessEnded(act(one.Id))
}

func (p process) unlessEnded(err error) error {
	if says(err, connect.CodeFailedPrecondition, phrase.RunEnded) || says(err, connect.CodeFailedPrecondition, phrase.RunFinished(p.Id)) {
		return fault.New(connect.CodeNotFound, "process with pid %d not found: it has ended", p.Pid)
	}
	return err
}

// list has no process's variables and working folder, which the API does not keep.
func (p processes) list(ctx context.Context, c caller, _ *e2bv1.Nothing) (*e2bv1.Running, error) {
	all, err := p.running(ctx, c.sandboxID)
	reply := new(e2bv1.Running)
	for _, one := range slices.Backward(all) {
		reply.Processes = append(reply.Processes, &e2bv1.Process{
			Pid: one.Pid, Tag: one.name, Config: &e2bv1.Program{Cmd: one.Command[0], Args: one.Command[1:]},
		})
	}
	return reply, err
}

func terminalSize(terminal *e2bv1.Terminal) *v1.TerminalSize {
	if terminal == nil {
		return nil
	}
	// A browser's terminal has no size while it is hidden.
	size := &v1.TerminalSize{Rows: terminal.Size.GetRows(), Columns: terminal.Size.GetCols()}
	if size.Rows == 0 || size.Columns == 0 {
		size.Rows, size.Columns = 24, 80
	}
	return size
}

func (p processes) resize(ctx context.Context, c caller, req *e2bv1.Resize) (*e2bv1.Nothing, error) {
	return p.control(ctx, c.sandboxID, req.Process, func(id string) (err error) {
		if req.Pty != nil {
			_, err = p.api.Runs.ResizeRun(ctx, &v1.ResizeRunRequest{Id: id, Terminal: terminalSize(req.Pty)})
		}
		return err
	})
}

var signalNames = map[e2bv1.Signal]string{e2bv1.Signal_SIGNAL_SIGKILL: "KILL", e2bv1.Signal_SIGNAL_SIGTERM: "TERM"}

func (p processes) signal(ctx context.Context, c caller, req *e2bv1.Interruption) (*e2bv1.Nothing, error) {
	name, known := signalNames[req.Signal]
	if !known {
		return nil, fault.Invalid("signal", "must be SIGNAL_SIGTERM or SIGNAL_SIGKILL")
	}
	return p.control(ctx, c.sandboxID, req.Process, func(id string) error {
		_, err := p.api.Runs.SignalRun(ctx, &v1.SignalRunRequest{Id: id, Signal: name})
		if err == nil && name == "KILL" {
			// It is dead either way. This only keeps it out of the next list.
			_, _ = p.api.Runs.GetRun(ctx, &v1.GetRunRequest{Id: id, Wait: durationpb.New(recordPatience)})
		}
		return err
	})
}
