// Package seed keeps snapshots of machines that no tenant has touched, so that others like them start from there.
package seed

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
)

// Cache is safe for concurrent use. It keeps the seeds that were used last, and none through a restart.
type Cache struct {
	dir  string
	most int

	mu sync.Mutex
	// seeds has the one that was used last at its end.
	seeds []*seed
}

type seed struct {
	key, folder string
	// planted closes when the folder is whole, or the seed has been dropped.
	planted chan struct{}
	// The cache's lock guards these. The last user of a dropped seed removes its folder.
	users   int
	dropped bool
}

// Open empties dir, and keeps at most so many seeds there.
func Open(dir string, most int) (*Cache, error) {
	return &Cache{dir: dir, most: most}, errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o700))
}

// Use calls one of two functions: restore with the folder of the key's seed, or, if there is none, plant
// with an empty folder to save one in. Others wait meanwhile. A seed for which either fails is dropped.
func (c *Cache) Use(ctx context.Context, key string, plant, restore func(folder string) error) error {
	s, fresh, err := c.take(key)
	if err != nil {
		return err
	}
	if fresh {
		defer close(s.planted)
		return c.give(s, plant(s.folder))
	}
	select {
	case <-s.planted:
	case <-ctx.Done():
		return errors.Join(ctx.Err(), c.give(s, nil))
	}
	c.mu.Lock()
	dropped := s.dropped
	c.mu.Unlock()
	if dropped {
		_ = c.give(s, nil)
		return c.Use(ctx, key, plant, restore)
	}
	return c.give(s, restore(s.folder))
}

func (c *Cache) take(key string) (s *seed, fresh bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if at := slices.IndexFunc(c.seeds, func(s *seed) bool { return s.key == key }); at >= 0 {
		s = c.seeds[at]
		c.seeds = slices.Delete(c.seeds, at, at+1)
	} else {
		s, fresh = &seed{key: key, planted: make(chan struct{})}, true
		if s.folder, err = os.MkdirTemp(c.dir, ""); err != nil {
			return nil, false, err
		}
	}
	s.users++
	if c.seeds = append(c.seeds, s); len(c.seeds) > c.most {
		_ = c.drop(c.seeds[0]) // What stays goes with the next restart.
	}
	return s, fresh, nil
}

// give ends a use, and returns its failure.
func (c *Cache) give(s *seed, failure error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s.users--; failure != nil || s.dropped {
		_ = c.drop(s)
	}
	return failure
}

// drop needs the lock.
func (c *Cache) drop(s *seed) error {
	s.dropped, c.seeds = true, slices.DeleteFunc(c.seeds, func(other *seed) bool { return other == s })
	if s.users > 0 {
		return nil
	}
	return os.RemoveAll(s.folder)
}

// DropEnding drops the seeds whose keys end so. What stays goes with the next restart.
func (c *Cache) DropEnding(suffix string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range slices.Clone(c.seeds) {
		if strings.HasSuffix(s.key, suffix) {
			_ = c.drop(s)
		}
	}
}

// Wipe drops every seed. One that is in use goes when that ends.
func (c *Cache) Wipe() (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.seeds) > 0 {
		err = errors.Join(err, c.drop(c.seeds[0]))
	}
	return err
}
