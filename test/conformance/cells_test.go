package conformance

import (
	"context"
	"slices"
	"testing"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
)

// interrupter interrupts a cell when that prints.
type interrupter func() error

func (interrupt interrupter) Write(text []byte) (int, error) { return len(text), interrupt() }

func TestAKernelKeepsItsStateThroughAnInterruptAndInACopyWithMemory(t *testing.T) {
	t.Parallel()
	spins := map[string]string{"javascript": "x = 42; console.log('ready'); for (;;);"}
	if !underTest(t).Emulated {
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
