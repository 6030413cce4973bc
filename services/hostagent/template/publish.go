package template

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/manifest"
)

const (
	lockFile   = "lock"
	stagingDir = "staging"
)

// Add makes a template of what fill writes into the empty folder root, and
// points name at it. Sandboxes of the name's earlier template are unaffected.
func (s *Store) Add(ctx context.Context, name string, env []string, fill func(root string) error) (Template, error) {
	if !manifest.IsName(name) {
		return Template{}, fmt.Errorf("template name %q must be up to 128 lower-case letters, digits, dots, dashes and underscores, and start with a letter or digit", name)
	}
	lock, err := s.lock(ctx, io.Discard)
	if err != nil {
		return Template{}, err
	}
	defer lock.Close()
	if err := s.publish(ctx, name, env, func(root, _ string) error { return fill(root) }); err != nil {
		return Template{}, fmt.Errorf("add template %s: %w", name, err)
	}
	return s.Peek(name)
}

// lock waits for the cache's write lock, which closing the file releases.
func (s *Store) lock(ctx context.Context, progress io.Writer) (*os.File, error) {
	file, err := os.OpenFile(filepath.Join(s.dir, lockFile), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, fmt.Errorf("lock the template cache: %w", err)
	}
	// A blocking flock cannot be cancelled.
	retry := time.NewTicker(100 * time.Millisecond)
	defer retry.Stop()
	for tries := 0; ; tries++ {
		err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if err == nil {
			return file, nil
		}
		if errors.Is(err, unix.EWOULDBLOCK) {
			if tries == 0 {
				fmt.Fprintf(progress, "Waiting for another process that is building a template in %s\n", s.dir)
			}
			select {
			case <-retry.C:
				continue
			case <-ctx.Done():
				err = ctx.Err()
			}
		}
		_ = file.Close()
		return nil, fmt.Errorf("lock the template cache: %w", err)
	}
}

// publish stages, seals and names a template. The caller holds the lock.
// fill may keep files of its own in scratch, which no other user can enter.
func (s *Store) publish(ctx context.Context, name string, env []string, fill func(root, scratch string) error) error {
	staging := filepath.Join(s.dir, stagingDir)
	if err := os.RemoveAll(staging); err != nil {
		return fmt.Errorf("remove an interrupted build: %w", err)
	}
	// Private, because an unsealed tree holds setuid programs and mirror credentials.
	if err := os.Mkdir(staging, 0o700); err != nil {
		return err
	}
	defer os.RemoveAll(staging)

	staged := filepath.Join(staging, "template")
	root := filepath.Join(staged, rootDir)
	if err := makeTraversable(root); err != nil {
		return err
	}
	if err := fill(root, staging); err != nil {
		return err
	}
	hex, err := seal(ctx, root, env)
	if err != nil {
		return err
	}
	if err := writeEnv(filepath.Join(staged, envFile), env); err != nil {
		return err
	}
	// Without this, a power cut could leave a digest that names empty files.
	if err := flush(staged); err != nil {
		return err
	}
	// A folder that exists has this very content.
	if err := os.Rename(staged, filepath.Join(s.dir, templatesDir, hex)); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	ref := filepath.Join(staging, "ref")
	if err := os.Symlink(refPrefix+hex, ref); err != nil {
		return err
	}
	return os.Rename(ref, s.refPath(name))
}

func writeEnv(path string, env []string) error {
	encoded, err := json.Marshal(env)
	if err != nil {
		return err
	}
	if err := os.WriteFile(path, encoded, 0o444); err != nil {
		return err
	}
	return os.Chmod(path, 0o444)
}
