package interpreter

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

var (
	errNoProgram = errors.New("no such program")
	errEnded     = errors.New("it ended")
)

// process is a kernel's, and leads the group of its subprocesses.
type process struct {
	pid    int
	output *output
	// receipts is what it reads as descriptor 3.
	receipts *os.File
	// exited closes once status is set.
	exited chan struct{}
	status syscall.WaitStatus
}

// spawn starts a life's process, with more as its descriptors from 4 on. It and its group are killed when the life ends.
func (l *life) spawn(argv []string, more ...*os.File) error {
	program := lookUp(argv[0], variables(l.env)["PATH"])
	if program == "" {
		return errNoProgram
	}
	if _, err := os.Stat(l.dir); err != nil {
		return fmt.Errorf("its folder is gone: %w", err)
	}
	null, err := os.Open(os.DevNull)
	if err != nil {
		return err
	}
	defer null.Close()
	var reads, writes [3]*os.File
	for i := range reads {
		if reads[i], writes[i], err = os.Pipe(); err != nil {
			return err
		}
	}
	defer closeAll(writes[0], writes[1], reads[2])
	context.AfterFunc(l.ctx, func() { closeAll(writes[2]) })
	child, err := os.StartProcess(program, argv, &os.ProcAttr{
		Dir: l.dir, Env: l.env, Files: append([]*os.File{null, writes[0], writes[1], reads[2]}, more...), Sys: &syscall.SysProcAttr{Setsid: true},
	})
	out := newOutput(reads[0], reads[1])
	if err != nil {
		return err
	}
	p := &process{pid: child.Pid, output: out, receipts: writes[2], exited: make(chan struct{})}
	go func() {
		defer close(p.exited)
		if state, err := child.Wait(); err == nil {
			p.status = state.Sys().(syscall.WaitStatus)
		}
	}()
	context.AfterFunc(l.ctx, func() { p.signal(unix.SIGKILL) })
	l.process = p
	return nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

func lookUp(name, folders string) string {
	for folder := range strings.SplitSeq(folders, ":") {
		if program := path.Join(folder, name); path.IsAbs(program) && unix.Access(program, unix.X_OK) == nil {
			return program
		}
	}
	return ""
}

func (p *process) signal(signal unix.Signal) { _ = unix.Kill(-p.pid, signal) }

// remind has a kernel look again at an interrupt that came at a bad moment, or before its cell began.
// A process ignores this signal unless it asks for it.
func (p *process) remind() { _ = unix.Kill(p.pid, unix.SIGURG) }

// fate says how a process that has exited did.
func (p *process) fate() string {
	switch {
	case !p.status.Signaled():
		return fmt.Sprintf("exited with code %d", p.status.ExitStatus())
	case p.status.Signal() == unix.SIGSYS:
		return "made a system call that the sandbox's profile does not allow (see `syscalls` in the policy)"
	}
	return "was ended by " + unix.SignalName(p.status.Signal())
}

// exitLacking is how a kernel's program exits when it has said what the template lacks.
const exitLacking = 78

// explain turns a failure to reach a process into what became of it, if it has ended.
func (p *process) explain(err error) error {
	select {
	case <-p.exited:
	case <-time.After(time.Second):
		return err
	}
	words := p.output.lastWords()
	if p.status.ExitStatus() == exitLacking {
		return errors.New(words)
	}
	return errors.New(strings.TrimSuffix("it "+p.fate()+": "+words, ": "))
}
