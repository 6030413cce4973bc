// Package output keeps what a command writes until somebody has read it.
//
// A Log holds a bounded window of each of two streams. When the window is
// full, its Keep mode decides: drop what is new, drop what is old, or make the
// writer wait. All logs of a sandbox also share one Budget.
package output

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"sync"
	"sync/atomic"
	"time"

	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
)

const (
	// Window is how much of a stream may be unread, and how much read output is kept besides.
	Window = 4 << 20
	// blockSize is the unit of dropping, and what a stream may hold even when the budget is spent.
	blockSize = 64 << 10
	// grace is how long a KEEP_ATTACHED log waits for its first reader, or for one that has left to come back.
	grace = 5 * time.Second
)

// ErrReleased means that the log has been thrown away.
var ErrReleased = errors.New("the run has been released")

// GoneError means that a reader asked for bytes outside the window.
type GoneError struct{ Wanted, First, End uint64 }

func (e *GoneError) Error() string {
	return fmt.Sprintf("output at offset %d is not kept; bytes %d to %d are", e.Wanted, e.First, e.End)
}

// Budget is the memory that a sandbox's logs share.
type Budget struct {
	Limit int64
	used  atomic.Int64
	// logs holds each *Log that has not been released.
	logs sync.Map
}

func (b *Budget) spent() bool { return b.used.Load() >= b.Limit }

// stream is a window onto one stream. Blocks only ever grow at the end, so readers share them without copying.
type stream struct {
	blocks     [][]byte
	first, end uint64 // the offsets that blocks cover
	read       uint64 // the furthest that any reader got
	size       uint64 // all that was written, kept or not
}

// Log is one command's standard output (stream 0) and standard error (stream 1).
type Log struct {
	keep   guestv1.Keep
	budget *Budget
	// hashes need no lock, since a stream has one writer.
	hashes [2]hash.Hash

	mu                         sync.Mutex
	changed                    sync.Cond
	streams                    [2]stream
	draining, closed, released bool
	// With KEEP_ATTACHED, readers holds where each is in the streams, and deserted is set by desertion.
	readers   map[*[2]*uint64]struct{}
	desertion *time.Timer
	deserted  bool
}

// New returns an empty log.
func New(keep guestv1.Keep, budget *Budget) *Log {
	l := &Log{keep: keep, budget: budget, hashes: [2]hash.Hash{sha256.New(), sha256.New()}}
	l.changed.L = &l.mu
	if keep == guestv1.Keep_KEEP_ATTACHED {
		l.readers = map[*[2]*uint64]struct{}{}
		l.desertion = time.AfterFunc(grace, func() { l.update(func() { l.deserted = len(l.readers) == 0 }) })
	}
	budget.logs.Store(l, nil)
	return l
}

// spare returns the offset below which a stream's bytes are owed to nobody.
func (l *Log) spare(index int) uint64 {
	s := &l.streams[index]
	switch {
	case l.keep == guestv1.Keep_KEEP_HEAD:
		return 0
	case l.keep == guestv1.Keep_KEEP_TAIL || l.deserted:
		return s.end
	}
	slowest := max(s.read, s.first)
	for at := range l.readers {
		slowest = min(slowest, *at[index])
	}
	return slowest
}

// Write adds to a stream, then waits while too much of it is unread. A stream has one writer.
func (l *Log) Write(index int, data []byte) {
	_, _ = l.hashes[index].Write(data)
	l.mu.Lock()
	defer l.mu.Unlock()
	s := &l.streams[index]
	whole := s.end == s.size
	s.size += uint64(len(data))
	if l.released {
		return
	}
	if l.keep == guestv1.Keep_KEEP_HEAD {
		if !whole || l.full(s.end) {
			return
		}
		data = data[:min(uint64(len(data)), Window-s.end)]
	}
	l.append(s, data)
	l.trim(index)
	l.changed.Broadcast()
	for l.keep != guestv1.Keep_KEEP_HEAD && !l.draining && l.full(s.end-l.spare(index)) {
		l.changed.Wait()
	}
}

func (l *Log) full(held uint64) bool {
	return held >= Window || held >= blockSize && l.budget.spent()
}

func (l *Log) append(s *stream, data []byte) {
	s.end += uint64(len(data))
	l.budget.used.Add(int64(len(data)))
	for len(data) > 0 {
		if len(s.blocks) == 0 {
			s.blocks = append(s.blocks, nil) // Most output is short, so the first block grows by need.
		} else if len(s.blocks[len(s.blocks)-1]) == blockSize {
			s.blocks = append(s.blocks, make([]byte, 0, blockSize))
		}
		last := &s.blocks[len(s.blocks)-1]
		n := min(len(data), blockSize-len(*last))
		*last, data = append(*last, data[:n]...), data[n:]
	}
}

