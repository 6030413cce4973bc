package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"connectrpc.com/connect"
	"golang.org/x/sys/unix"
	"golang.org/x/time/rate"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/phrase"
	"github.com/glovebox-dev/glovebox/internal/telemetry"
	"github.com/glovebox-dev/glovebox/services/hostagent/dedication"
	"github.com/glovebox-dev/glovebox/services/hostagent/guestconn"
	"github.com/glovebox-dev/glovebox/services/hostagent/lease"
	"github.com/glovebox-dev/glovebox/services/hostagent/pool"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
	"github.com/glovebox-dev/glovebox/services/hostagent/template"
)

// How a sandbox ends.
const (
	endFinished = "finished"
	endKilled   = "killed"
	endExpired  = "expired"
	endLost     = "lost"
)

const (
	// guestPatience is how long a guest may take over something quick before it is given up.
	guestPatience = 5 * time.Second
	// lingerAfterRun keeps a one-run sandbox, and the guest's copy of the result, for an API that is restarting.
	lingerAfterRun = time.Minute
	// lingerForOutputs also covers the five minutes that the API allows itself to stage /outputs.
	lingerForOutputs = 6 * time.Minute
)

// Sandbox is one tenant's machine.
type Sandbox struct {
	table *Table
	// started closes once machine or startErr is set.
	started  chan struct{}
	startErr error
	// machine stands for the instance. Its channel is only the first: calls use link.
	machine *pool.Machine
	// wanted ends when a start that waits for its template should give up.
	wanted  context.Context
	abandon context.CancelCauseFunc
	env     map[string]string
	// dismissed closes when the sandbox has ended and nothing is to be read from it. Of an expired one, that is not at once.
	dismissed chan struct{}
	// dead closes when its commands are dead and every run has a result. Only the packing of its volumes can make the machine outlast that.
	dead chan struct{}
	// held counts the bytes of output that the host keeps for its runs.
	held    atomic.Int64
	outflow *rate.Limiter
	// shift is the one of [Shifts] in which its meter is read.
	shift int
	meter meter
	// lastSeen is set for an adopted sandbox: when an earlier host agent last knew it to be alive.
	lastSeen time.Time
	// firstTurn is the turn in which it came to this host.
	firstTurn uint64
	// life ends when the teardown begins.
	life    context.Context
	endLife context.CancelFunc
	// turning is held while the sandbox is paused, saved or resumed. It comes before the other locks.
	turning sync.Mutex
	// left is set once its runs may go on elsewhere, and so have no result here.
	left atomic.Bool

	mu sync.Mutex
	record
	ending string
	// closing is set while an expired sandbox is kept for its /outputs.
	closing bool
	// unwanted is set once it may go on elsewhere, so that nothing of its volumes may be kept.
	unwanted bool
	// fenced is set once the API has given it up, while the host was out of touch.
	fenced bool
	// due is set while one with a Renewal is past its deadline, and waits to be paused.
	due bool
	// idleSince is when its one run ended, or it began closing. From then on it pays only for CPU.
	idleSince time.Time
	fault     networkFault
	// trace is that of the run which started last.
	trace  telemetry.Trace
	expiry *time.Timer
	runs   map[string]*Run
	// link is nil while the channel is cut.
	link    *link
	stirred chan struct{}
	// holds counts those that have begun, and calls those that are under way.
	holds, calls int
	lastBusy     time.Time
}

func (s *Sandbox) start(ctx context.Context, spec *hostv1.SandboxSpec, forRun *hostv1.RunSpec, snapshot io.Reader) {
	defer close(s.started)
	defer s.observeStart(ctx, spec.Shape.Isolation, snapshot != nil)()
	if forRun != nil {
		s.JoinTrace(ctx)
	}
	if err := s.claim(pool.While(ctx, s.wanted), spec, forRun, snapshot); err != nil {
		if s.machine != nil {
			err = errors.Join(err, s.machine.Destroy())
		}
		s.startErr = startRefusal(s.ID, err)
		s.table.vacate(s, true, false)
	}
}

