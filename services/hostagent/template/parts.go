package template

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"
)

const partsDir = "parts"

// Part is something besides a root file system that sandboxes need, made from one package of the base template's Debian suite.
type Part struct {
	Name, Package string
	// Revision is raised when Make changes its result.
	Revision int
	// Make writes the part's files into a folder, from a tree in which the package is unpacked.
	Make func(unpacked, folder string) error
}

func (part Part) ref(cache string) string {
	sum := sha256.Sum256(fmt.Appendln(nil, runtime.GOARCH, baseRecipe.suite, part.Package, part.Revision))
	return filepath.Join(cache, partsDir, part.Name+"@"+hex.EncodeToString(sum[:8]))
}

// In returns the part's folder in a cache, if it has been made. Its files never change.
func (part Part) In(cache string) (string, error) { return filepath.EvalSymlinks(part.ref(cache)) }

// EnsurePart makes a part if it is missing or, with anew, from what the mirror serves now. That needs root.
func (s *Store) EnsurePart(ctx context.Context, part Part, anew bool, progress io.Writer) (string, error) {
	if folder, err := part.In(s.dir); !anew && !errors.Is(err, fs.ErrNotExist) {
		return folder, err
	}
	if err := checkBuildTools(debianKeyring); err != nil {
		return "", fmt.Errorf("fetch %s: %w", part.Package, err)
	}
	lock, err := s.lock(ctx, progress)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if folder, err := part.In(s.dir); !anew && err == nil {
		return folder, nil // Whoever held the lock has made it.
	}
	fmt.Fprintf(progress, "Fetching %s from Debian %s into %s.\n", part.Package, baseRecipe.suite, s.dir)
	if err := s.makePart(ctx, part); err != nil {
		return "", fmt.Errorf("fetch %s: %w", part.Package, err)
	}
	return part.In(s.dir)
}

func (s *Store) makePart(ctx context.Context, part Part) error {
	parts := filepath.Join(s.dir, partsDir)
	staging := filepath.Join(parts, stagingDir)
	if err := errors.Join(makeTraversable(parts), os.RemoveAll(staging), os.Mkdir(staging, 0o700)); err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	apt, err := readAptSettings(ctx)
	if err != nil {
		return err
	}
	unpacked, made, ref := filepath.Join(staging, "unpacked"), filepath.Join(staging, "made"), filepath.Join(staging, "ref")
	b := build{recipe: recipe{suite: baseRecipe.suite}, apt: apt, keyring: debianKeyring, report: &report{out: io.Discard, start: time.Now()}}
	if err := b.mmdebstrap(ctx, unpacked, staging, "--variant=extract", "--include="+part.Package); err != nil {
		return err
	}
	if err := errors.Join(makeTraversable(made), part.Make(unpacked, made)); err != nil {
		return err
	}
	digest, err := seal(ctx, made, nil)
	if err = errors.Join(err, flush(made)); err != nil {
		return err
	}
	// Earlier ones stay, since running hosts use them.
	name := part.Name + "-" + digest[:16]
	if err := os.Rename(made, filepath.Join(parts, name)); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return errors.Join(os.Symlink(name, ref), os.Rename(ref, part.ref(s.dir)))
}
