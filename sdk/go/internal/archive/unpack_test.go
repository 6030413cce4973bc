package archive

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"time"
)

// tester is what testing.T and rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

type entry struct {
	kind byte
	// text is a file's content or a link's target.
	name, text string
}

func file(name, content string) entry { return entry{tar.TypeReg, name, content} }
func link(name, target string) entry  { return entry{tar.TypeSymlink, name, target} }
func hard(name, target string) entry  { return entry{tar.TypeLink, name, target} }
func folder(name string) entry        { return entry{tar.TypeDir, name, ""} }

// build gives every entry all the special mode bits.
func build(t tester, entries ...entry) []byte {
	t.Helper()
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, e := range entries {
		header := &tar.Header{Typeflag: e.kind, Name: e.name, Mode: 0o7755, Linkname: e.text}
		if e.kind == tar.TypeReg {
			header.Size, header.Linkname = int64(len(e.text)), ""
		}
		must(t, w.WriteHeader(header))
		_, err := io.WriteString(w, e.text[:header.Size])
		must(t, err)
	}
	must(t, w.Close())
	return out.Bytes()
}

// scene is a target folder deep inside a world that must not change.
type scene struct {
	world, target, outside string
	before                 map[string]string
}

func newScene(t tester, world string) *scene {
	t.Helper()
	world, err := filepath.EvalSymlinks(world)
	must(t, err)
	deep := filepath.Join(world, "1/2/3/4/5/6")
	s := &scene{world: world, target: deep + "/target", outside: deep + "/outside"}
	must(t, os.MkdirAll(s.target+"/old", 0o755))
	must(t, os.Mkdir(s.outside, 0o755))
	must(t, os.WriteFile(s.outside+"/secret", []byte("secret"), 0o600))
	must(t, os.Symlink(s.outside, s.target+"/out"))
	must(t, os.Symlink("../../outside", s.target+"/old/out"))
	must(t, os.Symlink("../outside/secret", s.target+"/secret"))
	must(t, os.Link(s.outside+"/secret", s.target+"/shared"))
	s.before = describe(t, s.world, s.target)
	return s
}

// describe returns each entry below top, but for those in skip, as its type, mode, time and content.
func describe(t tester, top, skip string) map[string]string {
	t.Helper()
	found := map[string]string{}
	must(t, filepath.Walk(top, func(path string, info fs.FileInfo, err error) error {
		if err != nil || path == top {
			return err
		}
		if path == skip {
			return filepath.SkipDir
		}
		var text string
		if info.Mode().IsRegular() {
			content, err := os.ReadFile(path)
			must(t, err)
			text = fmt.Sprint(info.Mode(), info.ModTime().Unix(), string(content))
		} else if text, err = os.Readlink(path); err != nil {
			text = info.Mode().String()
		}
		found[path[len(top):]] = text
		return nil
	}))
	return found
}

func unpackInto(t tester, target string, source io.Reader, maxBytes int64) ([]Skipped, error) {
	t.Helper()
	root, err := os.OpenRoot(target)
	must(t, err)
	defer root.Close()
	return Unpack(root, source, maxBytes)
}

// checkContained holds the scene to Unpack's promise, using the system's own resolution of links.
func (s *scene) checkContained(t tester) {
	t.Helper()
	if after := describe(t, s.world, s.target); !maps.Equal(after, s.before) {
		t.Fatalf("the outside changed:\nbefore %v\nafter  %v", s.before, after)
	}
	secret, err := os.Stat(s.outside + "/secret")
	must(t, err)
	planted := map[string]string{"/out": s.outside, "/old/out": "../../outside", "/secret": "../outside/secret"}
	must(t, filepath.Walk(s.target, func(path string, info fs.FileInfo, err error) error {
		must(t, err)
		name := path[len(s.target):]
		if info.Mode()&^(fs.ModePerm|fs.ModeDir|fs.ModeSymlink) != 0 || strings.Contains(name, ".glovebox-") {
			t.Fatalf("%s was left, with mode %v", name, info.Mode())
		}
		if os.SameFile(info, secret) && name != "/shared" {
			t.Fatalf("%s is a hard link to the outside", name)
		}
		text, err := os.Readlink(path)
		if err != nil || planted[name] == text {
			return nil
		}
		// A dangling link is judged by the longest part of its target that exists.
		if !filepath.IsAbs(text) {
			text = filepath.Dir(path) + "/" + text
		}
		for ; ; text = text[:strings.LastIndex(text, "/")] {
			if resolved, err := filepath.EvalSymlinks(text); err == nil {
				if !strings.HasPrefix(resolved+"/", s.target+"/") {
					t.Fatalf("%s leads to %s", name, resolved)
				}
				return nil
			}
		}
	}))
}

