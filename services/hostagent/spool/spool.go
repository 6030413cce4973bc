// Package spool keeps a host's events on its disk until the ledger has confirmed them.
//
// Events are appended to the newest of a row of files. An append survives the
// death of the process at once, and that of the machine once it has been synced,
// within a tenth of a second. The sender takes whole files, oldest first, and
// deletes each when it is confirmed, so after a crash some events go again.
//
// A spool never refuses an event. It reports through [Spool.Err] that it is
// full or cannot write, and its callers then stop what makes new events.
package spool

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/glovebox-dev/glovebox/internal/pace"
)

const (
	suffix = ".events"
	// segmentSize is when a file is closed although the sender has not asked for it.
	segmentSize = 1 << 20
	// syncGap and sendGap gather the events of a busy host.
	syncGap = 100 * time.Millisecond
	sendGap = 250 * time.Millisecond
	// retryGap is the longest pause after a failure of the disk or the ledger.
	retryGap = time.Second
)

// The reasons to take no new work. They name no path, since tenants see them.
var (
	ErrFull       = errors.New("the host's spool of audit events is full, because the ledger has not taken them; an operator must bring the ledger back, or raise --spool-mib")
	ErrDiskFull   = errors.New("the host's disk is full; it takes new work again once an operator has made room")
	ErrUnwritable = errors.New("the host cannot write its spool of audit events; an operator finds the reason in the host's log")
)

type segment struct {
	path string
	size int64
}

// Spool is safe for concurrent use.
type Spool struct {
	dir, overflow string
	limit         int64
	// size is that of all files.
	size atomic.Int64
	// broken is set from a failure of the disk until a new file has been written and synced.
	broken atomic.Bool
	// stranded is set while some events are in neither folder.
	diskFull, stranded atomic.Bool
	damaged            atomic.Int64
	unsynced, unsent   chan struct{}

	// turning is held while the newest file is synced or replaced, which no append waits for. It guards next.
	turning sync.Mutex
	next    uint64

	mu sync.Mutex
	// file is open on newest. It is nil if none could be made.
	file   *os.File
	newest segment
	closed []segment
	// unwritten is what the disk did not take. Whoever empties it must put back what it cannot pass on.
	unwritten [][]byte
}

// Open finds what an earlier process left in dir. A disk that cannot be written is not its error, but that of [Spool.Err].
func Open(dir string, limit int64) (*Spool, error) {
	s := &Spool{dir: dir, limit: limit, unsynced: make(chan struct{}, 1), unsent: make(chan struct{}, 1)}
	left, next, err := find(dir)
	if err != nil {
		return nil, err
	}
	s.next = next
	s.adopt(left)
	s.turn()
	wake(s.unsent)
	return s, nil
}

// find returns the files in dir, and a number that is higher than theirs.
func find(dir string) (found []segment, next uint64, _ error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, 0, fmt.Errorf("read the spool: %w", err)
	}
	for _, entry := range entries {
		name, ours := strings.CutSuffix(entry.Name(), suffix)
		number, err := strconv.ParseUint(name, 16, 63)
		if !ours || err != nil {
			continue
		}
		info, err := entry.Info()
		if err != nil {
			return nil, 0, fmt.Errorf("read the spool: %w", err)
		}
		found, next = append(found, segment{filepath.Join(dir, entry.Name()), info.Size()}), max(next, number+1)
	}
	return found, next, nil
}

// adopt needs the lock, once the spool is in use.
func (s *Spool) adopt(files []segment) {
	for _, file := range files {
		s.closed = append(s.closed, file)
		s.size.Add(file.size)
	}
}

// Err returns [ErrFull], [ErrDiskFull] or [ErrUnwritable] while no new work should begin. It makes no system call.
func (s *Spool) Err() error {
	switch {
	case s.diskFull.Load() && !s.stranded.Load() && s.size.Load() < s.limit:
		return ErrDiskFull
	case s.broken.Load():
		return ErrUnwritable
	case s.size.Load() >= s.limit:
		return ErrFull
	}
	return nil
}

// Size returns that of all files, and the size from which [Spool.Err] is ErrFull.
func (s *Spool) Size() (size, limit int64) { return s.size.Load(), s.limit }

// Empty reports whether the ledger has confirmed all that was appended.
func (s *Spool) Empty() bool { return s.size.Load() == 0 && !s.stranded.Load() }

