package layer

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"strings"
	"syscall"
	"testing"
)

var roomy = Size{1 << 30, 1 << 20}

// archiveOf takes `folder/`, `file`, `link->target` and `hard=>target`.
func archiveOf(t *testing.T, entries ...string) io.Reader {
	t.Helper()
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for _, entry := range entries {
		header := &tar.Header{Name: entry, Mode: 0o6755}
		if name, target, ok := strings.Cut(entry, "->"); ok {
			header.Typeflag, header.Name, header.Linkname = tar.TypeSymlink, name, target
		} else if name, target, ok := strings.Cut(entry, "=>"); ok {
			header.Typeflag, header.Name, header.Linkname = tar.TypeLink, name, target
		} else if path.Base(entry) == "device" {
			header.Typeflag = tar.TypeChar
		}
		check(t, archive.WriteHeader(header))
	}
	check(t, archive.Close())
	return &packed
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func listing(t *testing.T, root string, describe func(string, fs.FileInfo) string) string {
	t.Helper()
	var lines []string
	check(t, Walk(root, ".", func(name string, info fs.FileInfo) error {
		lines = append(lines, describe(name, info))
		return nil
	}))
	return strings.Join(lines, " ")
}

func TestLayersApplyInOrder(t *testing.T) {
	for want, layers := range map[string][][]string{
		"a a/kept":             {{"./a/kept", "/a/gone/below", "a/device"}, {"a/.wh.gone"}},
		"a a/sub a/sub/new":    {{"a/old", "a/sub/old"}, {"a/sub/new", "a/.wh..wh..opq"}},
		"again":                {{"again/old"}, {"again", ".wh.again"}},
		"bin usr usr/tool":     {{"usr/", "bin->/usr"}, {"bin/tool"}},
		"inside up":            {{"up->../../.."}, {"up/inside"}},
		"link link/own target": {{"target/", "link->target"}, {"link/", "link/own"}},
		"twin":                 {{"first"}, {"twin=>first"}, {".wh.first"}},
	} {
		tree := Tree{Root: t.TempDir()}
		for _, entries := range layers {
			check(t, tree.Apply(NewReader(archiveOf(t, entries...), roomy)))
		}
		if got := listing(t, tree.Root, func(name string, info fs.FileInfo) string {
			if info.Mode()&(fs.ModeSetuid|fs.ModeSetgid) != 0 {
				t.Errorf("%s has the mode %s", name, info.Mode())
			}
			return name
		}); got != want {
			t.Errorf("%q: got %q, want %q", layers, got, want)
		}
	}
}

func TestBadEntriesAreRefused(t *testing.T) {
	for want, entries := range map[string][]string{
		"escapes the root":    {"a/../../b"},
		"hard link":           {"a=>../b"},
		"lies below":          {"a->/", "a/b/c"},
		"escapes its folder":  {"a/.wh..."},
		"too long":            {strings.Repeat("a", 256)},
		"more than 8 entries": {"1/2/3/4/5/6/7/8/9"},
	} {
		_, err := Rewrite(io.Discard, archiveOf(t, entries...), Size{1 << 20, 8})
		refused(t, err, want)
	}
}

func TestNoLayersChangeWhatIsOutsideTheRoot(t *testing.T) {
	random, above := rand.New(rand.NewPCG(1, 2)), t.TempDir()
	outside := above + "/outside"
	check(t, errors.Join(os.MkdirAll(outside+"/a", 0o700), os.WriteFile(outside+"/b", nil, 0o600)))
	state := func(name string, info fs.FileInfo) string {
		return fmt.Sprint(name, info.Mode(), info.ModTime(), links(info))
	}
	before, applied := listing(t, above+"/outside", state), 0
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for round := range 400 {
		tree := Tree{Root: fmt.Sprint(above, "/", round)}
		check(t, os.Mkdir(tree.Root, 0o755))
		for range 6 {
			var entries []string
			for range 1 + random.IntN(3) {
				entries = append(entries, pick("", "", "a/", "b/", "a/a/")+pick("a", "b", "a/", "b/", ".wh.a", ".wh.b", opaque,
					"a->"+outside, "b->../outside", "a->../../outside", "b->a", "a->"+outside+"/b", "b=>a", "b=>a/b", "a=>b/b"))
			}
			err := tree.Apply(NewReader(archiveOf(t, entries...), roomy))
			if _, refused := errors.AsType[*Error](err); err == nil {
				applied++
			} else if !refused {
				t.Fatalf("%q: %v is not a refusal", entries, err)
			}
			if after := listing(t, outside, state); after != before {
				t.Fatalf("round %d, %q: the outside went from %s to %s", round, entries, before, after)
			}
		}
	}
	if applied < 400 {
		t.Errorf("only %d layers were applied, which proves little", applied)
	}
}

func links(info fs.FileInfo) any { return info.Sys().(*syscall.Stat_t).Nlink }

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if bad, ok := errors.AsType[*Error](err); !ok || !strings.Contains(bad.Reason, want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestANegativeSizeEarnsNoRoom(t *testing.T) {
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	check(t, errors.Join(archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: "./", Size: -1 << 40, Format: tar.FormatGNU}), archive.Close()))
	size, err := Rewrite(io.Discard, &packed, roomy)
	if want := (Size{entryBytes, 1}); size != want || err != nil {
		t.Errorf("got %v, %v; want %v", size, err, want)
	}
}

func TestLinksEarnNoFolders(t *testing.T) {
	tree, deep := Tree{Root: t.TempDir()}, strings.Repeat("/x", 100)
	check(t, tree.Apply(NewReader(archiveOf(t, "a->1"+deep, "b->2"+deep), roomy)))
	refused(t, tree.Apply(NewReader(archiveOf(t, "a/file", "b/file"), roomy)), "links to folders that do not exist")
}

func TestPathsAreBoundedInAll(t *testing.T) {
	reader := NewReader(archiveOf(t, "four", "more"), roomy)
	reader.pathBytes = maxAllPathBytes - 4
	_, err := reader.Next()
	check(t, err)
	_, err = reader.Next()
	refused(t, err, "its paths take more than 128 MiB")
}
