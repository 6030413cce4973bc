package template

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// forgetDeleted retires the templates that this host has fetched and the API no longer has. One that a machine holds stays until a later call.
func (s *Store) forgetDeleted(ctx context.Context) error {
	entries, err := os.ReadDir(filepath.Join(s.dir, templatesDir))
	var fetched []string
	for _, entry := range entries {
		// Another host in the same cache may belong to another instance.
		if found, missing := readSettings(filepath.Join(s.dir, templatesDir, entry.Name())); missing == nil && found.Host == s.Host {
			fetched = append(fetched, "sha256:"+entry.Name())
		}
	}
	if err != nil || len(fetched) == 0 || s.Deleted == nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, evictEvery/2)
	defer cancel()
	asked := time.Now()
	deleted, err := s.Deleted(ctx, fetched)
	for _, digest := range deleted {
		// One that has been made anew and used since the question stays.
		if slices.Contains(fetched, digest) && s.retire(s.folder(digest), asked) {
			s.forget(digest)
		}
	}
	return err
}

// forget drops what is kept of a retired template outside its folder.
func (s *Store) forget(digest string) {
	s.loaded.Delete(digest)
	if s.Forgotten != nil {
		s.Forgotten(digest)
	}
}
