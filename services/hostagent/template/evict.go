package template

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/pace"
)

const (
	// A template's folder has the time of its last use, to within touchEvery.
	touchEvery = 30 * time.Second
	// recently is how long a template counts as in use after it was resolved. It
	// covers the start of a machine, and a pool resolves its template every second.
	recently   = 10 * time.Minute
	evictEvery = time.Minute
)

// Hold keeps the template in the cache for as long as a folder exists. That
// outlasts this process, as a machine does, and other processes see it too.
func (t Template) Hold(folder string) error {
	if !t.Stored {
		return nil
	}
	// The name is new each time, so a later folder at the same path holds nothing by accident.
	name := "template-" + rand.Text()
	mark := filepath.Join(folder, name)
	return errors.Join(os.WriteFile(mark, nil, 0o600), os.MkdirAll(t.file(holdersDir), 0o700), os.Symlink(mark, filepath.Join(t.file(holdersDir), name)))
}

// touch notes a use of a template's folder, or fails with fs.ErrNotExist.
func touch(folder string) error {
	info, err := os.Stat(folder)
	if err != nil || time.Since(info.ModTime()) < touchEvery {
		return err
	}
	lock, err := lockFolder(folder, unix.LOCK_SH)
	if err != nil {
		return err
	}
	defer lock.Close()
	return os.Chtimes(folder, time.Time{}, time.Now())
}

// lockFolder fails with fs.ErrNotExist if the folder was moved or removed while it waited.
func lockFolder(folder string, how int) (*os.File, error) {
	file, err := os.Open(folder)
	if err != nil {
		return nil, err
	}
	if err = unix.Flock(int(file.Fd()), how); err == nil {
		locked, _ := file.Stat()
		if present, _ := os.Stat(folder); os.SameFile(locked, present) {
			return file, nil
		}
		err = fs.ErrNotExist
	}
	_ = file.Close()
	return nil, err
}

// lockDraft makes a folder below the drafts, and waits until no other process works in it.
func lockDraft(ctx context.Context, draft string) (*os.File, error) {
	for {
		if err := os.MkdirAll(draft, 0o700); err != nil {
			return nil, err
		}
		lock, err := lockFolder(draft, unix.LOCK_EX|unix.LOCK_NB)
		if !errors.Is(err, unix.EWOULDBLOCK) && !errors.Is(err, fs.ErrNotExist) {
			return lock, err
		}
		if err := pace.Pause(ctx, 50*time.Millisecond); err != nil {
			return nil, err
		}
	}
}

func (s *Store) nudgeEviction() {
	select {
	case s.fetched <- struct{}{}:
	default:
	}
}

// Keep holds the fetched templates to a size, and removes those that were deleted, until ctx ends. It then ends the fetches and builds under way.
func (s *Store) Keep(ctx context.Context, maxBytes int64) {
	defer s.builds.running.Wait()
	defer s.end()
	for {
		if err := s.forgetDeleted(ctx); err != nil && ctx.Err() == nil {
			slog.Warn("cannot find out which templates were deleted", "error", err)
		}
		if err := s.evict(maxBytes, time.Now().Add(-recently)); err != nil {
			slog.Warn("cannot evict templates", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-s.fetched:
		case <-time.After(evictEvery):
		}
	}
}

// Wipe removes every template that this host has fetched, unless a machine of another host in the same cache holds it.
func (s *Store) Wipe() error {
	entries, err := os.ReadDir(filepath.Join(s.dir, templatesDir))
	for _, entry := range entries {
		folder := filepath.Join(s.dir, templatesDir, entry.Name())
		if found, missing := readSettings(folder); missing == nil && found.Host == s.Host && !s.retire(folder, time.Now().Add(time.Hour)) && !isHeld(folder) {
			err = errors.Join(err, errors.New("cannot remove "+folder))
		}
	}
	return errors.Join(err, s.removeDrafts())
}

// evict removes fetched templates that were last used before a time and that
// nothing holds, the least recently used first, until the rest fit in maxBytes.
func (s *Store) evict(maxBytes int64, before time.Time) error {
	type candidate struct {
		folder string
		bytes  int64
		used   time.Time
	}
	entries, err := os.ReadDir(filepath.Join(s.dir, templatesDir))
	var all []candidate
	var total int64
	for _, entry := range entries {
		folder := filepath.Join(s.dir, templatesDir, entry.Name())
		found, missing := readSettings(folder)
		info, gone := entry.Info()
		if cmp.Or(missing, gone) == nil { // A built-in template has no settings.
			isHeld(folder)
			all = append(all, candidate{folder, found.Bytes + derivedBytes(folder), info.ModTime()})
			total += all[len(all)-1].bytes
		}
	}
	slices.SortFunc(all, func(a, b candidate) int { return a.used.Compare(b.used) })
	for _, c := range all {
		if total > maxBytes && s.retire(c.folder, before) {
			total -= c.bytes
			s.forget("sha256:" + filepath.Base(c.folder)) // Its deletion would no longer be noticed.
		}
	}
	return errors.Join(err, s.removeDrafts())
}

// derivedBytes counts the files beside a root file system, such as a runtime's disk image of it.
func derivedBytes(folder string) (total int64) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			total += info.Size()
		}
	}
	return total
}

// isHeld also forgets the holders that are gone.
func isHeld(folder string) (held bool) {
	entries, err := os.ReadDir(filepath.Join(folder, holdersDir))
	for _, entry := range entries {
		link := filepath.Join(folder, holdersDir, entry.Name())
		if _, err := os.Stat(link); errors.Is(err, fs.ErrNotExist) {
			_ = os.Remove(link)
		} else {
			held = true
		}
	}
	return held || err != nil && !errors.Is(err, fs.ErrNotExist)
}

// retire moves a template among the drafts, unless it is in use.
func (s *Store) retire(folder string, before time.Time) bool {
	lock, err := lockFolder(folder, unix.LOCK_EX|unix.LOCK_NB)
	if err != nil {
		return false
	}
	defer lock.Close()
	info, err := lock.Stat()
	return err == nil && info.ModTime().Before(before) && !isHeld(folder) &&
		os.MkdirAll(filepath.Join(s.dir, draftsDir), 0o700) == nil && os.Rename(folder, filepath.Join(s.dir, draftsDir, rand.Text())) == nil
}

// removeDrafts removes retired templates, and what a crash left of a fetch.
func (s *Store) removeDrafts() (failure error) {
	entries, _ := os.ReadDir(filepath.Join(s.dir, draftsDir))
	for _, entry := range entries {
		draft := filepath.Join(s.dir, draftsDir, entry.Name())
		if lock, err := lockFolder(draft, unix.LOCK_EX|unix.LOCK_NB); err == nil {
			failure = errors.Join(failure, os.RemoveAll(draft), lock.Close())
		}
	}
	return failure
}