func (s *Sandbox) claim(ctx context.Context, spec *hostv1.SandboxSpec, forRun *hostv1.RunSpec, snapshot io.Reader) error {
	if err := s.table.Dedication.Await(s.Tenant, s.Dedicated); err != nil {
		return err
	}
	warm, resumed, err := s.take(ctx, spec, snapshot)
	if err != nil {
		return err
	}
	machine := s.machine
	for _, input := range spec.Inputs {
		ctx, cancel := context.WithTimeout(ctx, runtime.StartTimeout)
		call := &guestv1.FileCall{Op: guestv1.FileOp_FILE_OP_ADD_INPUT, Path: input.Name}
		_, err := machine.Guest.Upload(ctx, call, bytes.NewReader(input.Content))
		cancel()
		if err != nil {
			return err
		}
	}
	if resumed == nil {
		if err := makeCwd(ctx, machine, spec.Cwd); err != nil {
			return err
		}
	}
	if s.table.Lease.Lapsed() {
		return lease.ErrLapsed
	}
	life := spec.Ttl.AsDuration()
	if forRun != nil {
		life = forRun.Timeout.AsDuration() + lingerAfterRun
	} else if resumed != nil {
		life = resumed.Life
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Warm, s.Template, s.Expires = warm, machine.Template, time.Now().Add(life)
	s.Template.WorkDir = cmp.Or(spec.Cwd, s.Template.WorkDir)
	s.Origin = origin{Ready: time.Now(), IdleCPU: machine.IdleCPU, Turn: spec.Turn}
	beginRuns := func() {}
	if resumed != nil {
		beginRuns = s.resumeRuns(resumed)
	}
	if forRun != nil {
		// Starting the run here leaves no moment at which the sandbox is known and its run is not.
		_, err = s.startRun(forRun)
	} else if err = s.saveEnv(); err == nil {
		err = s.save()
	}
	if err == nil {
		s.keepWatch()
		beginRuns()
	}
	return err
}

// makeCwd makes sure that a sandbox's own working folder, if it has one, is there.
func makeCwd(ctx context.Context, machine *pool.Machine, cwd string) error {
	if cwd == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, runtime.StartTimeout)
	defer cancel()
	_, err := machine.Guest.Do(ctx, &guestv1.Request{File: &guestv1.FileCall{Op: guestv1.FileOp_FILE_OP_MAKE_FOLDER, Path: cwd}})
	if coded, ok := errors.AsType[*connect.Error](err); ok && !errors.Is(err, guestconn.ErrBroken) {
		return &runtime.RuleError{Reason: "cwd: " + coded.Message()}
	}
	return err
}

var errAbandoned = errors.New("was killed, or its host stopped, while it waited for its template, snapshot or volumes")

func startRefusal(id string, err error) error {
	var rule *runtime.RuleError
	var coded *connect.Error
	var unusable *template.Error
	var snapshot *unfit
	switch {
	case errors.Is(err, dedication.ErrNotDedicated):
		return refusal(connect.CodeResourceExhausted, "%w; try again", err)
	case errors.Is(err, lease.ErrLapsed):
		return refusal(connect.CodeUnavailable, "%w", lease.ErrLapsed)
	case errors.As(err, &snapshot):
		return refusal(snapshot.code, "%s", snapshot.reason)
	case errors.Is(err, errAbandoned):
		return refusal(connect.CodeFailedPrecondition, "sandbox %s %w", id, errAbandoned)
	case errors.As(err, &rule):
		return refusal(connect.CodeInvalidArgument, "%s", rule.Reason)
	case errors.As(err, &unusable):
		return refusal(connect.CodeFailedPrecondition, "%w", unusable)
	case errors.Is(err, template.ErrNotFound):
		return refusal(connect.CodeFailedPrecondition, "%w", err)
	case errors.As(err, &coded) && !errors.Is(err, guestconn.ErrBroken):
		// Not resource_exhausted, which would say that another host may do better.
		return refusal(connect.CodeInvalidArgument, "inputs: %s", coded.Message())
	}
	slog.Error("cannot start a sandbox", "sandbox", id, "error", err)
	return refusal(connect.CodeInternal, "the host could not start the sandbox; its log has the reason under %s", id)
}

