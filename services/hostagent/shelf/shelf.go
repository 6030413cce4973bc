// Package shelf keeps what the volumes of ended sandboxes held, on the host's disk, until the API has stored it.
// So a sandbox is destroyed without waiting for the API, and neither's restart loses its changes.
package shelf

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
)

const noteSuffix = ".json"

// Shelf is safe for concurrent use. A nil one is empty.
type Shelf struct {
	dir string

	mu sync.Mutex
	// coming has a channel for each sandbox whose volumes are still being packed.
	coming map[string]chan struct{}
}

// Note describes one volume's content. It is written after that, and so says that it is whole.
type Note struct {
	Used int64
	// Failure says, in words for the tenant, why there is no content.
	Failure string
}

// Open finds what an earlier host agent left in dir.
func Open(dir string) (*Shelf, error) {
	return &Shelf{dir: dir, coming: map[string]chan struct{}{}}, os.MkdirAll(dir, 0o700)
}

func (s *Shelf) folder(sandboxID string) string {
	return filepath.Join(s.dir, filepath.Clean("/"+sandboxID))
}

func (s *Shelf) path(sandboxID, name string) string {
	return filepath.Join(s.folder(sandboxID), filepath.Clean("/"+name))
}

// Expect has readers of a sandbox's volumes wait until done is called.
func (s *Shelf) Expect(sandboxID string) (done func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	coming := make(chan struct{})
	s.coming[sandboxID] = coming
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.coming, sandboxID)
		close(coming)
	}
}

// Pack writes a volume's content, and returns the size of its files.
type Pack func(io.Writer) (used int64, err error)

func (pack Pack) into(file *os.File) (int64, error) {
	w := bufio.NewWriterSize(file, 256<<10)
	used, err := pack(w)
	if err != nil {
		return 0, err
	}
	return used, w.Flush()
}

// Put keeps a volume's content, or else what explain makes of the failure. Content that is there already stays.
func (s *Shelf) Put(sandboxID, name string, pack Pack, explain func(error) string) error {
	path := s.path(sandboxID, name)
	if _, err := readNote(path); err == nil {
		return nil
	}
	if err := os.MkdirAll(s.folder(sandboxID), 0o700); err != nil {
		return err
	}
	var note Note
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err == nil {
		if note.Used, err = pack.into(file); err == nil {
			err = file.Sync()
		}
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		note = Note{Failure: explain(err)}
		_ = os.Remove(path) // Drop removes it too.
	}
	encoded, err := json.Marshal(note)
	if err != nil {
		return err
	}
	return os.WriteFile(path+noteSuffix, encoded, 0o600)
}

func readNote(path string) (note Note, err error) {
	encoded, err := os.ReadFile(path + noteSuffix)
	if err == nil && json.Unmarshal(encoded, &note) != nil {
		err = os.ErrNotExist // A crash cut it short.
	}
	return note, err
}

// Get returns what was put, once it has been. There is no file with a failure, and the error is [os.ErrNotExist] if nothing was.
func (s *Shelf) Get(ctx context.Context, sandboxID, name string) (*os.File, Note, error) {
	s.mu.Lock()
	coming := s.coming[sandboxID]
	s.mu.Unlock()
	if coming != nil {
		select {
		case <-coming:
		case <-ctx.Done():
			return nil, Note{}, ctx.Err()
		}
	}
	note, err := readNote(s.path(sandboxID, name))
	if err != nil || note.Failure != "" {
		return nil, note, err
	}
	file, err := os.Open(s.path(sandboxID, name))
	return file, note, err
}

// Lend is Put and Get for a sandbox that goes on. The file has no name, and so goes when it is closed.
func (s *Shelf) Lend(pack Pack) (*os.File, Note, error) {
	file, err := os.CreateTemp(s.dir, "")
	if err != nil {
		return nil, Note{}, err
	}
	var note Note
	if err = os.Remove(file.Name()); err == nil {
		note.Used, err = pack.into(file)
	}
	if err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		_ = file.Close()
		return nil, note, err
	}
	return file, note, nil
}

// Drop erases a sandbox's volumes. Those that are still being packed are left to a later call.
func (s *Shelf) Drop(sandboxID string) error {
	s.mu.Lock()
	coming := s.coming[sandboxID]
	s.mu.Unlock()
	if coming != nil || s.folder(sandboxID) == s.dir {
		return nil
	}
	return os.RemoveAll(s.folder(sandboxID))
}

// Sandboxes lists those whose volumes are here.
func (s *Shelf) Sandboxes() (ids []string) {
	if s == nil {
		return nil
	}
	entries, _ := os.ReadDir(s.dir) // What cannot be listed now, the next inventory lists.
	for _, entry := range entries {
		ids = append(ids, entry.Name())
	}
	return ids
}

// Empty reports whether nothing is here, or on its way.
func (s *Shelf) Empty() bool {
	if s == nil {
		return true
	}
	s.mu.Lock()
	coming := len(s.coming)
	s.mu.Unlock()
	return coming == 0 && len(s.Sandboxes()) == 0
}
