package template

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/glovebox-dev/glovebox/internal/layer"
	"github.com/glovebox-dev/glovebox/internal/manifest"
)

// fetchTimeout bounds the download and unpacking of one template.
const fetchTimeout = 15 * time.Minute

// Source is where stored templates come from. Nothing that it returns is trusted before its digest is checked.
type Source interface {
	// Manifest fails with [ErrNotFound] if there is no such template.
	Manifest(ctx context.Context, digest string) ([]byte, error)
	// Layer returns a plain tar archive.
	Layer(ctx context.Context, templateDigest, layerDigest string) (io.ReadCloser, error)
}

// Error means that a template cannot be used, for a reason that its tenant may be told.
type Error struct{ Template, Reason string }

func (e *Error) Error() string { return "template " + e.Template + ": " + e.Reason }

// fetch makes a stored template present, once however many ask.
func (s *Store) fetch(digest string) error {
	if s.Source == nil {
		return &Error{digest, "the host lacks it, and cannot fetch it without --api"}
	}
	_, err, _ := s.fetches.Do(digest, func() (any, error) {
		ctx, cancel := context.WithTimeout(s.life, fetchTimeout)
		defer cancel()
		err := s.stage(ctx, digest)
		if fault, ok := errors.AsType[*layer.Error](err); ok {
			err = &Error{digest, fault.Reason}
		}
		s.nudgeEviction()
		return nil, err
	})
	return err
}

func (s *Store) stage(ctx context.Context, digest string) error {
	encoded, err := s.Source.Manifest(ctx, digest)
	if err != nil {
		return err
	}
	m, err := manifest.Decode(encoded, digest)
	if err != nil {
		return &Error{digest, err.Error()}
	}
	if m.Architecture != runtime.GOARCH {
		return &Error{digest, fmt.Sprintf("it is for %s, and this host is %s", m.Architecture, runtime.GOARCH)}
	}
	// The lock keeps out another process that fetches the same, and tells eviction that the draft is alive.
	draft := filepath.Join(s.dir, draftsDir, filepath.Base(s.folder(digest)))
	lock, err := lockDraft(ctx, draft)
	if err != nil {
		return err
	}
	defer lock.Close()
	defer os.RemoveAll(draft)
	if _, err := os.Stat(s.folder(digest)); err == nil {
		return nil
	}
	release, err := s.makeRoom(ctx, digest, m.Size().Bytes)
	if err != nil {
		return err
	}
	defer release()
	staged := filepath.Join(draft, "template")
	if err := errors.Join(os.RemoveAll(staged), s.unpack(ctx, staged, digest, m)); err != nil {
		return err
	}
	// Without this, a power cut could leave a digest that names empty files.
	if err := flush(staged); err != nil {
		return err
	}
	// Only who knows its digest can then find a tenant's files.
	if err := os.Chmod(filepath.Join(s.dir, templatesDir), 0o711); err != nil {
		return err
	}
	return os.Rename(staged, s.folder(digest))
}

func (s *Store) unpack(ctx context.Context, folder, digest string, m manifest.Manifest) (err error) {
	tree := layer.Tree{Root: filepath.Join(folder, rootDir), Stop: ctx.Err}
	layers, home := m.Layers, ""
	if s.linkOrigin(tree.Root, m) {
		layers = layers[1:]
	} else if err := errors.Join(os.RemoveAll(tree.Root), makeTraversable(tree.Root)); err != nil {
		return err
	}
	for _, l := range layers {
		if l.Adopt != "" {
			err = adopt(tree, l.Adopt)
		} else {
			err = s.applyLayer(ctx, tree, digest, l)
		}
		if err != nil {
			return err
		}
	}
	if m.User != "" && !m.AsRoot() {
		home = homeOf(tree, m.User)
	}
	found := settings{Host: s.Host, Bytes: m.Size().Bytes, WorkDir: m.WorkDir, Start: m.Start, AsRoot: m.AsRoot(), Unfinished: m.Unfinished}
	if found.Seeded, err = furnish(tree, m, filepath.Join(folder, seedFile)); err != nil {
		return err
	}
	env := m.Env
	if home != "" {
		env = slices.Concat([]string{"HOME=" + home}, env)
	}
	encoded, err := json.Marshal(found)
	return errors.Join(err, os.WriteFile(filepath.Join(folder, settingsFile), encoded, 0o600), writeEnv(filepath.Join(folder, envFile), env))
}

func (s *Store) applyLayer(ctx context.Context, tree layer.Tree, digest string, l manifest.Layer) error {
	archive, err := s.Source.Layer(ctx, digest, l.Digest)
	if err != nil {
		return err
	}
	defer archive.Close()
	sum := sha256.New()
	hashed := io.TeeReader(archive, sum)
	if err := tree.Apply(layer.NewReader(hashed, l.Size())); err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, io.LimitReader(hashed, 1<<20)); err != nil {
		return err
	}
	if got := manifest.Digest(sum.Sum(nil)); got != l.Digest {
		return &Error{digest, fmt.Sprintf("its layer %s is damaged; import or build it again", l.Digest)}
	}
	return nil
}

// linkOrigin spares a template the copy of a built-in one that this host has, and reports whether it did.
func (s *Store) linkOrigin(root string, m manifest.Manifest) bool {
	// An adoption changes files in place.
	if !manifest.IsDigest(m.Origin) || len(m.Layers) == 0 || slices.ContainsFunc(m.Layers, func(l manifest.Layer) bool { return l.Adopt != "" }) {
		return false
	}
	origin := filepath.Join(s.folder(m.Origin), rootDir)
	if _, err := os.Stat(filepath.Join(s.folder(m.Origin), settingsFile)); err == nil || makeTraversable(root) != nil {
		return false
	}
	return layer.Walk(origin, ".", func(name string, info fs.FileInfo) error {
		target := filepath.Join(root, name)
		if !info.IsDir() {
			return os.Link(filepath.Join(origin, name), target)
		}
		uid, gid := ownerOf(info)
		return errors.Join(os.Mkdir(target, 0o700), os.Chown(target, uid, gid), os.Chmod(target, info.Mode()))
	}) == nil
}