func (s *Sandbox) awaitStart(ctx context.Context) error {
	if err := waitFor(ctx, s.started); err != nil {
		return err
	}
	return s.startErr
}

// keepWatch ends the sandbox at its deadline, or when its guest goes, and meanwhile serves the guest. It needs the lock.
func (s *Sandbox) keepWatch() {
	s.expiry, s.lastBusy = time.AfterFunc(time.Until(cmp.Or(s.Hold.Until, s.Expires)), s.checkExpiry), time.Now()
	if s.machine.Guest != nil {
		s.serve(s.machine)
	}
}

// linger keeps a sandbox whose one run has ended until the API has what it needs. It needs the lock.
func (s *Sandbox) linger(outputs bool) {
	s.Lingers = time.Now().Add(lingerAfterRun)
	if outputs {
		s.Lingers = time.Now().Add(lingerForOutputs)
		_ = s.save() // Without it, a crash could only cost outputs, which the run's message would say.
	}
	s.expiry.Reset(time.Until(s.Lingers))
}

// Guest returns the channel of a live sandbox, or for a call that only reads also of one that is closing.
func (s *Sandbox) Guest(reads bool) (*guestconn.Conn, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ending != "" && (!reads || isClosed(s.dismissed)) {
		return nil, connect.NewError(connect.CodeFailedPrecondition, s.endedError())
	}
	if s.link == nil {
		return nil, connect.NewError(connect.CodeAborted, fmt.Errorf("the call was cut off by a pause or a snapshot of sandbox %s", s.ID))
	}
	return s.link.Guest, nil
}

func (s *Sandbox) endedError() error {
	return fmt.Errorf("%s (%s)", phrase.SandboxEnded(s.ID), s.ending)
}

// Extend makes the sandbox live at least, or exactly, ttl from now, and returns its deadline.
func (s *Sandbox) Extend(ttl time.Duration, exact bool) (time.Time, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.OnlyRun != "":
		return time.Time{}, connect.NewError(connect.CodeFailedPrecondition, fmt.Errorf("sandbox %s lives as long as its one run", s.ID))
	case s.ending != "":
		return time.Time{}, connect.NewError(connect.CodeFailedPrecondition, s.endedError())
	case ttl == 0, !exact && time.Until(s.Expires) >= ttl:
		return s.Expires, nil
	}
	s.Expires, s.due = time.Now().Add(ttl), false
	s.expiry.Reset(ttl)
	return s.Expires, s.save()
}

// Kill ends the sandbox and waits until its processes are dead.
func (s *Sandbox) Kill(ctx context.Context) error {
	s.end(endKilled)
	return waitFor(ctx, s.dead)
}

// end begins the teardown, unless it has begun, and lets nothing hold it up.
func (s *Sandbox) end(ending string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.beginEnd(ending)
}

// beginEnd needs the lock.
func (s *Sandbox) beginEnd(ending string) {
	if ending != endExpired && !isClosed(s.dismissed) {
		close(s.dismissed)
	}
	if s.ending != "" {
		return
	}
	s.ending = ending
	s.expiry.Stop()
	s.endLife()
	s.stir()
	running := s.running()
	for _, r := range running {
		r.blame(causeOf(ending))
	}
	var shelved func()
	if len(s.Volumes) > 0 && !s.unwanted {
		shelved = s.table.Shelf.Expect(s.ID)
	}
	go s.tearDown(running, ending != endKilled, shelved)
}

