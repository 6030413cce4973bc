package bucket

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"time"
)

// drafts holds objects until they are whole, where only this user can read them.
const drafts = ".drafts"

// Folder is a bucket in a folder, which no name or link can leave.
type Folder struct{ root *os.Root }

// NewFolder fails unless this user can write to root.
func NewFolder(root *os.Root) (*Folder, error) {
	f := &Folder{root}
	draft, name, err := f.newDraft()
	if err == nil {
		err = errors.Join(draft.Close(), root.Remove(name))
	}
	if err != nil {
		return nil, fmt.Errorf("user %d cannot write to %s: %w; make that user its owner", os.Getuid(), root.Name(), err)
	}
	return f, nil
}

func (f *Folder) newDraft() (draft *os.File, name string, err error) {
	if err := f.root.MkdirAll(drafts, 0o700); err != nil {
		return nil, "", err
	}
	name = drafts + "/" + rand.Text()
	draft, err = f.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	return draft, name, err
}

func (f *Folder) Put(ctx context.Context, name string, content io.Reader) error {
	draft, draftName, err := f.newDraft()
	if err != nil {
		return err
	}
	defer func() { _ = f.root.Remove(draftName) }()
	if _, err = io.Copy(draft, cancelable{ctx, content}); err == nil {
		err = draft.Sync()
	}
	if err := errors.Join(err, draft.Close()); err != nil {
		return err
	}
	if err := f.root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	if err := f.root.Rename(draftName, name); err != nil {
		return err
	}
	// The caller is about to record the object, so its name must outlast a power cut too.
	for name != "." {
		name = path.Dir(name)
		folder, err := f.root.Open(name)
		if err != nil {
			return err
		}
		if err := errors.Join(folder.Sync(), folder.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (f *Folder) Open(_ context.Context, name string) (io.ReadCloser, error) {
	return f.root.Open(name)
}

func (f *Folder) Delete(_ context.Context, name string) error {
	if err := f.remove(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (f *Folder) Tidy(_ context.Context, before time.Time) error {
	entries, err := fs.ReadDir(f.root.FS(), drafts)
	for _, entry := range entries {
		name := drafts + "/" + entry.Name()
		if info, statErr := f.root.Lstat(name); statErr == nil && info.ModTime().Before(before) {
			if removeErr := f.root.Remove(name); !errors.Is(removeErr, fs.ErrNotExist) {
				err = errors.Join(err, removeErr)
			}
		}
	}
	if _, missing := f.root.Lstat(held); missing == nil {
		err = errors.Join(err, eraseHeld(f.root))
	}
	return err
}

type cancelable struct {
	ctx context.Context
	r   io.Reader
}

func (c cancelable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.r.Read(p)
}
