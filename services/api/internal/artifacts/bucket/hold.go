package bucket

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"
	"time"

	"github.com/glovebox-dev/glovebox/internal/pace"
)

// held has the objects that were deleted during a [Hold].
const held = ".held"

// Hold lets another process read every object that a [Folder] has had since the hold began.
// It is a lock on the folder, so it ends with that process, and it holds up no call.
type Hold struct {
	root *os.Root
	lock *os.File
}

// tryLock returns nil while the folder is locked in a way that excludes this one.
func tryLock(root *os.Root, how int) (*os.File, error) {
	folder, err := root.Open(".")
	if err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(folder.Fd()), how|syscall.LOCK_NB); err == nil {
		return folder, nil
	}
	if _ = folder.Close(); errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, nil
	}
	return nil, err
}

// NewHold waits for the deletions that are under way, and for an earlier hold.
func NewHold(ctx context.Context, folder string) (*Hold, error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, err
	}
	for err == nil {
		var lock *os.File
		if lock, err = tryLock(root, syscall.LOCK_EX); lock != nil {
			return &Hold{root, lock}, nil
		} else if err == nil {
			err = pace.Pause(ctx, 5*time.Millisecond)
		}
	}
	return nil, errors.Join(err, root.Close())
}

// Walk visits each object once.
func (h *Hold) Walk(visit func(name string, content *os.File) error) error {
	seen := map[string]bool{}
	// An object that the first pass misses has been moved to where the second looks.
	for _, top := range []string{".", held} {
		err := fs.WalkDir(h.root.FS(), top, func(file string, entry fs.DirEntry, err error) error {
			name := strings.TrimPrefix(file, held+"/")
			switch {
			case errors.Is(err, fs.ErrNotExist):
				return nil
			case err != nil:
				return err
			case file != top && entry.IsDir() && (file == drafts || file == held):
				return fs.SkipDir
			case !entry.Type().IsRegular() || seen[name]:
				return nil
			}
			// The API's user may have put a named pipe there since.
			content, err := h.root.OpenFile(file, os.O_RDONLY|syscall.O_NONBLOCK, 0)
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			} else if err != nil {
				return err
			}
			defer content.Close()
			seen[name] = true
			return visit(name, content)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Release erases what was deleted during the hold. What it misses, [Folder.Tidy] erases.
func (h *Hold) Release() error {
	err := h.lock.Close()
	_ = eraseHeld(h.root)
	return errors.Join(err, h.root.Close())
}

// eraseHeld does nothing during a hold.
func eraseHeld(root *os.Root) error {
	lock, err := tryLock(root, syscall.LOCK_SH)
	if lock == nil {
		return err
	}
	defer lock.Close()
	return root.RemoveAll(held)
}

// remove puts an object beyond Open, but during a hold not beyond that.
func (f *Folder) remove(name string) error {
	// A file system without locks has no holds either.
	if lock, err := tryLock(f.root, syscall.LOCK_SH); err != nil {
		return f.root.Remove(name)
	} else if lock != nil {
		defer lock.Close()
		return f.root.Remove(name)
	}
	if _, err := f.root.Lstat(name); err != nil {
		return err
	}
	aside := path.Join(held, name)
	if f.root.MkdirAll(path.Dir(aside), 0o700) == nil && f.root.Rename(name, aside) == nil {
		return nil
	}
	// This must not pass for fs.ErrNotExist, though a hold that has just ended took the folder away.
	return errors.New("an object could not be set aside for a backup, and will be deleted later")
}
