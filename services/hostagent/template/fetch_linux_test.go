package template

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/glovebox-dev/glovebox/internal/manifest"
)

// shelf is a [Source].
type shelf struct {
	objects map[string][]byte
	reads   atomic.Int32
}

func (s *shelf) Manifest(_ context.Context, digest string) ([]byte, error) {
	if s.objects[digest] == nil {
		return nil, ErrNotFound
	}
	return s.objects[digest], nil
}

func (s *shelf) Layer(_ context.Context, _, digest string) (io.ReadCloser, error) {
	s.reads.Add(1)
	return io.NopCloser(bytes.NewReader(s.objects[digest])), nil
}

// put stores a template of one layer that counts as a MiB, and returns both digests.
func (s *shelf) put(t *testing.T, entries ...tar.Header) (digest, layerDigest string) {
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for _, entry := range entries {
		succeed(t, archive.WriteHeader(&entry))
	}
	succeed(t, archive.Close())
	sum := sha256.Sum256(packed.Bytes())
	layerDigest = manifest.Digest(sum[:])
	encoded, digest := manifest.Manifest{Architecture: runtime.GOARCH, Layers: []manifest.Layer{{Digest: layerDigest, Bytes: 1 << 20, Entries: 100}}}.Encode()
	s.objects[digest], s.objects[layerDigest] = encoded, packed.Bytes()
	return digest, layerDigest
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// twoHosts share a cache.
func twoHosts(t *testing.T) (source *shelf, stores [2]*Store) {
	source, cache := &shelf{objects: map[string][]byte{}}, t.TempDir()
	for i, host := range []string{"one", "two"} {
		store, err := Open(cache)
		succeed(t, err)
		store.Source, store.Host, stores[i] = source, host, store
	}
	return source, stores
}

func TestATemplateIsFetchedOnceAndFurnished(t *testing.T) {
	source, stores := twoHosts(t)
	outside := t.TempDir()
	var links []tar.Header
	for _, name := range []string{"etc", "home", "workspace", "proc", ".glovebox"} {
		links = append(links, tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: outside})
	}
	digest, _ := source.put(t, links...)
	var askers sync.WaitGroup
	for i := range 8 {
		askers.Go(func() {
			if _, err := stores[i%2].Resolve(digest); err != nil {
				t.Error(err)
			}
		})
	}
	if askers.Wait(); source.reads.Load() != 1 {
		t.Errorf("the layer was read %d times", source.reads.Load())
	}
	found, err := stores[0].Peek(digest)
	succeed(t, err)
	for _, name := range strings.Fields("workspace inputs outputs home/user tmp proc sys dev .glovebox/guest etc/hosts etc/resolv.conf etc/passwd etc/ssl/certs/ca-certificates.crt") {
		if path, err := filepath.EvalSymlinks(filepath.Join(found.Root, name)); err != nil || !strings.HasSuffix(path, "/rootfs/"+name) {
			t.Errorf("/%s is %q: %v", name, path, err)
		}
	}
	if written, _ := os.ReadDir(outside); len(written) > 0 {
		t.Errorf("%v were written outside the root", written)
	}
	if listed, _ := stores[0].List(); len(listed) > 0 {
		t.Errorf("a heartbeat would show %v", listed)
	}
}

func TestWhatIsNotItsDigestIsRefused(t *testing.T) {
	source, stores := twoHosts(t)
	digest, layerDigest := source.put(t, tar.Header{Name: "wanted"})
	other, otherLayer := source.put(t, tar.Header{Name: "other"})
	source.objects[layerDigest], source.objects[other] = source.objects[otherLayer], source.objects[digest]
	for _, digest := range []string{digest, other} {
		if _, err := stores[0].Resolve(digest); !errors.As(err, new(*Error)) || !strings.Contains(err.Error(), "damaged") {
			t.Errorf("got %v", err)
		}
		if _, err := stores[0].Peek(digest); !errors.Is(err, ErrNotFound) {
			t.Errorf("afterwards: got %v", err)
		}
	}
}

func TestAFetchEndsWithItsTime(t *testing.T) {
	source, stores := twoHosts(t)
	digest, _ := source.put(t, tar.Header{Name: "file"})
	stores[0].end()
	if _, err := stores[0].Resolve(digest); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestEvictionSparesWhatIsInUse(t *testing.T) {
	source, stores := twoHosts(t)
	builtIn, machine := add(t, stores[0], Base, holding("base")), t.TempDir()
	names, all := []string{"held", "oldest", "old", "recent"}, map[string]Template{}
	for i, name := range names {
		digest, _ := source.put(t, tar.Header{Name: name})
		found, err := stores[0].Resolve(digest)
		if succeed(t, err); name == "held" {
			succeed(t, found.Hold(machine))
		}
		if all[name] = found; name == "old" {
			succeed(t, os.WriteFile(found.file("root-1.erofs"), make([]byte, 1<<20), 0o600))
		}
		succeed(t, os.Chtimes(filepath.Dir(found.Root), time.Time{}, time.Now().Add(time.Duration(i-9)*time.Hour)))
	}
	_, err := stores[0].Peek(all["recent"].Digest)
	succeed(t, err)
	leaves := func(want string, err error) {
		t.Helper()
		var left []string
		for _, name := range names {
			if _, err := os.Stat(all[name].Root); err == nil {
				left = append(left, name)
			}
		}
		if got := strings.Join(left, " "); got != want || err != nil {
			t.Errorf("%q are left, with %v; want %q", got, err, want)
		}
	}
	evict := func(maxBytes int64) error { return stores[1].evict(maxBytes, time.Now().Add(-recently)) }
	leaves("held oldest old recent", evict(6<<20))
	var forgotten []string
	stores[1].Forgotten = func(digest string) { forgotten = append(forgotten, digest) }
	leaves("held old recent", evict(9<<19))
	if !slices.Equal(forgotten, []string{all["oldest"].Digest}) {
		t.Errorf("the seeds of %v were dropped", forgotten)
	}
	leaves("held recent", evict(0))
	leaves("held recent", stores[1].Wipe())
	leaves("held", stores[0].Wipe())
	succeed(t, os.RemoveAll(machine))
	leaves("", evict(0))
	_, builtInErr := os.Stat(builtIn.Root)
	_, againErr := stores[0].Resolve(all["old"].Digest)
	leaves("old", errors.Join(builtInErr, againErr))
}

func TestAFetchNeverFillsTheDisk(t *testing.T) {
	source, stores := twoHosts(t)
	store := stores[0]
	// A disk with room for one template.
	store.room.free = func(dir string) (int64, error) {
		held, err := os.ReadDir(filepath.Join(dir, templatesDir))
		return spareBytes + int64(1-len(held))<<20, err
	}
	first, _ := source.put(t, tar.Header{Name: "first"})
	second, _ := source.put(t, tar.Header{Name: "second"})
	_, err := store.Resolve(first)
	succeed(t, err)
	for range maxFetches + 1 { // A refusal gives its turn back.
		if _, err := store.Resolve(second); err == nil || !strings.Contains(err.Error(), "no room") {
			t.Fatalf("while the first is in use: %v", err)
		}
	}
	succeed(t, os.Chtimes(store.folder(first), time.Time{}, time.Now().Add(-2*recently)))
	_, err = store.Resolve(second)
	succeed(t, err)
	if _, err := store.Peek(first); !errors.Is(err, ErrNotFound) {
		t.Errorf("the unused one was not evicted: %v", err)
	}
}
