package sandbox

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"connectrpc.com/connect"
	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/phrase"
	"github.com/glovebox-dev/glovebox/services/hostagent/guestconn"
)

// maxPID is the highest process id that Linux gives.
const maxPID = 1 << 22

// Run is one command in a sandbox.
type Run struct {
	sandbox *Sandbox
	// started closes when the guest knows the run, and ended when output and result are set.
	started, ended chan struct{}
	markStarted    func()
	output         keptOutput
	// pid is set before identified closes. A restarted host agent hears it from the guest again.
	pid        atomic.Uint32
	identified chan struct{}

	// The sandbox's lock guards these.
	runRecord
	result  *hostv1.Result
	timeout *time.Timer
	// cpus is nil for a run that this host agent did not start.
	cpus []uint32
}

// StartRun starts a command, or returns the run that its id already has.
func (s *Sandbox) StartRun(spec *hostv1.RunSpec) (*Run, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.runs[spec.Id]; r != nil {
		return r, nil
	}
	switch {
	case s.table.isSpent(spec.Id):
		return nil, notFound("run", spec.Id)
	case s.ending != "":
		return nil, refusal(connect.CodeFailedPrecondition, "%w", s.endedError())
	case s.OnlyRun != "":
		return nil, refusal(connect.CodeFailedPrecondition, "sandbox %s was made for one run, and takes no other", s.ID)
	case len(s.runs) >= channel.MaxRuns:
		return nil, refusal(connect.CodeResourceExhausted, "sandbox %s already has %d commands running, which is the limit", s.ID, channel.MaxRuns)
	}
	if err := s.table.Spool.Err(); err != nil {
		return nil, refusal(connect.CodeUnavailable, "%w", err)
	}
	if err := checkSize(spec, s.env); err != nil {
		return nil, err
	}
	r, err := s.startRun(spec)
	if err != nil {
		return nil, refusal(connect.CodeInternal, "the host could not record the run: %w", err)
	}
	return r, nil
}

// startRun needs the lock.
func (s *Sandbox) startRun(spec *hostv1.RunSpec) (*Run, error) {
	record := runRecord{ID: spec.Id, Began: time.Now(), User: spec.User, SpareChildren: spec.SpareChildren}
	if spec.Timeout != nil {
		record.Timeout, record.Deadline = spec.Timeout.AsDuration(), time.Now().Add(spec.Timeout.AsDuration())
	}
	if s.OnlyRun == "" {
		record.Before = s.machine.Measure()
	}
	r := s.addRun(record)
	if err := s.save(); err != nil {
		delete(s.runs, r.ID)
		return nil, err
	}
	r.cpus = s.pickCPUs()
	start := command(spec, s.Template, s.env, r.cpus, s.MemoryMiB)
	start.Last = s.OnlyRun != ""
	// Nobody waits for the start of a run whose output is only wanted at its end.
	start.Quiet = spec.Keep == hostv1.Keep_KEEP_HEAD && !spec.OpenStdin && spec.Terminal == nil
	r.begin(&guestv1.Request{Start: start})
	if start.Quiet {
		r.markStarted()
	}
	return r, nil
}

func (s *Sandbox) addRun(record runRecord) *Run {
	r := &Run{sandbox: s, runRecord: record, started: make(chan struct{}), ended: make(chan struct{}), identified: make(chan struct{})}
	r.markStarted = sync.OnceFunc(func() { close(r.started) })
	s.runs[r.ID] = r
	return r
}

// begin sets the run's deadline and follows it to its end. It needs the lock.
func (r *Run) begin(request *guestv1.Request) {
	if !r.Deadline.IsZero() {
		r.timeout = time.AfterFunc(time.Until(r.Deadline), r.checkTimeout)
	}
	go func() {
		defer r.sandbox.table.cpus.give(r.cpus)
		r.follow(request)
		if r.ID == r.sandbox.OnlyRun {
			r.sandbox.stopClock()
		}
	}()
}

