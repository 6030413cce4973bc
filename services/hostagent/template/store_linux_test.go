package template

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func open(t *testing.T, dir string) *Store {
	t.Helper()
	store, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	return store
}

func holding(text string) func(string) error {
	return func(root string) error { return os.WriteFile(filepath.Join(root, "file"), []byte(text), 0o644) }
}

func add(t *testing.T, store *Store, name string, fill func(string) error, env ...string) Template {
	t.Helper()
	added, err := store.Add(t.Context(), name, env, fill)
	if err != nil {
		t.Error(err)
	}
	return added
}

func TestResolveSeesAnotherStoresChange(t *testing.T) {
	dir := t.TempDir()
	reader, writer := open(t, dir), open(t, dir)
	var roots []string
	for _, text := range []string{"one", "two", "one"} {
		want := add(t, writer, "app", holding(text), "A="+text)
		got, err := reader.Resolve("app")
		if err != nil || got.Digest != want.Digest || !slices.Equal(got.Env, []string{"A=" + text}) {
			t.Fatalf("got %v, %v; want %v", got, err, want)
		}
		got.Env[0] = "a caller's change stays with the caller"
		roots = append(roots, got.Root)
	}
	if text, err := os.ReadFile(filepath.Join(roots[1], "file")); string(text) != "two" || roots[0] != roots[2] {
		t.Errorf("roots %v; the replaced one holds %q, %v", roots, text, err)
	}
}

func TestUnknownNames(t *testing.T) {
	store := open(t, t.TempDir())
	add(t, store, "app", holding(""))
	for _, name := range []string{"", "base", "other", "../refs/app", "app/", "app\x00", strings.Repeat("a", 300)} {
		if _, err := store.Resolve(name); !errors.Is(err, ErrNotFound) {
			t.Errorf("Resolve(%q): %v", name, err)
		}
	}
	if _, err := store.Add(t.Context(), "../escape", nil, holding("")); err == nil {
		t.Error("a path was accepted as a name")
	}
}

func TestBaseIsTiedToItsRecipe(t *testing.T) {
	dir := t.TempDir()
	current, next := open(t, dir), open(t, dir)
	changed := baseRecipe
	changed.packages = append(slices.Clone(changed.packages), "make")
	next.refs[Base] = Base + "@" + changed.hash()

	old := add(t, current, Base, holding("old"))
	if _, err := next.Resolve(Base); !errors.Is(err, ErrNotFound) {
		t.Fatalf("a changed recipe found the old base: %v", err)
	}
	later := add(t, next, Base, holding("new"))
	add(t, next, "app", holding("app"))
	all, err := current.List()
	if err != nil || len(all) != 3 || all[0].Name != "app" || all[1].Name != Base || all[1].Digest != old.Digest || all[2].Name != "" || all[2].Digest != later.Digest {
		t.Errorf("listed %v, %v", all, err)
	}
	if found, err := next.Resolve(old.Digest); err != nil || found.Root != old.Root || found.Stored {
		t.Errorf("a snapshot of the old base would get %v, %v", found, err)
	}
}

func TestTheCacheRecoversFromARemovedTemplate(t *testing.T) {
	store := open(t, t.TempDir())
	if err := os.RemoveAll(filepath.Dir(add(t, store, "app", holding("")).Root)); err != nil {
		t.Fatal(err)
	}
	if _, err := open(t, store.dir).Resolve("app"); !errors.Is(err, ErrNotFound) {
		t.Errorf("got %v", err)
	}
}

func TestDigestCoversAllButTimes(t *testing.T) {
	digest := func(change func(file string) error, env ...string) string {
		root := t.TempDir()
		if err := errors.Join(holding("text")(root), change(filepath.Join(root, "file"))); err != nil {
			t.Fatal(err)
		}
		hex, err := seal(t.Context(), root, env)
		if err != nil {
			t.Fatal(err)
		}
		return hex
	}
	touch := func(file string) error { return os.Chtimes(file, time.Unix(1, 0), time.Unix(1, 0)) }
	plain := digest(func(string) error { return nil })
	if digest(touch) != plain {
		t.Error("a time changed the digest")
	}
	seen := map[string]string{plain: "nothing"}
	for what, hex := range map[string]string{
		"env":         digest(touch, "A=b"),
		"bytes":       digest(func(f string) error { return os.WriteFile(f, []byte("test"), 0) }),
		"name":        digest(func(f string) error { return os.Rename(f, f+"2") }),
		"mode":        digest(func(f string) error { return os.Chmod(f, 0o755) }),
		"owner":       digest(func(f string) error { return os.Chown(f, 1000, 0) }),
		"link":        digest(func(f string) error { return os.Symlink("a", f+"2") }),
		"link target": digest(func(f string) error { return os.Symlink("b", f+"2") }),
	} {
		if other, ok := seen[hex]; ok {
			t.Errorf("changing %s and %s give one digest", what, other)
		}
		seen[hex] = what
	}
}

func TestSealingRemovesPrivilege(t *testing.T) {
	root := add(t, open(t, t.TempDir()), "app", func(root string) error {
		return errors.Join(holding("")(root), os.Chmod(root+"/file", fs.ModeSetuid|fs.ModeSetgid|0o755),
			unix.Mknod(root+"/null", unix.S_IFCHR|0o666, int(unix.Mkdev(1, 3))), unix.Mkfifo(root+"/pipe", 0o666))
	}).Root
	entries, _ := os.ReadDir(root)
	if info, err := os.Stat(root + "/file"); err != nil || info.Mode() != 0o755 || len(entries) != 1 {
		t.Errorf("left %v, %v, %v", entries, info, err)
	}
}

func TestAStrictUmaskLeavesTheCacheTraversable(t *testing.T) {
	top := t.TempDir()
	defer unix.Umask(unix.Umask(0o077))
	for dir := add(t, open(t, top+"/var/cache"), "app", holding("")).Root; dir != top; dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err != nil || info.Mode()&0o011 != 0o011 {
			t.Errorf("%s: %v, %v", dir, info, err)
		}
	}
}

func TestWritersTakeTurns(t *testing.T) {
	dir := t.TempDir()
	if err := os.MkdirAll(filepath.Join(dir, stagingDir, "template", rootDir, "left-by-a-crash"), 0o755); err != nil {
		t.Fatal(err)
	}
	var writers sync.WaitGroup
	for i := range 3 {
		store := open(t, dir)
		writers.Go(func() {
			root := add(t, store, fmt.Sprint("app", i), holding(fmt.Sprint(i))).Root
			entries, _ := os.ReadDir(root)
			if text, _ := os.ReadFile(root + "/file"); string(text) != fmt.Sprint(i) || len(entries) != 1 {
				t.Errorf("writer %d published %q in %v", i, text, entries)
			}
		})
	}
	writers.Wait()
}

func TestEnsureBaseWaitsForTheLockUntilCancelled(t *testing.T) {
	store := open(t, t.TempDir())
	lock, err := store.lock(t.Context(), t.Output())
	if err != nil {
		t.Fatal(err)
	}
	defer lock.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	var progress strings.Builder
	if err := store.EnsureBase(ctx, &progress); !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(progress.String(), "Waiting for another process") {
		t.Errorf("got %v after %q", err, progress.String())
	}
}
