package stack

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// Process is a program that gets SIGTERM if the test binary dies.
type Process struct {
	cmd  *exec.Cmd
	done chan struct{}
	err  error
}

// Spawn starts cmd, and appends its output to the file at logPath.
func Spawn(cmd *exec.Cmd, logPath string) (*Process, error) {
	log, err := os.OpenFile(logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	p := &Process{cmd: cmd, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The signal is tied to the thread that starts the program.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		if started <- err; err == nil {
			p.err = cmd.Wait()
			close(p.done)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// Done is closed when the program has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Stop sends SIGTERM, and returns an error unless the program exits with 0.
func (p *Process) Stop() error { return p.stopWith(syscall.SIGTERM) }

func (p *Process) stopWith(signal syscall.Signal) error {
	_ = p.cmd.Process.Signal(signal)
	defer time.AfterFunc(stopPatience, func() { _ = p.cmd.Process.Kill() }).Stop()
	if <-p.done; p.err != nil {
		return fmt.Errorf("%s: %w", p.cmd, p.err)
	}
	return nil
}