// tearDown keeps the sandbox's volumes if there is a shelved to call then.
func (s *Sandbox) tearDown(running []*Run, news bool, shelved func()) {
	l := s.lastLink()
	// The guest gets a moment to hand over the output so far. The kill does not depend on it.
	if l != nil && (len(running) > 0 || !isClosed(s.dismissed)) {
		ctx, cancel := context.WithTimeout(context.Background(), s.patience())
		reply, _ := l.Guest.Do(ctx, &guestv1.Request{KillAll: &guestv1.KillAll{}})
		for _, r := range running {
			// That call may have overtaken the run's own start.
			_, _ = r.control(ctx, &guestv1.Control{Signal: int32(unix.SIGKILL)})
			_ = r.wait(ctx)
		}
		if cancel(); reply.GetOutputs() && !errors.Is(ctx.Err(), context.DeadlineExceeded) {
			orGiveUp(s.stopClock)
			s.awaitDismissal()
		}
	}
	s.end(endFinished) // It keeps its ending, and takes no more reads.
	orGiveUp(s.stopMeter)
	died := sync.OnceFunc(func() { close(s.dead) })
	if shelved != nil {
		stopErr := s.stopCommands(l)
		if stopErr == nil && !slices.ContainsFunc(running, func(r *Run) bool { return !isClosed(r.ended) }) {
			died() // A kill does not wait for a large volume.
		}
		s.shelveVolumes(l, stopErr)
		shelved()
	}
	if err := s.destroy(l); err != nil {
		s.table.stuck.Store(true)
		slog.Error("cannot destroy a sandbox", "sandbox", s.ID, "error", err)
	}
	for _, r := range running {
		<-r.ended
	}
	died()
	s.mu.Lock()
	networked := s.Networked
	s.mu.Unlock()
	if networked {
		s.table.NetworkedEnded()
	}
	s.table.vacate(s, false, news)
}

// awaitDismissal gives the API time to stage the /outputs of an expired sandbox.
func (s *Sandbox) awaitDismissal() {
	if isClosed(s.dismissed) {
		return
	}
	s.mu.Lock()
	s.closing = true
	s.mu.Unlock()
	s.table.announce()
	select {
	case <-s.dismissed:
	case <-time.After(lingerForOutputs):
	}
}

// Describe returns what is fixed about a started sandbox, and its deadline.
func (s *Sandbox) Describe() *hostv1.Started {
	s.mu.Lock()
	defer s.mu.Unlock()
	expires := s.Expires
	if s.OnlyRun != "" {
		expires = expires.Add(-lingerAfterRun)
	}
	return &hostv1.Started{
		Warm: s.Warm, TemplateDigest: s.Template.Digest, ExpiresAt: timestamppb.New(expires),
		Emulated: s.machine.Runtime.Describe().GetEmulated(), WritesVolumes: len(s.Volumes) > 0,
	}
}

// Status gives an ending only once the sandbox is dead.
func (s *Sandbox) Status() *hostv1.SandboxStatus {
	status := &hostv1.SandboxStatus{Id: s.ID}
	if !isClosed(s.started) || s.startErr != nil {
		status.Turn = s.firstTurn
		if s.OnlyRun != "" {
			status.RunningRuns = []string{s.OnlyRun}
		}
		return status
	}
	status.Started = s.Describe()
	s.mu.Lock()
	defer s.mu.Unlock()
	if isClosed(s.dead) {
		status.Ending = s.ending
	}
	status.Closing = s.closing && !isClosed(s.dismissed)
	status.Turn, status.Paused, status.Idle = s.Turn, s.Hold.paused(), s.idle()
	status.Due = s.due && s.ending == ""
	for id, r := range s.runs {
		if r.result == nil {
			status.RunningRuns = append(status.RunningRuns, id)
		} else {
			status.EndedRuns = append(status.EndedRuns, id)
		}
	}
	return status
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// patience is [guestPatience] for this sandbox's runtime.
func (s *Sandbox) patience() time.Duration { return runtime.Patience(s.machine.Runtime, guestPatience) }
