package output

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"math/rand/v2"
	"os"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"

	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
)

func TestMain(m *testing.M) {
	// A fixed seed keeps runs alike. -rapid.seed, parsed later, tries others.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

const period = 1<<20 + 7

var noise = func() []byte {
	data := make([]byte, period)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return bytes.Repeat(data, 3)
}()

// content is what a stream holds at an offset.
func content(index int, offset uint64, size int) []byte {
	return noise[(offset+uint64(index))%period:][:size]
}

func streamOf(piece *guestv1.Output) int {
	if piece.Stderr {
		return 1
	}
	return 0
}

func TestLogKeepsWhatItsModePromises(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		keep := rapid.SampledFrom([]guestv1.Keep{guestv1.Keep_KEEP_HEAD, guestv1.Keep_KEEP_ALL, guestv1.Keep_KEEP_TAIL}).Draw(t, "keep")
		budget := &Budget{Limit: rapid.SampledFrom([]int64{1 << 40, 1 << 20, 1}).Draw(t, "budget")}
		roomy := budget.Limit > 4*Window
		log := New(keep, budget)
		// With these neither writes nor reads wait, so one goroutine can do both.
		log.Drain()
		log.Close()
		var written, read [2]uint64
		verify := func(piece *guestv1.Output) {
			if !bytes.Equal(piece.Data, content(streamOf(piece), piece.Offset, len(piece.Data))) {
				t.Fatalf("wrong bytes at offset %d", piece.Offset)
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"write": func(t *rapid.T) {
				index := rapid.IntRange(0, 1).Draw(t, "stream")
				size := rapid.SampledFrom([]int{1, 999, blockSize - 1, blockSize, blockSize + 1, period, 2 * period}).Draw(t, "size")
				log.Write(index, content(index, written[index], size))
				written[index] += uint64(size)
			},
			"read": func(t *rapid.T) {
				at := [2]*uint64{new(read[0]), new(read[1])}
				if keep == guestv1.Keep_KEEP_TAIL {
					at = [2]*uint64{}
				}
				for range rapid.SampledFrom([]int{1, 10, 100}).Draw(t, "blocks") {
					pieces, err := log.next(context.Background(), &at)
					if err != nil {
						t.Fatal(err)
					}
					for _, piece := range pieces {
						verify(piece)
						if keep != guestv1.Keep_KEEP_TAIL && piece.Offset != read[streamOf(piece)] {
							t.Fatalf("a reader at %v got offset %d", read, piece.Offset)
						}
						read[streamOf(piece)] = piece.Offset + uint64(len(piece.Data))
					}
				}
			},
			"": func(t *rapid.T) {
				var first, held [2]uint64
				for _, piece := range log.Kept() {
					index := streamOf(piece)
					if verify(piece); held[index] == 0 {
						first[index] = piece.Offset
					} else if piece.Offset != first[index]+held[index] {
						t.Fatalf("a gap before offset %d", piece.Offset)
					}
					held[index] += uint64(len(piece.Data))
				}
				for i := range held {
					var kept bool
					switch end := first[i] + held[i]; keep {
					case guestv1.Keep_KEEP_HEAD:
						kept = first[i] == 0 && end <= Window && (!roomy || end == min(written[i], Window))
					case guestv1.Keep_KEEP_TAIL:
						kept = end == written[i] && held[i] <= Window && (!roomy || held[i] >= min(end, Window-blockSize))
					default:
						behind := read[i] - first[i]
						kept = end == written[i] && behind <= Window && (!roomy || behind >= min(read[i], Window-blockSize))
					}
					if !kept {
						t.Fatalf("of %d bytes, with %d read, it holds %d from %d", written[i], read[i], held[i], first[i])
					}
				}
				if stdout, stderr := log.Sizes(); [2]uint64{stdout, stderr} != written || budget.used.Load() != int64(held[0]+held[1]) {
					t.Fatalf("it counts %d and %d written, and %d held", stdout, stderr, budget.used.Load())
				}
			},
		})
		if log.Release(); budget.used.Load() != 0 {
			t.Fatalf("%d bytes of the budget were not given back", budget.used.Load())
		}
	})
}

func TestWhatLetsAWaitingWriterGoOn(t *testing.T) {
	for name, c := range map[string]struct {
		size int
		free func(log, other *Log)
	}{
		"a reader":     {Window, func(log, _ *Log) { log.Close(); _ = log.Follow(context.Background(), [2]*uint64{}, discard) }},
		"its end":      {Window, func(log, _ *Log) { log.Drain() }},
		"its release":  {Window, func(log, _ *Log) { log.Release() }},
		"freed budget": {Window / 2, func(_, other *Log) { other.Release() }},
	} {
		synctest.Test(t, func(t *testing.T) {
			budget := &Budget{Limit: Window}
			log, other := New(guestv1.Keep_KEEP_ALL, budget), New(guestv1.Keep_KEEP_HEAD, budget)
			defer log.Release()
			other.Write(0, make([]byte, Window-c.size))
			returned := make(chan struct{}, 1)
			go func() {
				log.Write(0, make([]byte, c.size))
				returned <- struct{}{}
			}()
			synctest.Wait()
			early := len(returned)
			c.free(log, other)
			if synctest.Wait(); early != 0 || len(returned) != 1 {
				t.Errorf("%s: the write had returned %d times before, and %d after", name, early, len(returned))
			}
		})
	}
}

func discard([]*guestv1.Output) error { return nil }

func TestHowFollowingFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := New(guestv1.Keep_KEEP_TAIL, &Budget{Limit: 1 << 40})
		log.Write(0, make([]byte, Window+blockSize))
		for _, offset := range []uint64{blockSize - 1, Window + blockSize + 1} {
			var gone *GoneError
			if err := log.Follow(t.Context(), [2]*uint64{&offset}, discard); !errors.As(err, &gone) || *gone != (GoneError{offset, blockSize, Window + blockSize}) {
				t.Errorf("from %d: %v", offset, err)
			}
		}
		follow := func(ctx context.Context, interrupt func(), want error) {
			ended := make(chan error)
			go func() { ended <- log.Follow(ctx, [2]*uint64{}, discard) }()
			synctest.Wait()
			interrupt()
			if err := <-ended; !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
		}
		ctx, cancel := context.WithCancel(t.Context())
		follow(ctx, cancel, context.Canceled)
		follow(t.Context(), log.Release, ErrReleased)
	})
}
