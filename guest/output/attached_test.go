package output

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
)

// flood writes five windows in the background, and tells how far it is.
func flood(l *Log) (written *atomic.Int64) {
	written = new(atomic.Int64)
	go func() {
		for range 5 * Window / blockSize {
			l.Write(0, make([]byte, blockSize))
			written.Add(blockSize)
		}
		l.Close()
	}()
	return written
}

func TestAnAttachedLogWaitsForItsSlowestReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := New(guestv1.Keep_KEEP_ATTACHED, &Budget{Limit: 1 << 40})
		got := make(chan int)
		for _, delay := range []time.Duration{0, 2 * grace} {
			go func() {
				size := 0
				err := l.Follow(t.Context(), [2]*uint64{}, func(pieces []*guestv1.Output) error {
					time.Sleep(delay)
					size += len(pieces[0].Data)
					return nil
				})
				if err != nil {
					t.Error(err)
				}
				got <- size
			}()
		}
		synctest.Wait()
		flood(l)
		if fast, slow := <-got, <-got; fast != 5*Window || slow != 5*Window {
			t.Errorf("the readers got %d and %d bytes", fast, slow)
		}
	})
}

func TestAnAttachedLogGoesOnWithoutReaders(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := &Budget{Limit: 1 << 40}
		l := New(guestv1.Keep_KEEP_ATTACHED, budget)
		written := flood(l)
		// visit reads one block, and returns where it began.
		visit := func() (offset uint64) {
			_ = l.Follow(context.Background(), [2]*uint64{}, func(pieces []*guestv1.Output) error {
				if offset = pieces[0].Offset; len(pieces[0].Data) > 0 {
					return errors.New("hung up")
				}
				return nil
			})
			return offset
		}
		for i := range uint64(3) {
			time.Sleep(grace - time.Second)
			if offset := visit(); offset != i*blockSize {
				t.Errorf("reader %d, which came in time, began at %d", i, offset)
			}
		}
		time.Sleep(grace + time.Second)
		if written.Load() != 5*Window || budget.used.Load() > Window+blockSize {
			t.Errorf("alone, it took %d bytes and holds %d", written.Load(), budget.used.Load())
		}
		if offset := visit(); offset != 4*Window {
			t.Errorf("a late reader began at %d", offset)
		}
	})
}