// Damaged is how many torn or corrupt stretches have been skipped.
func (s *Spool) Damaged() int64 { return s.damaged.Load() }

// Append adds encoded events, also past the limit. After an error they are only in memory, until the disk or the ledger takes them.
func (s *Spool) Append(events ...[]byte) error {
	if len(events) == 0 {
		return nil
	}
	defer wake(s.unsent)
	defer wake(s.unsynced)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unwritten = append(s.unwritten, events...)
	if err := s.write(); err != nil && !s.spill() {
		s.stranded.Store(true)
		return err
	}
	s.stranded.Store(false)
	return nil
}

// write needs the lock. What a failure leaves half written is skipped as torn, or dropped by the ledger as a repeat.
func (s *Spool) write() error {
	n, err := s.file.Write(encode(s.unwritten))
	s.newest.size += int64(n)
	s.size.Add(int64(n))
	if err != nil {
		s.fail(err)
		return ErrUnwritable
	}
	s.unwritten = nil
	return nil
}

func (s *Spool) fail(err error) {
	if !s.broken.Swap(true) {
		slog.Error("cannot write the spool, so this host takes no new work", "error", err)
	}
	wake(s.unsynced)
}

// turn closes the newest file, for the sender, and begins another.
func (s *Spool) turn() {
	s.turning.Lock()
	defer s.turning.Unlock()
	path := filepath.Join(s.dir, fmt.Sprintf("%016x%s", s.next, suffix))
	s.next++
	file, err := create(path)
	if err != nil {
		s.fail(err)
	}
	s.replace(file, path)
}

// replace needs s.turning.
func (s *Spool) replace(file *os.File, path string) {
	s.mu.Lock()
	old, was := s.file, s.newest
	s.file, s.newest = file, segment{path: path}
	if was.size > 0 {
		s.closed = append(s.closed, was)
	}
	s.mu.Unlock()
	if old == nil {
		return
	}
	if err := errors.Join(old.Sync(), old.Close()); err != nil {
		s.fail(err)
	}
	if was.size == 0 {
		_ = os.Remove(was.path)
	}
}

func create(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	if err := folder.Sync(); err != nil {
		return nil, errors.Join(err, file.Close(), os.Remove(path))
	}
	return file, nil
}

// sync reports whether all that was written is on the disk, and how large the newest file is.
func (s *Spool) sync() (size int64, ok bool) {
	s.turning.Lock()
	defer s.turning.Unlock()
	s.mu.Lock()
	file, size := s.file, s.newest.size
	s.mu.Unlock()
	err := file.Sync()
	if err != nil {
		s.fail(err)
	}
	return size, err == nil
}

// mend tries the disk again with a new file, and an empty record if no event waits.
func (s *Spool) mend() {
	s.turn()
	s.mu.Lock()
	if len(s.unwritten) == 0 {
		s.unwritten = [][]byte{nil}
	}
	err := s.write()
	s.unwritten = slices.DeleteFunc(s.unwritten, func(event []byte) bool { return len(event) == 0 })
	s.mu.Unlock()
	if _, synced := s.sync(); err == nil && synced {
		s.broken.Store(false)
		s.stranded.Store(false)
		slog.Info("the spool can be written again")
	}
	wake(s.unsent)
}

// keepSynced runs until ctx ends.
func (s *Spool) keepSynced(ctx context.Context) {
	for await(ctx, s.unsynced) {
		if s.broken.Load() {
			s.mend()
		} else if size, _ := s.sync(); size >= segmentSize {
			s.turn()
		}
		gap := syncGap
		if s.broken.Load() {
			gap = retryGap
			wake(s.unsynced)
		}
		_ = pace.Pause(ctx, gap)
	}
}

// Close syncs what is left, for the next [Open]. [Spool.Run] must have returned.
func (s *Spool) Close() error {
	if s.broken.Load() {
		s.mend()
	}
	s.turning.Lock()
	defer s.turning.Unlock()
	s.replace(nil, "")
	if s.overflow != "" {
		_ = os.Remove(s.overflow) // It stays if events wait there.
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.unwritten) > 0 {
		return fmt.Errorf("%d audit events are lost: neither %s nor the ledger took them", len(s.unwritten), s.dir)
	}
	return nil
}

func wake(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

func await(ctx context.Context, signal <-chan struct{}) bool {
	select {
	case <-signal:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
