package sandbox

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

func TestOutputIsPacedBesideANeighbour(t *testing.T) {
	for name, c := range map[string]struct {
		sandboxes, milliCPUs uint32
		rateMiB, mib         int
		ended                bool
		want                 time.Duration
	}{
		"a flood":               {2, 1000, 0, 72, false, 8 * time.Second},
		"at an operator's rate": {2, 1000, 64, 72, false, time.Second},
		"with four CPUs":        {2, 4000, 0, 72, false, 2 * time.Second},
		"with a tenth of one":   {2, 100, 0, 72, false, 8 * time.Second},
		"one whole result":      {2, 1000, 0, 8, false, 0},
		"alone on the host":     {1, 1000, 0, 72, false, 0},
		"once it has ended":     {2, 1000, 0, 72, true, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			table := &Table{Config: Config{OutputRateMiB: c.rateMiB}, load: Load{Sandboxes: c.sandboxes}}
			s := &Sandbox{table: table, outflow: table.newOutflow(c.milliCPUs)}
			s.life, s.endLife = context.WithCancel(t.Context())
			if c.ended {
				s.endLife()
			}
			r := &Run{sandbox: s, ended: make(chan struct{}), result: &hostv1.Result{}}
			r.output.data[0] = make([]byte, 1<<20)
			close(r.ended)
			var got []*gloveboxv1.Output
			send := func(frame *hostv1.RunFrame) error {
				got = append(got, frame.Output...)
				return nil
			}
			began := time.Now()
			for range c.mib / 2 {
				if awaitErr, attachErr := r.Await(t.Context(), send), r.Attach(t.Context(), [2]*uint64{}, send); awaitErr != nil || attachErr != nil {
					t.Fatal(awaitErr, attachErr)
				}
			}
			size := 0
			for _, piece := range got {
				size += len(piece.Data)
			}
			if took := time.Since(began).Round(time.Millisecond); took != c.want || size != c.mib<<20 {
				t.Errorf("%s: %d bytes took %v, want %d MiB in %v", name, size, took, c.mib, c.want)
			}
		})
	}
}

func TestAReaderThatHangsUpLeavesNoDebt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table := &Table{load: Load{Sandboxes: 2}}
		s := &Sandbox{table: table, outflow: table.newOutflow(1000), life: t.Context()}
		frame := &hostv1.RunFrame{Output: []*gloveboxv1.Output{{Data: make([]byte, outputBurst)}}}
		gone, hangUp := context.WithCancel(t.Context())
		hangUp()
		began, sent := time.Now(), 0
		for _, ctx := range []context.Context{t.Context(), gone, gone, gone, t.Context()} {
			_ = s.paced(ctx, func(*hostv1.RunFrame) error { sent++; return nil })(frame)
		}
		if took := time.Since(began); sent != 2 || took != time.Second {
			t.Errorf("%d frames took %v, want 2 in a second", sent, took)
		}
	})
}
