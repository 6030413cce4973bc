package guest

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/guest/files"
	"github.com/glovebox-dev/glovebox/guest/interpreter"
	"github.com/glovebox-dev/glovebox/guest/output"
	"github.com/glovebox-dev/glovebox/guest/spawn"
	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
)

// quietTime is how long a quiet start may go unanswered. Most commands have ended by then, and one reply says all.
const quietTime = 100 * time.Millisecond

// run is one command, from its start until the host releases it.
type run struct {
	log    *output.Log
	began  time.Time
	limits limitWatch
	// process and stdio are nil when the command could not be forked.
	process *spawn.Process
	stdio   *stdio
	// ended closes once exit is set and the log is whole.
	ended chan struct{}
	exit  *guestv1.Exit

	// killing is held while the command's tree is killed, so that its end is reported only afterwards.
	killing sync.Mutex
	// takesInput is whether the run was started with its standard input open.
	takesInput bool
	// inputTurn admits one writer, and guards inputOffset and inputClosed.
	inputTurn   chan struct{}
	inputOffset uint64
	inputClosed bool
}

// start starts a command unless its id is known, and then awaits it.
func (g *guest) start(ctx context.Context, rules *rules, start *guestv1.Start, reply send) error {
	g.mu.Lock()
	r := g.runs[start.RunId]
	if r == nil {
		r = &run{began: time.Now(), log: output.New(start.Keep, &g.budget), ended: make(chan struct{}), inputTurn: make(chan struct{}, 1)}
		if err := r.launch(rules, start); err != nil {
			r.finish(&guestv1.Exit{Code: 126, StartError: "cannot start a process: " + err.Error()})
		} else {
			go r.watch(start.Last, rules.outputs)
		}
		g.runs[start.RunId] = r
	}
	g.mu.Unlock()
	if start.Quiet && start.Last {
		return r.conclude(ctx, reply)
	}
	if start.Quiet {
		select {
		case <-r.ended:
			return r.conclude(ctx, reply)
		case <-time.After(quietTime):
		}
	}
	return r.await(ctx, reply)
}

func (r *run) launch(rules *rules, start *guestv1.Start) error {
	if len(start.Argv) == 0 {
		return errors.New("no program was named")
	}
	stdio, err := openStdio(start)
	if err != nil {
		return err
	}
	cpus := start.Cpus
	if rules.kernel != nil {
		cpus = rules.kernel.CPUs
		r.limits.kernel, r.limits.before = rules.kernel, rules.kernel.Hits()
	}
	r.process, err = interpreter.Start(&spawn.Command{
		Confinement: rules.command,
		Argv:        start.Argv,
		Env:         start.Env,
		Dir:         start.Cwd,
		Root:        start.Root,
		Stdio:       stdio.child,
		Terminal:    stdio.terminal,
		CPUs:        cpus,
	})
	if err != nil {
		stdio.closeAll()
		return err
	}
	stdio.closeChild()
	r.stdio, r.takesInput = stdio, start.OpenStdin
	if !r.takesInput {
		r.closeInput()
	}
	return nil
}

// watch follows the command to its end.
func (r *run) watch(last bool, outputs *outputsFolder) {
	var pumps sync.WaitGroup
	for index, file := range r.stdio.outputs {
		pumps.Add(1)
		go pump(file, r.log, index, pumps.Done)
	}
	<-r.process.Done
	r.limits.look(2) // The command has just made room for one.
	if last {
		spawn.KillAll()
	}
	r.killing.Lock()
	defer r.killing.Unlock()
	r.log.Drain()
	r.stdio.interrupt()
	pumps.Wait()

	exit := &guestv1.Exit{DiskFull: isFull("/workspace") || isFull("/dev/shm"), Outputs: outputs.filled()}
	exit.OutOfMemory, exit.OutOfProcesses = r.limits.met()
	switch failed, status := r.process.Started(), r.process.Status; {
	case failed != nil:
		exit.Code, exit.StartError = int32(failed.Code), failed.Reason
	case status.Signaled():
		exit.Signal = int32(status.Signal())
	default:
		exit.Code = int32(status.ExitStatus())
	}
	r.finish(exit)
}

func (r *run) finish(exit *guestv1.Exit) {
	exit.StdoutSize, exit.StderrSize = r.log.Sizes()
	exit.StdoutSha256, exit.StderrSha256 = r.log.Sums()
	exit.RanNanos = int64(time.Since(r.began))
	r.exit = exit
	close(r.ended)
	r.log.Close()
}

// isFull allows for the last few blocks, which a disk may never hand out.
func isFull(folder string) bool {
	var fs unix.Statfs_t
	return unix.Statfs(folder, &fs) == nil && (fs.Bavail*uint64(fs.Bsize) < 256<<10 || fs.Ffree == 0 && fs.Files > 0)
}

// await sends the command's process id, and concludes.
func (r *run) await(ctx context.Context, reply send) error {
	started := &guestv1.Reply{Started: true}
	if r.process != nil {
		started.Pid = uint32(r.process.PID)
	}
	if err := reply(started); err != nil {
		return err
	}
	return r.conclude(ctx, reply)
}

// conclude sends, once the command has ended, the output that is kept and the exit.
func (r *run) conclude(ctx context.Context, reply send) error {
	select {
	case <-r.ended:
	case <-ctx.Done():
		return ctx.Err()
	}
	pieces := r.log.Kept()
	for ; len(pieces) > 2; pieces = pieces[2:] {
		if err := reply(&guestv1.Reply{Output: pieces[:2]}); err != nil {
			return err
		}
	}
	return reply(&guestv1.Reply{Output: pieces, Exit: r.exit, Done: true})
}

func (r *run) attach(ctx context.Context, attach *guestv1.Attach, reply send) error {
	err := r.log.Follow(ctx, [2]*uint64{attach.StdoutOffset, attach.StderrOffset}, func(pieces []*guestv1.Output) error {
		return reply(&guestv1.Reply{Output: pieces})
	})
	var gone *output.GoneError
	switch {
	case errors.As(err, &gone):
		return files.Errorf(guestv1.Code_CODE_OUT_OF_RANGE, "%v", gone)
	case errors.Is(err, output.ErrReleased):
		return files.Errorf(guestv1.Code_CODE_NOT_FOUND, "%v", err)
	case err != nil:
		return err
	}
	return reply(&guestv1.Reply{Exit: r.exit, Done: true})
}

func (g *guest) withRun(id string, use func(*run) error) error {
	g.mu.Lock()
	r := g.runs[id]
	g.mu.Unlock()
	if r == nil {
		return files.Errorf(guestv1.Code_CODE_NOT_FOUND, "the sandbox has no run %s", id)
	}
	return use(r)
}

func (g *guest) release(id string) {
	g.mu.Lock()
	r := g.runs[id]
	delete(g.runs, id)
	g.mu.Unlock()
	if r != nil {
		r.log.Release()
		_, _ = r.control(context.Background(), &guestv1.Control{Signal: int32(unix.SIGKILL)}) // Refused if it has ended.
	}
}

// disown forgets every run, and leaves its processes alone.
func (g *guest) disown() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, r := range g.runs {
		r.log.Release()
	}
	clear(g.runs)
}

func (g *guest) runIDs() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Collect(maps.Keys(g.runs))[:min(len(g.runs), 2*channel.MaxRuns)]
}
