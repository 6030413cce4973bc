// Package template keeps a host's root file systems.
//
// A template is an immutable folder named by the digest of its content. A ref
// is a symbolic link that gives it a name:
//
//	CACHE/templates/HEX/rootfs     the root file system
//	CACHE/templates/HEX/env.json   the environment of its commands
//	CACHE/refs/NAME                a link to ../templates/HEX
//	CACHE/refs/base@RECIPE         the ref of `base`, one for each recipe
//	CACHE/staging                  the build in progress
//
// Several processes may share a cache. Writers take turns under a file lock
// and publish by renaming, so readers take no lock and never see half a template.
package template

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	// DefaultCache is the cache that all instances on a machine share.
	DefaultCache = "/var/cache/glovebox"
	// Base names the template that [Store.EnsureBase] builds.
	Base = "base"

	templatesDir = "templates"
	refsDir      = "refs"
	rootDir      = "rootfs"
	envFile      = "env.json"
	refPrefix    = "../" + templatesDir + "/"
)

// ErrNotFound means that no template has the name.
var ErrNotFound = errors.New("template not found")

var (
	validName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,127}$`)
	validHex  = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

// Template is what a name stood for when it was resolved.
type Template struct {
	Name string
	// Digest is "sha256:" and 64 hexadecimal digits.
	Digest string
	// Root is the absolute path of the root file system, which must not be written to.
	Root string
	// Env holds NAME=value defaults for commands.
	Env []string
}

// Store is a cache of templates. It is safe for concurrent use.
type Store struct {
	dir string
	// baseRef includes the recipe's hash, so that two versions of Glovebox on
	// one machine neither use nor replace each other's base.
	baseRef string
	// loaded maps a ref's target to its Template. Targets never change, so entries never expire.
	loaded sync.Map
}

// Open opens the cache in cacheDir, and creates it if it is missing.
func Open(cacheDir string) (*Store, error) {
	if cacheDir == "" {
		return nil, errors.New("the template cache needs a folder, such as " + DefaultCache)
	}
	dir, err := filepath.Abs(cacheDir)
	if err != nil {
		return nil, err
	}
	for _, folder := range []string{dir, filepath.Join(dir, templatesDir), filepath.Join(dir, refsDir)} {
		if err := makeTraversable(folder); err != nil {
			return nil, fmt.Errorf("open the template cache: %w", err)
		}
	}
	return &Store{dir: dir, baseRef: Base + "@" + baseRecipe.hash()}, nil
}

// makeTraversable creates dir so that a sandbox's unprivileged uid can pass
// through it, whatever the umask. It leaves parents that exist as they are.
func makeTraversable(dir string) error {
	info, err := os.Stat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if _, err := os.Stat(filepath.Dir(dir)); err != nil {
			if err := makeTraversable(filepath.Dir(dir)); err != nil {
				return err
			}
		}
		if err := os.Mkdir(dir, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		return os.Chmod(dir, 0o755)
	case err != nil:
		return err
	case !info.IsDir():
		return fmt.Errorf("%s is not a folder", dir)
	case info.Mode()&0o111 != 0o111:
		return os.Chmod(dir, info.Mode()|0o111)
	}
	return nil
}

func (s *Store) refPath(name string) string {
	if name == Base {
		name = s.baseRef
	}
	return filepath.Join(s.dir, refsDir, name)
}

// Resolve returns the template that name stands for now. After the first call
// for a template it costs one readlink.
func (s *Store) Resolve(name string) (Template, error) {
	if !validName.MatchString(name) {
		return Template{}, fmt.Errorf("%w: %q", ErrNotFound, name)
	}
	target, err := os.Readlink(s.refPath(name))
	if errors.Is(err, fs.ErrNotExist) {
		return Template{}, fmt.Errorf("%w: %q", ErrNotFound, name)
	} else if err != nil {
		return Template{}, fmt.Errorf("resolve template %s: %w", name, err)
	}
	cached, ok := s.loaded.Load(target)
	if !ok {
		if cached, err = s.load(target); err != nil {
			return Template{}, fmt.Errorf("resolve template %s: %w", name, err)
		}
		s.loaded.Store(target, cached)
	}
	found := cached.(Template)
	found.Name, found.Env = name, slices.Clone(found.Env)
	return found, nil
}

func (s *Store) load(target string) (Template, error) {
	hex, ok := strings.CutPrefix(target, refPrefix)
	if !ok || !validHex.MatchString(hex) {
		return Template{}, fmt.Errorf("its ref points to %q, outside the cache", target)
	}
	folder := filepath.Join(s.dir, templatesDir, hex)
	found := Template{Digest: "sha256:" + hex, Root: filepath.Join(folder, rootDir)}
	encoded, err := os.ReadFile(filepath.Join(folder, envFile))
	if errors.Is(err, fs.ErrNotExist) {
		return Template{}, fmt.Errorf("%w: %s was removed", ErrNotFound, folder)
	} else if err != nil {
		return Template{}, err
	}
	if err := json.Unmarshal(encoded, &found.Env); err != nil {
		return Template{}, fmt.Errorf("read %s: %w", filepath.Join(folder, envFile), err)
	}
	return found, nil
}

// List returns every template that [Store.Resolve] would find, by name.
func (s *Store) List() ([]Template, error) {
	refs, err := os.ReadDir(filepath.Join(s.dir, refsDir))
	if err != nil {
		return nil, fmt.Errorf("list templates: %w", err)
	}
	var all []Template
	for _, ref := range refs {
		name := ref.Name()
		switch name {
		case s.baseRef:
			name = Base
		case Base:
			continue // Tied to no recipe, so not what the name stands for.
		}
		found, err := s.Resolve(name)
		if errors.Is(err, ErrNotFound) {
			continue
		} else if err != nil {
			return nil, err
		}
		all = append(all, found)
	}
	slices.SortFunc(all, func(a, b Template) int { return strings.Compare(a.Name, b.Name) })
	return all, nil
}
