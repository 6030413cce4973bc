package bucket

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestAHoldKeepsWhatIsDeletedForItselfAlone(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	root, err := os.OpenRoot(dir)
	stack.Check(t, err)
	defer root.Close()
	folder, err := NewFolder(root)
	stack.Check(t, err)
	for _, name := range []string{"a/earlier", "a/first", "a/second", "b/before", "b/kept"} {
		stack.Check(t, folder.Put(ctx, name, strings.NewReader(name)))
	}
	stack.Check(t, folder.Delete(ctx, "a/earlier"))
	hold, err := NewHold(ctx, dir)
	stack.Check(t, err)
	stack.Check(t, errors.Join(folder.Delete(ctx, "b/before"), folder.Delete(ctx, "b/never"), folder.Tidy(ctx, time.Now())))
	if _, err := folder.Open(ctx, "b/before"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a deleted object opens: %v", err)
	}
	var seen []string
	stack.Check(t, hold.Walk(func(name string, file *os.File) error {
		content, err := io.ReadAll(file)
		if seen = append(seen, name); string(content) != name {
			t.Errorf("%s holds %q", name, content)
		}
		// One of these has been visited, and the other is listed already.
		return errors.Join(err, folder.Delete(ctx, "a/first"), folder.Delete(ctx, "a/second"))
	}))
	if got := fmt.Sprint(seen); got != "[a/first b/kept a/second b/before]" {
		t.Errorf("the hold has %s", got)
	}
	isErased := func(by string) {
		if _, err := root.Stat(held); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s left what was deleted: %v", by, err)
		}
	}
	stack.Check(t, hold.Release())
	isErased("the release")

	// A backup that is killed only loses its lock.
	hold, err = NewHold(ctx, dir)
	stack.Check(t, err)
	stack.Check(t, errors.Join(folder.Delete(ctx, "b/kept"), hold.lock.Close(), hold.root.Close(), folder.Tidy(ctx, time.Now())))
	isErased("Tidy")
}
