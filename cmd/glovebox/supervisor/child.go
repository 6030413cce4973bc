package supervisor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/serve"
	"github.com/glovebox-dev/glovebox/services/api"
	"github.com/glovebox-dev/glovebox/services/hostagent"
)

// service describes one `glovebox serve` child.
type service struct {
	name      string
	args, env []string
	listener  *os.File
	// These are nil but for the API.
	peerListener, previewListener *os.File
	// patience is how long it may take to stop before it is killed.
	patience time.Duration
}

type child struct {
	process    *os.Process
	patience   time.Duration
	stopSignal func() os.Signal
	done       chan struct{}
	err        error // set before done is closed
}

// self prepares another run of this very program, even if its file has been
// replaced since. Its own session keeps a terminal's signals from it.
func self(args ...string) *exec.Cmd {
	cmd := exec.Command("/proc/self/exe", args...)
	if path, err := os.Executable(); err == nil {
		cmd.Args[0] = path
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// spawn starts a service and waits until it serves.
func (s *supervisor) spawn(ctx context.Context, svc service) (running, error) {
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "link"), os.NewFile(uintptr(pair[1]), "link")
	cmd := self(append([]string{"serve", svc.name, "--" + serve.SupervisedFlag, "--listen=" + serve.InheritedListener}, svc.args...)...)
	cmd.Args = append(cmd.Args, s.telemetryArgs(svc.name)...)
	cmd.Env = svc.env
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	cmd.ExtraFiles = []*os.File{svc.listener, theirs, s.servicesLock, svc.peerListener, svc.previewListener}
	err = cmd.Start()
	_ = theirs.Close()
	if err != nil {
		_ = ours.Close()
		return nil, err
	}

	c := &child{process: cmd.Process, patience: svc.patience, done: make(chan struct{})}
	c.stopSignal = func() os.Signal {
		if svc.name == "hostagent" && s.replaced.Load() {
			return serve.ReplaceSignal
		}
		return syscall.SIGTERM
	}
	ready := make(chan struct{}, 1)
	go func() {
		defer close(c.done)
		defer ours.Close()
		reason := readReports(ours, ready)
		c.err = cmp.Or(reason, cmd.Wait())
	}()
	select {
	case <-ready:
		return c, nil
	case <-c.done:
		return nil, cmp.Or(c.err, errors.New("it was stopped"))
	case <-ctx.Done():
		s.replaced.CompareAndSwap(false, hostagent.Replaced(ctx))
		return nil, errors.Join(ctx.Err(), c.Stop())
	}
}

// readReports reads until the service ends, and returns the reason that it gave.
func readReports(link *os.File, ready chan<- struct{}) (reason error) {
	for decoder := json.NewDecoder(link); ; {
		var report serve.Report
		switch {
		case decoder.Decode(&report) != nil:
			return reason
		case report.KeyRevoked:
			reason = api.ErrOperatorKeyRevoked
		case report.Error != "":
			reason = errors.New(report.Error)
		case report.Ready:
			select {
			case ready <- struct{}{}:
			default:
			}
		}
	}
}

func (c *child) PID() int              { return c.process.Pid }
func (c *child) Done() <-chan struct{} { return c.done }

func (c *child) Stop() error {
	_ = c.process.Signal(c.stopSignal())
	defer time.AfterFunc(c.patience, func() { _ = c.process.Kill() }).Stop()
	<-c.done
	return c.err
}
