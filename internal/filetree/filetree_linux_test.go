package filetree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
)

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func newFolder(t *testing.T) *os.File {
	folder, err := os.Open(t.TempDir())
	check(t, err)
	t.Cleanup(func() { _ = folder.Close() })
	return folder
}

func TestOwnersMoveAndHolesAndLinksStay(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Fatal("giving files away needs root: run `make test`, which uses sudo")
	}
	from, to := newFolder(t), newFolder(t)
	in := func(name string) string { return from.Name() + "/" + name }
	check(t, os.Mkdir(in("folder"), 0o750), os.WriteFile(in("folder/file"), []byte("text"), 0o640), os.Chown(in("folder/file"), 1005, 1006),
		os.Link(in("folder/file"), in("hard")), os.Symlink("/etc", in("out")), syscall.Mkfifo(in("pipe"), 0o600),
		os.WriteFile(in("sparse"), []byte("x"), 0o600), os.Truncate(in("sparse"), 1<<40), os.Chmod(in("sparse"), os.ModeSetuid|0o700))
	var stream bytes.Buffer
	check(t, Pack(t.Context(), &stream, from, Owners{1000, 100}))
	if stream.Len() > 2*chunkSize {
		t.Errorf("the stream has %d bytes", stream.Len())
	}
	for cut := 0; cut < stream.Len(); cut += 1 + cut/8 {
		if err := Unpack(bytes.NewReader(stream.Bytes()[:cut]), newFolder(t), Owners{2000, 100}); !errors.Is(err, ErrMalformed) {
			t.Fatalf("cut at %d: %v", cut, err)
		}
	}
	check(t, Unpack(&stream, to, Owners{2000, 100}))
	for name, want := range map[string]string{
		"hard": "-rw-r----- 2005:2006 2 4", "folder/file": "-rw-r----- 2005:2006 2 4", "out": "Lrwxrwxrwx 0:0 1 4", "sparse": "-rwx------ 0:0 1 1099511627776",
	} {
		info, err := os.Lstat(to.Name() + "/" + name)
		check(t, err)
		stat := info.Sys().(*syscall.Stat_t)
		if got := fmt.Sprintf("%v %d:%d %d %d", info.Mode(), stat.Uid, stat.Gid, stat.Nlink, stat.Size); got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
	if entries, _ := os.ReadDir(to.Name()); len(entries) != 4 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestNoStreamLeadsOutside(t *testing.T) {
	outside := t.TempDir()
	link, end := entry{Kind: kindLink, Name: []byte("a"), Target: []byte(outside)}, entry{Kind: kindEnd}
	file := func(name string) entry { return entry{Kind: kindFile, Name: []byte(name)} }
	for name, entries := range map[string][]entry{
		"a parent":             {{Kind: kindFolder, Name: []byte("..")}, file("x"), end},
		"a whole path":         {file(outside + "/x")},
		"through a link":       {link, file("a/x")},
		"a folder over a link": {link, {Kind: kindFolder, Name: []byte("a")}, file("x"), end},
		"a file over a link":   {{Kind: kindLink, Name: []byte("a"), Target: []byte(outside + "/x")}, file("a")},
		"a link to no file":    {{Kind: kindHardLink, Name: []byte("a"), Shared: 1}},
		"data past the end":    {file("a"), {Kind: kindData, Offset: 1 << 40, Size: 1}},
		"a capability":         {{Kind: kindFile, Name: []byte("a"), Attributes: []attribute{{Name: []byte("security.capability")}}}},
	} {
		var stream bytes.Buffer
		for _, e := range append(entries, end) {
			check(t, e.write(&stream))
		}
		err := Unpack(&stream, newFolder(t), Owners{os.Getuid(), 1})
		if left, _ := os.ReadDir(outside); err == nil || len(left) > 0 {
			t.Errorf("%s: got %v, and %v outside", name, err, left)
		}
	}
}

func TestAStreamIsBoundedByItsFileSystem(t *testing.T) {
	path := t.TempDir()
	check(t, syscall.Mount("tmpfs", path, "tmpfs", 0, "size=1m,nr_inodes=0"))
	defer func() { check(t, syscall.Unmount(path, syscall.MNT_DETACH)) }()
	check(t, os.Symlink(strings.Repeat("x", 4000), path+"/link"))
	for i := range 14_000 {
		check(t, os.Link(path+"/link", fmt.Sprint(path, "/", i)))
	}
	folder, err := os.Open(path)
	check(t, err)
	defer folder.Close()
	if err := Pack(t.Context(), io.Discard, folder, Owners{Count: 1}); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v, want %v", err, ErrTooLarge)
	}
}

// collecting gives the garbage collector a turn before each read.
type collecting struct{ io.Reader }

func (c collecting) Read(p []byte) (int, error) {
	runtime.GC()
	time.Sleep(time.Millisecond)
	return c.Reader.Read(p)
}

func TestUnpackKeepsItsFolderOpen(t *testing.T) {
	from, stream := newFolder(t), new(bytes.Buffer)
	check(t, os.WriteFile(from.Name()+"/file", nil, 0o600), Pack(t.Context(), stream, from, Owners{}))
	unheld, err := os.Open(t.TempDir())
	check(t, err)
	check(t, Unpack(collecting{stream}, unheld, Owners{}))
}
