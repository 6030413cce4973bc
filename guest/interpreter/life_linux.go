package interpreter

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/glovebox-dev/glovebox/internal/cellwire"
)

//go:embed programs/*.py programs/*.cjs
var programs embed.FS

// language starts a kernel's process, and returns once that takes cells. Its programs are in folder until then.
type language func(l *life, folder string) (link, error)

var languages = map[string]language{cellwire.Python: startPython, cellwire.JavaScript: startJavaScript}

// link leads to a kernel's process, which answers through [life.report] and [life.display].
type link interface {
	execute(number uint32, code string, env map[string]string) error
	// interrupt comes besides the SIGINT that the kernel and its subprocesses get.
	interrupt(number uint32)
}

// progress is a kernel's word that a cell has begun, and so can be interrupted, or that it has ended.
type progress struct {
	Number uint32          `json:"number"`
	Ended  bool            `json:"ended"`
	Error  *cellwire.Error `json:"error"`
}

// life is one process of a kernel, and the line of cells that wait for it.
type life struct {
	// ctx ends with the process, and its cause says how.
	ctx context.Context
	end context.CancelCauseFunc
	// loss says what became of the state before this life, unless there was none or it was given up.
	loss string
	// last closes when the line is empty. The keeper's lock guards it.
	last chan struct{}

	begin sync.Once
	// ready closes once the fields below are set.
	ready    chan struct{}
	dir      string
	env      []string
	process  *process
	link     link
	progress chan progress
	// count belongs to the cell whose turn it is.
	count uint32
}

// startError ends a life that never took a cell.
type startError struct{ error }

func newLife(loss string) *life {
	l := &life{loss: loss, last: make(chan struct{}), ready: make(chan struct{}), progress: make(chan progress, 4)}
	l.ctx, l.end = context.WithCancelCause(context.Background())
	close(l.last)
	return l
}

// next returns the life that follows one which has ended unasked.
func (l *life) next() *life {
	cause := context.Cause(l.ctx)
	if _, never := errors.AsType[startError](cause); never {
		return newLife(l.loss)
	}
	return newLife(cause.Error())
}

// start starts the process unless that is under way, and reports whether it is ready for c.
func (l *life) start(c *caller, of cellwire.Kernel) bool {
	l.begin.Do(func() {
		l.dir, l.env = of.Cwd, c.Env
		go func() {
			if err := l.launch(of.Language); err != nil {
				l.end(startError{fmt.Errorf("the %s kernel cannot start: %w", of.Language, err)})
				return
			}
			close(l.ready)
			<-l.process.exited
			l.end(errors.New("the kernel " + l.process.fate()))
		}()
	})
	return c.await(l.ready, l)
}

// startFor is start for a call that asks for no more.
func (l *life) startFor(c *caller, of cellwire.Kernel) outcome {
	if !l.start(c, of) {
		return l.unready("")
	}
	return outcome{End: cellwire.End{Kernels: []cellwire.Kernel{of}}}
}

// unready is the outcome of a call that waited in vain.
func (l *life) unready(consequence string) outcome {
	cause := context.Cause(l.ctx)
	if cause == nil {
		return outcome{Code: cellwire.ExitInterrupted}
	} else if _, never := errors.AsType[startError](cause); never {
		return failure(cellwire.ExitCannotStart, cause.Error())
	}
	return failure(cellwire.ExitLost, cause.Error()+consequence)
}

func (l *life) launch(language string) error {
	folder, err := os.MkdirTemp("/tmp", ".glovebox-kernel-")
	if err == nil {
		defer os.RemoveAll(folder)
		files, _ := fs.Sub(programs, "programs")
		err = os.CopyFS(folder, files)
	}
	if err != nil {
		return fmt.Errorf("it needs to write in /tmp: %w", err)
	}
	if l.link, err = languages[language](l, folder); err != nil && l.process != nil {
		return l.process.explain(err)
	}
	return err
}

// variables returns an environment by name.
func variables(env []string) map[string]string {
	byName := map[string]string{}
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		byName[name] = value
	}
	return byName
}

func (l *life) report(p progress) {
	select {
	case l.progress <- p:
	case <-l.ctx.Done():
	}
}

// display passes a result on, or nil for one that was too large to read, and then gives the kernel its receipt.
func (l *life) display(result *cellwire.Result, receipt string) {
	l.process.output.show(result)
	_, _ = l.process.receipts.WriteString(receipt + "\n")
}

// unlinked ends a life whose process has closed its link, unless that was in ending.
func (l *life) unlinked() {
	select {
	case <-l.process.exited:
	case <-time.After(interruptPatience):
		l.end(errors.New("the kernel closed its connection"))
	}
}
