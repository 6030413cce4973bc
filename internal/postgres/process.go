package postgres

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// process is one of PostgreSQL's programs. err and log may be read once done is closed.
type process struct {
	cmd  *exec.Cmd
	done chan struct{}
	err  error
	log  logTail
}

// start runs a program in the site. It gets orphanSignal if this process dies.
func (s *site) start(program string, args []string, orphanSignal syscall.Signal, log io.Writer) (*process, error) {
	p := &process{cmd: exec.Command(program, args...), done: make(chan struct{}), log: logTail{copyTo: log}}
	p.cmd.Dir = "/"
	p.cmd.Env = []string{"PATH=/usr/bin:/bin", "LC_ALL=C", "TZ=UTC"}
	p.cmd.Stderr = &p.log
	p.cmd.ExtraFiles = []*os.File{s.data, s.sockets}
	p.cmd.WaitDelay = 5 * time.Second
	// Its own process group keeps a terminal's Ctrl-C from stopping it ahead of its clients.
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Credential: s.account, Setpgid: true, Pdeathsig: orphanSignal}
	started := make(chan error)
	go func() {
		// The kernel sends the signal when the starting thread ends, so that thread must stay.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := p.cmd.Start()
		started <- err
		if err == nil {
			p.err = p.cmd.Wait()
			close(p.done)
		}
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("run %s, which an unprivileged account must be able to reach: %w", program, err)
	}
	return p, nil
}

func (p *process) failure() error {
	return fmt.Errorf("%s ended (%s): %s", filepath.Base(p.cmd.Path), p.cmd.ProcessState, strings.TrimSpace(string(p.log.tail)))
}

// logTail keeps the end of a log for error messages.
type logTail struct {
	copyTo io.Writer
	tail   []byte
}

func (l *logTail) Write(p []byte) (int, error) {
	const keep = 2048
	l.tail = append(l.tail, p...)
	l.tail = l.tail[max(0, len(l.tail)-keep):]
	if l.copyTo != nil {
		_, _ = l.copyTo.Write(p)
	}
	return len(p), nil
}
