// Package cells tests the interpreter, with real kernels.
package cells

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestMain(m *testing.M) { stack.Main(m, "--pool-min=-1") }

type options = glovebox.CellOptions

// kernel runs cells in one language's default kernel.
type kernel struct {
	*testing.T
	client   *glovebox.Client
	box      *glovebox.Sandbox
	language string
}

func newKernel(t *testing.T, language string, o glovebox.SandboxOptions) kernel {
	t.Helper()
	client := stack.Shared(t).NewTenant(t).Client
	o.Isolation = "process"
	box := stack.Must(client.CreateSandbox(t.Context(), o))(t)
	t.Cleanup(func() { _, _ = box.Kill(context.Background()) })
	return kernel{t, client, box, language}
}

func (k kernel) with(code string, o options) *glovebox.Cell {
	k.Helper()
	if o.KernelID == "" {
		o.Language = k.language
	}
	if o.Timeout == 0 {
		o.Timeout = time.Minute
	}
	return stack.Must(k.box.RunCell(k.Context(), code, o))(k)
}

func (k kernel) ends(ending, code string) *glovebox.Cell {
	k.Helper()
	return k.ended(ending, k.with(code, options{}))
}

func (k kernel) ended(ending string, cell *glovebox.Cell) *glovebox.Cell {
	k.Helper()
	if cell.Ending != ending {
		k.Fatalf("want the ending %s, got %.2000s", ending, cell.String())
	}
	return cell
}

func (k kernel) ok(code string) *glovebox.Cell {
	k.Helper()
	return k.ends("ok", code)
}

// overdue returns a cell that began and then timed out. On a busy machine, the time may pass before it begins.
func (k kernel) overdue(code string) (cell *glovebox.Cell) {
	k.Helper()
	stack.Eventually(k, func() error {
		if cell = k.ended("timeout", k.with(code, options{Timeout: 300 * time.Millisecond})); cell.Number == 0 {
			return errors.New("the cell has no number")
		}
		return nil
	})
	return cell
}

// value returns a cell's last value.
func value(cell *glovebox.Cell) *glovebox.CellResult {
	for _, result := range cell.Results {
		if result.Main {
			return result
		}
	}
	return &glovebox.CellResult{}
}

// gives checks a cell's value as exact JSON.
func (k kernel) gives(code, want string) {
	k.Helper()
	stack.Equal(k, code, value(k.ok(code)).Json, want)
}

// going is a cell that is followed in the background.
type going struct {
	id      string
	printed chan struct{}
	once    sync.Once
	wait    func() *glovebox.Cell
}

func (g *going) Write(text []byte) (int, error) {
	g.once.Do(func() { close(g.printed) })
	return len(text), nil
}

// start returns once a cell has its place in line.
func (k kernel) start(code string) *going {
	k.Helper()
	g, ids, done := &going{printed: make(chan struct{})}, make(chan string, 1), make(chan struct{})
	var cell *glovebox.Cell
	var err error
	go func() {
		defer close(done)
		defer g.once.Do(func() { close(g.printed) })
		cell, err = k.box.RunCell(k.Context(), code, options{Language: k.language, Timeout: time.Minute, Stdout: g, OnStart: func(id string) { ids <- id }})
	}()
	g.wait = func() *glovebox.Cell {
		k.Helper()
		<-done
		return stack.Must(cell, err)(k)
	}
	select {
	case g.id = <-ids:
	case <-done:
		stack.Check(k, err)
	}
	return g
}

// busy returns once a cell has printed.
func (k kernel) busy(code string) *going {
	k.Helper()
	g := k.start(code)
	<-g.printed
	return g
}

func (k kernel) interrupt(g *going) *glovebox.Cell {
	k.Helper()
	stack.Check(k, k.client.InterruptCell(k.Context(), g.id))
	return k.ended("interrupted", g.wait())
}

func (k kernel) sh(script string) string {
	k.Helper()
	run := stack.Must(k.box.Exec(k.Context(), glovebox.Command{Args: []string{"sh", "-c", script}}))(k)
	stack.Equal(k, script+": "+run.Stderr, run.ExitCode, 0)
	return strings.TrimSpace(run.Stdout)
}