// trim drops the oldest blocks while those that may be dropped fill a window.
func (l *Log) trim(index int) {
	s, spare := &l.streams[index], l.spare(index)
	for len(s.blocks) > 1 && spare > s.first && l.full(spare-s.first-1) {
		s.blocks[0], s.blocks = nil, s.blocks[1:]
		s.first += blockSize
		l.budget.used.Add(-blockSize)
	}
}

// Drain lets writers go on without waiting, so that an ended command's pipes can be emptied.
func (l *Log) Drain() { l.update(func() { l.draining = true }) }

// Close says that nothing more will be written.
func (l *Log) Close() { l.update(func() { l.closed = true }) }

// Release frees the log and fails its readers.
func (l *Log) Release() {
	l.update(func() {
		l.draining, l.released = true, true
		for i := range l.streams {
			s := &l.streams[i]
			l.budget.used.Add(-int64(s.end - s.first))
			s.blocks, s.first = nil, s.end
		}
	})
	l.budget.logs.Delete(l)
	// Other writers may have been waiting only for the budget.
	for other := range l.budget.logs.Range {
		other.(*Log).update(func() {})
	}
}

func (l *Log) update(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
	l.changed.Broadcast()
}

// Sizes returns how much was written to each stream.
func (l *Log) Sizes() (stdout, stderr uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.streams[0].size, l.streams[1].size
}

// Sums returns the SHA-256 of all that was written to each stream. Its writers must have finished.
func (l *Log) Sums() (stdout, stderr []byte) {
	return l.hashes[0].Sum(nil), l.hashes[1].Sum(nil)
}

// Kept returns all that the log holds, without counting it as read.
func (l *Log) Kept() []*guestv1.Output {
	l.mu.Lock()
	defer l.mu.Unlock()
	var pieces []*guestv1.Output
	for index := range l.streams {
		s := &l.streams[index]
		for i, block := range s.blocks {
			pieces = append(pieces, &guestv1.Output{Stderr: index == 1, Offset: s.first + uint64(i)*blockSize, Data: block})
		}
	}
	return pieces
}

// Follow passes output to send as it comes, until the log is closed and read
// to its end. A nil offset means the earliest byte that is kept. With KEEP_ATTACHED
// it means the earliest of those that is unread, and an empty piece says which that is.
func (l *Log) Follow(ctx context.Context, from [2]*uint64, send func([]*guestv1.Output) error) error {
	defer context.AfterFunc(ctx, func() { l.update(func() {}) })()
	if l.keep == guestv1.Keep_KEEP_ATTACHED {
		begins := l.join(&from)
		defer l.leave(&from)
		if len(begins) > 0 {
			if err := send(begins); err != nil {
				return err
			}
		}
	}
	for {
		pieces, err := l.next(ctx, &from)
		if err != nil || len(pieces) == 0 {
			return err
		}
		if err := send(pieces); err != nil {
			return err
		}
	}
}

// join makes the writers wait for a reader, and fills in the offsets that it left open.
func (l *Log) join(at *[2]*uint64) (begins []*guestv1.Output) {
	l.update(func() {
		for index, s := range l.streams {
			if at[index] == nil {
				at[index] = new(max(s.read, s.first))
				begins = append(begins, &guestv1.Output{Stderr: index == 1, Offset: *at[index]})
			}
		}
		l.readers[at], l.deserted = struct{}{}, false
	})
	return begins
}

func (l *Log) leave(at *[2]*uint64) {
	l.update(func() {
		delete(l.readers, at)
		l.desertion.Reset(grace)
	})
}

// next waits for at most one block of each stream, and moves at past them.
func (l *Log) next(ctx context.Context, at *[2]*uint64) ([]*guestv1.Output, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for ; ctx.Err() == nil; l.changed.Wait() {
		if l.released {
			return nil, ErrReleased
		}
		var pieces []*guestv1.Output
		for index := range l.streams {
			s := &l.streams[index]
			offset := s.first
			if at[index] != nil {
				offset = *at[index]
			}
			if offset < s.first || offset > s.end {
				return nil, &GoneError{offset, s.first, s.end}
			}
			if offset < s.end {
				data := s.blocks[(offset-s.first)/blockSize][(offset-s.first)%blockSize:]
				pieces = append(pieces, &guestv1.Output{Stderr: index == 1, Offset: offset, Data: data})
				offset += uint64(len(data))
			}
			at[index] = &offset
			s.read = max(s.read, offset)
			l.trim(index)
		}
		if len(pieces) > 0 || l.closed {
			l.changed.Broadcast()
			return pieces, nil
		}
	}
	return nil, ctx.Err()
}
