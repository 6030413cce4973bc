// Package template keeps a host's root file systems.
//
// A template is an immutable folder named by its digest. A built-in one is built
// here, and has a ref that gives it a name. A stored one is fetched by digest, and evicted.
//
//	CACHE/templates/HEX/rootfs         the root file system
//	CACHE/templates/HEX/env.json       the environment of its commands
//	CACHE/templates/HEX/settings.json  the rest of a stored one's settings
//	CACHE/templates/HEX/seed.tar       what a stored one has in the scratch folders
//	CACHE/templates/HEX/holders        links into the folders of the machines that use it
//	CACHE/refs/NAME@RECIPE             a link to ../templates/HEX, one for each recipe
//	CACHE/staging                      the build in progress
//	CACHE/drafts                       fetches in progress, and what is being evicted
//
// Several processes may share a cache. Writers take turns under file locks
// and publish by renaming, so readers never see half a template.
package template

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/glovebox-dev/glovebox/internal/manifest"
)

const (
	// DefaultCache is the cache that all instances on a machine share.
	DefaultCache = "/var/cache/glovebox"
	// Base names the template that [Store.EnsureBase] builds.
	Base = manifest.Base

	templatesDir = "templates"
	refsDir      = "refs"
	draftsDir    = "drafts"
	rootDir      = "rootfs"
	holdersDir   = "holders"
	envFile      = "env.json"
	settingsFile = "settings.json"
	seedFile     = "seed.tar"
	refPrefix    = "../" + templatesDir + "/"
)

// ErrNotFound means that no template has the name.
var ErrNotFound = errors.New("template not found")

// Template is what a name stood for when it was resolved.
type Template struct {
	Name string
	// Digest is "sha256:" and 64 hexadecimal digits.
	Digest string
	// Root is the absolute path of the root file system, which must not be written to.
	Root string
	// Env holds NAME=value defaults for commands.
	Env []string
	// Stored is set for a tenant's template. Only such a one has settings.
	Stored bool `json:",omitempty"`
	settings
}

// settings are what a host keeps of a manifest.
type settings struct {
	// WorkDir is the default working folder, if it is not /workspace.
	WorkDir string `json:",omitempty"`
	// Start runs as root with AsRoot, and else as `user`.
	Start  manifest.Start `json:",omitzero"`
	AsRoot bool           `json:",omitempty"`
	// Seeded is set if [Template.OpenSeed] holds anything.
	Seeded bool `json:",omitempty"`
	// Unfinished is set for the state of a build.
	Unfinished bool `json:",omitempty"`
	// Host is the one that fetched it.
	Host string `json:",omitempty"`
	// Bytes is about what the root file system takes.
	Bytes int64 `json:",omitempty"`
}

func readSettings(folder string) (found settings, err error) {
	encoded, err := os.ReadFile(filepath.Join(folder, settingsFile))
	if err == nil {
		err = json.Unmarshal(encoded, &found)
	}
	return found, err
}

func (t Template) file(name string) string { return filepath.Join(filepath.Dir(t.Root), name) }

// OpenSeed returns a tar archive of what a new sandbox has in its scratch folders.
func (t Template) OpenSeed() (*os.File, error) { return os.Open(t.file(seedFile)) }

// Store is a cache of templates. It is safe for concurrent use.
type Store struct {
	// Source is where stored templates are fetched from. Set it before the first use.
	Source Source
	// Host tells what this store has fetched from what others in the same cache have.
	Host string
	// Deleted, if set, returns those of some digests that no template has any more.
	// Forgotten, if set, is called with each that was deleted or evicted.
	Deleted   func(ctx context.Context, digests []string) ([]string, error)
	Forgotten func(digest string)

	dir string
	// refs are those of the built-in templates. They include the recipe's hash, so that
	// two versions of Glovebox on one machine neither use nor replace each other's.
	refs map[string]string
	// loaded maps a digest to its Template, which never changes.
	loaded sync.Map

	// life is the context of fetches and builds, which no one caller owns.
	life    context.Context
	end     context.CancelFunc
	fetches singleflight.Group
	fetched chan struct{}
	room    room
	builds  builds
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
	s := &Store{dir: dir, refs: map[string]string{}, fetched: make(chan struct{}, 1), builds: builds{last: map[string]*progress{}}}
	s.room.turns, s.room.free = make(chan struct{}, maxFetches), freeBytes
	s.life, s.end = context.WithCancel(context.Background())
	for name, r := range recipes {
		s.refs[name] = name + "@" + r.hash()
	}
	return s, nil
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
	if ref, builtIn := s.refs[name]; builtIn {
		name = ref
	}
	return filepath.Join(s.dir, refsDir, name)
}

