package glovebox

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
)

func TestReplaceFileIsAllOrNothing(t *testing.T) {
	folder := t.TempDir()
	path := folder + "/file"
	if err := os.WriteFile(path, []byte("old"), 0o600); err != nil {
		t.Fatal(err)
	}
	failure := errors.New("cut")
	if err := replaceFile(path, io.MultiReader(strings.NewReader("half"), iotest.ErrReader(failure)), 0o755); !errors.Is(err, failure) {
		t.Fatal(err)
	}
	entries, _ := os.ReadDir(folder)
	if content, _ := os.ReadFile(path); string(content) != "old" || len(entries) != 1 {
		t.Fatalf("a failure left %q among %v", content, entries)
	}
	if err := replaceFile(path, strings.NewReader("new"), 0o755); err != nil {
		t.Fatal(err)
	}
	info, _ := os.Stat(path)
	if content, _ := os.ReadFile(path); string(content) != "new" || info.Mode() != 0o600 {
		t.Fatalf("got %q with mode %v", content, info.Mode())
	}
}

func TestReplaceFileDoesNotFollowALink(t *testing.T) {
	folder := t.TempDir()
	if err := errors.Join(os.WriteFile(folder+"/other", []byte("old"), 0o600), os.Symlink("other", folder+"/link"),
		replaceFile(folder+"/link", strings.NewReader("new"), 0o600)); err != nil {
		t.Fatal(err)
	}
	other, _ := os.ReadFile(folder + "/other")
	if replaced, _ := os.ReadFile(folder + "/link"); string(other) != "old" || string(replaced) != "new" {
		t.Fatalf("other holds %q, link %q", other, replaced)
	}
}

func TestReplaceFileWritesIntoAPipe(t *testing.T) {
	path := t.TempDir() + "/pipe"
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	pipe, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer pipe.Close()
	if err := replaceFile(path, strings.NewReader("new"), 0o600); err != nil {
		t.Fatal(err)
	}
	info, _ := os.Lstat(path)
	if content, _ := io.ReadAll(pipe); string(content) != "new" || info.Mode().Type() != fs.ModeNamedPipe {
		t.Fatalf("read %q from a %v", content, info.Mode())
	}
}