func (r *Run) follow(request *guestv1.Request) {
	s := r.sandbox
	asked := time.Now()
	var exit *guestv1.Exit
	err := s.overLinks(context.Background(), func(guest *guestconn.Conn) error {
		s.held.Add(-r.output.size)
		r.output = keptOutput{}
		return guest.Each(context.Background(), request, func(reply *guestv1.Reply) error {
			if reply.Pid > 0 && reply.Pid <= maxPID && r.pid.CompareAndSwap(0, reply.Pid) {
				close(r.identified)
			}
			r.markStarted()
			exit = reply.Exit
			return r.output.add(reply.Output, &s.held)
		})
	})
	ended := time.Now()
	// A run that went on for long after the adoption was seen to end.
	if request.Await != nil && ended.Sub(asked) < guestPatience {
		ended = endedAt(r.Began, time.Duration(exit.GetRanNanos()), s.lastSeen, ended)
	}
	// After a crash the guest may never have heard of the run. Any other failure is the guest's fault.
	if (err != nil || exit == nil) && (request.Await == nil || connect.CodeOf(err) != connect.CodeNotFound) {
		exit = nil
		s.end(endLost)
	}
	usage := s.machine.Measure()
	stdoutSum := r.output.sum(0, exit.GetStdoutSize(), exit.GetStdoutSha256())
	stderrSum := r.output.sum(1, exit.GetStderrSize(), exit.GetStderrSha256())
	attempts, err := s.Attempts(r.Began)
	if err != nil {
		s.noteFault(egressDown, err)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if r.timeout != nil {
		r.timeout.Stop()
	}
	r.result = judge(exit, r.runRecord, usage, s.record)
	r.result.Attempts = attempts
	if r.result.Ending == "killed" && s.ending == endKilled {
		r.result.Message = phrase.SandboxKilled
	}
	s.explainFault(r.result, r.Began)
	r.result.StdoutSize = max(r.result.StdoutSize, r.output.end(0))
	r.result.StderrSize = max(r.result.StderrSize, r.output.end(1))
	r.result.StdoutSha256, r.result.StderrSha256 = stdoutSum, stderrSum
	if s.OnlyRun != "" && s.idleSince.IsZero() {
		s.idleSince = ended
	}
	if s.OnlyRun != "" && s.ending == "" {
		s.linger(exit.GetOutputs())
	}
	s.lastBusy = time.Now()
	r.markStarted()
	close(r.ended)
}

// blame keeps the first cause. It needs the lock.
func (r *Run) blame(why cause) {
	if r.Cause == "" {
		r.Cause = why
	}
}

// kill asks the guest to kill the command and, unless its timeout spares them, all that it started.
// A guest that does not is destroyed with its sandbox. During a hold it only notes the cause, and the hold's end does the rest.
func (r *Run) kill(why cause) {
	s := r.sandbox
	s.mu.Lock()
	r.blame(why)
	if s.ending == "" {
		_ = s.save() // Without it, a crash just now would only leave the ending unnamed.
	}
	held, holds, alone := s.Hold.on(), s.holds, why == causeTimeout && r.SpareChildren
	s.mu.Unlock()
	if held {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*s.patience())
	defer cancel()
	_, _ = r.control(ctx, &guestv1.Control{Signal: int32(unix.SIGKILL), Alone: alone})
	if r.wait(ctx) == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.holds == holds {
		slog.Warn("a guest did not end a run, so its sandbox is destroyed", "sandbox", s.ID, "run", r.ID)
		s.beginEnd(endLost)
	}
}

func (r *Run) control(ctx context.Context, control *guestv1.Control) (reply *guestv1.Reply, err error) {
	control.RunId = r.ID
	err = r.onceKnown(ctx, func() error {
		l, err := r.sandbox.awaitLink(ctx)
		if err == nil {
			reply, err = l.Guest.Do(ctx, &guestv1.Request{Control: control})
		}
		return err
	})
	return reply, err
}

// onceKnown repeats a call that overtook the run's own start on the way to the guest.
func (r *Run) onceKnown(ctx context.Context, call func() error) error {
	for pause := time.Millisecond; ; pause = min(2*pause, time.Second) {
		if err := call(); connect.CodeOf(err) != connect.CodeNotFound {
			return err
		}
		select {
		case <-time.After(pause):
		case <-r.ended:
			return errEnded()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func errEnded() error {
	return connect.NewError(connect.CodeFailedPrecondition, errors.New(phrase.RunEnded))
}

// Control writes to, resizes or signals a running command.
func (r *Run) Control(ctx context.Context, request *hostv1.ControlRunRequest) (inputOffset uint64, err error) {
	if isClosed(r.ended) {
		return 0, errEnded()
	}
	endCall, err := r.sandbox.BeginCall(ctx)
	if err != nil {
		return 0, err
	}
	defer endCall()
	control := &guestv1.Control{Resize: guestSize(request.GetResize())}
	if input := request.GetInput(); input != nil {
		control.Input = &guestv1.Input{Data: input.Data, Close: input.Close, Offset: input.Offset}
	} else if control.Resize == nil {
		signal := unix.SignalNum("SIG" + request.GetSignal())
		switch signal {
		case 0:
			return 0, connect.NewError(connect.CodeInvalidArgument, fmt.Errorf("signal: %q is not a signal", request.GetSignal()))
		case unix.SIGKILL:
			r.kill(causeKilled)
			return 0, nil
		}
		control.Signal = int32(signal)
	}
	reply, err := r.control(ctx, control)
	return reply.GetInputOffset(), err
}

// AwaitStart waits until the command has been started.
func (r *Run) AwaitStart(ctx context.Context) error { return waitFor(ctx, r.started) }

// Describe is [Sandbox.Describe] with the command's process id, if the guest has told it.
func (r *Run) Describe() *hostv1.Started {
	started := r.sandbox.Describe()
	started.Pid = r.pid.Load()
	return started
}

// Report sends `started`, then as [Run.Await]. A quiet one holds `started` back for the result,
// unless the process id comes first. The other repeats it if the id comes later.
func (r *Run) Report(ctx context.Context, quiet bool, send func(*hostv1.RunFrame) error) error {
	if !quiet {
		if err := r.AwaitStart(ctx); err != nil {
			return err
		}
	}
	unsent := r.Describe()
	if !quiet {
		if err := send(&hostv1.RunFrame{Started: unsent}); err != nil {
			return err
		}
		if unsent.Pid != 0 {
			return r.Await(ctx, send)
		}
		unsent = nil
	}
	select {
	case <-r.identified:
		if err := send(&hostv1.RunFrame{Started: r.Describe()}); err != nil {
			return err
		}
		unsent = nil
	case <-r.ended:
	case <-ctx.Done():
	}
	return r.Await(ctx, func(frame *hostv1.RunFrame) error {
		frame.Started, unsent = unsent, nil
		return send(frame)
	})
}

func (r *Run) wait(ctx context.Context) error { return waitFor(ctx, r.ended) }

func waitFor(ctx context.Context, event <-chan struct{}) error {
	select {
	case <-event:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Run finds a run. With settle, an unknown one is refused from now on.
func (s *Sandbox) Run(id string, settle bool) (*Run, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.runs[id]; r != nil {
		return r, nil
	}
	if settle {
		s.table.spend(id)
	}
	return nil, notFound("run", id)
}

func (s *Sandbox) release(ctx context.Context, id string) {
	r, err := s.Run(id, true)
	if err != nil {
		return
	}
	if !isClosed(r.ended) {
		if r.kill(causeKilled); r.wait(ctx) != nil {
			return // The sandbox is paused, and a later sweep releases the run.
		}
	}
	s.mu.Lock()
	if s.runs[id] == r {
		s.held.Add(-r.output.size)
	}
	s.table.spend(id)
	delete(s.runs, id)
	if s.ending == "" {
		_ = s.save() // Without it, a crash would only bring the run back to be released again.
	}
	l := s.link
	s.mu.Unlock()
	if l == nil {
		return // The next link begins by releasing what the host has forgotten.
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.patience())
	defer cancel()
	_, _ = l.Guest.Do(ctx, &guestv1.Request{Release: &guestv1.RunRef{RunId: id}})
}