func (s *Store) folder(digest string) string {
	return filepath.Join(s.dir, templatesDir, strings.TrimPrefix(digest, "sha256:"))
}

// Resolve returns the template that a name or a digest stands for now. It fetches a
// digest that the cache lacks, and so may take long; otherwise it is [Store.Peek].
func (s *Store) Resolve(name string) (Template, error) {
	found, err := s.Peek(name)
	switch _, builtIn := s.refs[name]; {
	case !errors.Is(err, ErrNotFound):
	case builtIn && name != Base:
		err = s.notBuilt(name)
	case manifest.IsDigest(name):
		if err = s.fetch(name); err == nil {
			return s.Peek(name)
		}
	}
	return found, err
}

// Peek is [Store.Resolve] for what the cache holds. After the first call for a template it costs one system call.
func (s *Store) Peek(name string) (Template, error) {
	digest, err := s.digestOf(name)
	if errors.Is(err, fs.ErrNotExist) {
		s.loaded.Delete(name)
		return Template{}, fmt.Errorf("%w: %q", ErrNotFound, name)
	} else if err != nil {
		return Template{}, fmt.Errorf("resolve template %s: %w", name, err)
	}
	cached, ok := s.loaded.Load(digest)
	if !ok {
		if cached, err = s.load(digest); err != nil {
			return Template{}, fmt.Errorf("resolve template %s: %w", name, err)
		}
		s.loaded.Store(digest, cached)
	}
	found := cached.(Template)
	found.Name, found.Env = name, slices.Clone(found.Env)
	return found, nil
}

func (s *Store) digestOf(name string) (string, error) {
	if manifest.IsDigest(name) {
		return name, touch(s.folder(name))
	} else if !manifest.IsName(name) {
		return "", fs.ErrNotExist
	}
	target, err := os.Readlink(s.refPath(name))
	if err != nil {
		return "", err
	}
	hex, ok := strings.CutPrefix(target, refPrefix)
	if !ok || !manifest.IsDigest("sha256:"+hex) {
		return "", fmt.Errorf("its ref points to %q, outside the cache", target)
	}
	return "sha256:" + hex, nil
}

func (s *Store) load(digest string) (Template, error) {
	folder := s.folder(digest)
	found := Template{Digest: digest, Root: filepath.Join(folder, rootDir)}
	encoded, err := os.ReadFile(filepath.Join(folder, envFile))
	if errors.Is(err, fs.ErrNotExist) {
		return Template{}, fmt.Errorf("%w: %s was removed", ErrNotFound, folder)
	} else if err != nil {
		return Template{}, err
	}
	if err := json.Unmarshal(encoded, &found.Env); err != nil {
		return Template{}, fmt.Errorf("read %s: %w", filepath.Join(folder, envFile), err)
	}
	if found.settings, err = readSettings(folder); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Template{}, fmt.Errorf("read %s: %w", filepath.Join(folder, settingsFile), err)
	}
	found.Stored = err == nil
	return found, nil
}

// List returns every template that has a name here, by name. No tenant's is among them.
// Then come, without a name, the built-in ones of other recipes, which snapshots may need.
func (s *Store) List() ([]Template, error) {
	refs, err := os.ReadDir(filepath.Join(s.dir, refsDir))
	if err != nil {
		return nil, fmt.Errorf("list templates: %w", err)
	}
	var all, others []Template
	for _, ref := range refs {
		name, _, _ := strings.Cut(ref.Name(), "@")
		if filepath.Base(s.refPath(name)) != ref.Name() {
			target, _ := os.Readlink(filepath.Join(s.dir, refsDir, ref.Name()))
			hex, inCache := strings.CutPrefix(target, refPrefix)
			if _, err := os.Stat(s.folder(hex)); inCache && err == nil {
				others = append(others, Template{Digest: "sha256:" + hex})
			}
			continue
		}
		found, err := s.Peek(name)
		if errors.Is(err, ErrNotFound) {
			continue
		} else if err != nil {
			return nil, err
		}
		all = append(all, found)
	}
	slices.SortFunc(all, func(a, b Template) int { return strings.Compare(a.Name, b.Name) })
	return append(all, others...), nil
}