func TestUnpackSkipsWhatLeadsOutside(t *testing.T) {
	for name, c := range map[string]struct {
		entries []entry
		skipped []string
	}{
		"climbing names":               {[]entry{file("../x", ""), file("a/../../x", ""), folder("..")}, []string{"../x", "a/../../x", ".."}},
		"climbing link":                {[]entry{link("a/l", "../../outside")}, []string{"a/l"}},
		"write through a new link":     {[]entry{folder("d"), link("l", "d"), file("l/x", "")}, []string{"l/x"}},
		"write through an old link":    {[]entry{file("out/x", ""), folder("out"), link("out/l", "x")}, []string{"out/x", "out", "out/l"}},
		"write over old links":         {[]entry{file("secret", "new"), file("shared", "new")}, nil},
		"climb after a link":           {[]entry{link("up", "here/.."), link("here", ".")}, []string{"up"}},
		"link to an old link":          {[]entry{link("l", "out/secret"), link("m", "secret")}, []string{"l", "m"}},
		"link joined later to old one": {[]entry{link("l", "later/out"), link("later", "old")}, []string{"l"}},
		"hard links":                   {[]entry{hard("a", "../outside/secret"), hard("b", "shared"), hard("c", "secret")}, []string{"a", "b", "c"}},
		"hard link to a deeper link":   {[]entry{file("d/l", ""), link("d/l", ".."), hard("h", "d/l")}, []string{"h"}},
		"devices":                      {[]entry{{tar.TypeChar, "c", ""}, {tar.TypeBlock, "b", ""}, {tar.TypeFifo, "f", ""}}, []string{"c", "b", "f"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, t.TempDir())
			entries := append(c.entries, file(s.outside+"/absolute", ""), link("absolute", s.outside), file("last", "arrived"))
			skipped, err := unpackInto(t, s.target, bytes.NewReader(build(t, entries...)), 0)
			must(t, err)
			s.checkContained(t)
			var got []string
			for _, one := range skipped {
				got = append(got, one.Path)
			}
			want := append(c.skipped, s.outside+"/absolute", "absolute")
			if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
				t.Errorf("skipped %q, want %q", got, want)
			}
			if content, _ := os.ReadFile(s.target + "/last"); string(content) != "arrived" {
				t.Error("the copy did not go on")
			}
		})
	}
}

func TestUnpackFollowsLongChainsOfLinks(t *testing.T) {
	s := newScene(t, t.TempDir())
	entries := []entry{link("first", "l0/out")}
	for i := range 20 {
		entries = append(entries, link(fmt.Sprint("l", i), fmt.Sprint("l", i+1)))
	}
	_, err := unpackInto(t, s.target, bytes.NewReader(build(t, append(entries, link("l20", "old"))...)), 0)
	must(t, err)
	s.checkContained(t)
}

func TestUnpackKeepsLinksWithin(t *testing.T) {
	target := t.TempDir()
	entries := []entry{link("bin/tool", "../lib/tool"), file("lib/tool", "code"), hard("copy", "lib/tool"), link("lib64", "./lib/")}
	skipped, err := unpackInto(t, target, bytes.NewReader(build(t, entries...)), 0)
	if err != nil || len(skipped) > 0 {
		t.Fatal(skipped, err)
	}
	for _, name := range []string{"bin/tool", "copy", "lib64/tool"} {
		if content, err := os.ReadFile(filepath.Join(target, name)); string(content) != "code" {
			t.Errorf("%s holds %q (%v)", name, content, err)
		}
	}
}

func TestUnpackRefusesEveryCutOffArchive(t *testing.T) {
	content := strings.Repeat("x", 700)
	whole := build(t, folder("d"), file("d/f", content), link("l", "d"))
	for length := 0; length < len(whole); length += 64 {
		target := t.TempDir()
		if _, err := unpackInto(t, target, iotest.DataErrReader(bytes.NewReader(whole[:length])), 0); !errors.Is(err, ErrCutOff) {
			t.Fatalf("cut at %d of %d: %v", length, len(whole), err)
		}
		left, _ := filepath.Glob(target + "/d/*")
		for _, path := range left {
			if got, _ := os.ReadFile(path); string(got) != content {
				t.Fatalf("cut at %d: %s was left with %d bytes", length, path, len(got))
			}
		}
	}
	_, err := unpackInto(t, t.TempDir(), iotest.DataErrReader(bytes.NewReader(whole)), 0)
	must(t, err)
}

func TestUnpackReportsAFailureAfterTheEndMark(t *testing.T) {
	failure := errors.New("a file could not be read")
	source := io.MultiReader(bytes.NewReader(build(t, file("f", ""))), iotest.ErrReader(failure))
	if _, err := unpackInto(t, t.TempDir(), source, 0); !errors.Is(err, failure) {
		t.Fatal(err)
	}
}

func TestUnpackStopsAtItsLimit(t *testing.T) {
	for name, entries := range map[string][]entry{
		"content":       {file("a", strings.Repeat("x", 3000)), file("b", strings.Repeat("x", 3000))},
		"empty entries": slices.Repeat([]entry{file("a", "")}, 20),
	} {
		if _, err := unpackInto(t, t.TempDir(), bytes.NewReader(build(t, entries...)), 5000); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestUnpackNeverSwapsFilesAndFolders(t *testing.T) {
	for _, entries := range [][]entry{{file("a/b", ""), file("a", "")}, {file("a", ""), file("a/b", "")}, {folder("a"), link("a", ".")}} {
		if _, err := unpackInto(t, t.TempDir(), bytes.NewReader(build(t, entries...)), 0); err == nil {
			t.Errorf("%v was accepted", entries)
		}
	}
}

func TestPackThenUnpackGivesTheSameFolder(t *testing.T) {
	source, target := t.TempDir(), t.TempDir()
	must(t, os.MkdirAll(source+"/a/empty", 0o700))
	for name, mode := range map[string]fs.FileMode{"a/tool": 0o700, "résumé\n.txt": 0o400, strings.Repeat("n", 200): 0o600} {
		must(t, os.WriteFile(source+"/"+name, []byte(name), mode))
		must(t, os.Chtimes(source+"/"+name, time.Time{}, time.Unix(1e9, 0)))
	}
	must(t, os.Symlink("a/tool", source+"/link"))
	want := describe(t, source, "")
	must(t, syscall.Mkfifo(source+"/pipe", 0o600))

	root, err := os.OpenRoot(source)
	must(t, err)
	defer root.Close()
	var packed bytes.Buffer
	if skipped, err := Pack(&packed, root); err != nil || len(skipped) != 1 || skipped[0].Path != "pipe" {
		t.Fatal(skipped, err)
	}
	_, err = unpackInto(t, target, &packed, 0)
	must(t, err)
	if got := describe(t, target, ""); !maps.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}
