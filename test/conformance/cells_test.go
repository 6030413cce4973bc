package conformance

import (
	"context"
	"slices"
	"strings"
	"testing"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
)

// interrupter interrupts a cell when that prints.
type interrupter func() error

func (interrupt interrupter) Write(text []byte) (int, error) { return len(text), interrupt() }

func TestAKernelIsConfinedAndKeepsItsStateThroughAnInterruptAndAFork(t *testing.T) {
	t.Parallel()
	// An emulated machine runs Linux itself, where test/cells has stopped busy loops in both languages.
	spins := map[string]string{"javascript": "x = 42; console.log('ready'); await new Promise(() => {})"}
	if !underTest(t).Emulated {
		spins["javascript"] = "x = 42; console.log('ready'); for (;;);"
		spins["python"] = "x = 42; print('ready')\nwhile True: pass"
	}
	b, client := newBox(t, options{}), instance(t).Client
	for language, spin := range spins {
		var id string
		cell, err := b.RunCell(bounded(t), spin, glovebox.CellOptions{
			Language: language, OnStart: func(started string) { id = started },
			Stdout: interrupter(func() error { return client.InterruptCell(bounded(t), id) }),
		})
		check(t, err)
		if cell.Ending != "interrupted" {
			t.Fatalf("%s: got %v", language, cell)
		}
	}
	const confined = `for pid in self $(pgrep -f 'guest kernel[s]|kernel\.cj[s]|glovebox_kerne[l]'); do
		grep -hE '^(Uid|Gid|Groups|Cap...|NoNewPrivs|Seccomp.*|[0-9]+):' /proc/$pid/status /proc/$pid/cgroup | tr '\n' ' '; echo
	done`
	processes := strings.Split(strings.TrimSpace(b.output(t, command{Args: []string{"sh", "-c", confined}})), "\n")
	if len(processes) != 2+len(spins) || slices.ContainsFunc(processes, func(each string) bool { return strings.TrimSpace(each) != strings.TrimSpace(processes[0]) }) {
		t.Errorf("a command, the keeper and the kernels are not confined alike:\n%s", strings.Join(processes, "\n"))
	}
	keeping := []*glovebox.Sandbox{b.Sandbox}
	if slices.Contains(underTest(t).Preserves, "memory") && !underTest(t).Emulated {
		forks, err := b.Fork(bounded(t), glovebox.ForkOptions{})
		check(t, err)
		t.Cleanup(func() { _, _ = forks[0].Kill(context.Background()) })
		keeping = append(keeping, forks[0])
	}
	for _, sandbox := range keeping {
		for language := range spins {
			cell, err := sandbox.RunCell(bounded(t), "x", glovebox.CellOptions{Language: language})
			check(t, err)
			if len(cell.Results) != 1 || cell.Results[0].Json != "42" {
				t.Errorf("%s in %s: got %v", language, sandbox.ID, cell)
			}
		}
	}
}
