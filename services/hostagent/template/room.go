package template

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// maxFetches is how many templates a host unpacks at once.
	maxFetches = 4
	// spareBytes of the cache's disk are left to the host's other work, its spool above all.
	spareBytes = 1 << 30
)

// room is what the fetches under way may take.
type room struct {
	turns chan struct{}
	free  func(dir string) (int64, error)

	mu       sync.Mutex
	promised int64
}

func freeBytes(dir string) (int64, error) {
	var disk unix.Statfs_t
	err := unix.Statfs(dir, &disk)
	return int64(disk.Bavail * uint64(disk.Bsize)), err
}

// makeRoom waits for a turn to unpack a template of that size, and refuses one that would fill the disk.
func (s *Store) makeRoom(ctx context.Context, digest string, bytes int64) (release func(), err error) {
	select {
	case s.room.turns <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	fits, err := s.promise(bytes)
	if err == nil && !fits {
		if err = s.evict(0, time.Now().Add(-recently)); err == nil {
			fits, err = s.promise(bytes)
		}
	}
	if err == nil && !fits {
		err = &Error{digest, fmt.Sprintf("the host's disk has no room for its %d MiB; try again when fewer templates are in use", bytes>>20)}
	}
	if err != nil {
		<-s.room.turns
		return nil, err
	}
	return func() {
		s.room.mu.Lock()
		defer s.room.mu.Unlock()
		s.room.promised -= bytes
		<-s.room.turns
	}, nil
}

// promise counts a fetch in full until it ends, though part of it may be on the disk already.
func (s *Store) promise(bytes int64) (fits bool, err error) {
	s.room.mu.Lock()
	defer s.room.mu.Unlock()
	free, err := s.room.free(s.dir)
	if fits = err == nil && free-s.room.promised-bytes >= spareBytes; fits {
		s.room.promised += bytes
	}
	return fits, err
}
