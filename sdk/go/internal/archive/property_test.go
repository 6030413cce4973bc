package archive

import (
	"archive/tar"
	"bytes"
	"flag"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// TestMain fixes the seed, so that every machine tries the same archives. -rapid.seed=0 tries others.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

// hostileEntries draws from few names, so that entries meet each other and the scene's links.
func hostileEntries(s *scene) *rapid.Generator[entry] {
	join := func(steps []string) string { return strings.Join(steps, "/") }
	plain := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c", "old"}), 1, 2), join)
	wild := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"..", "a", ".", "out", "b", "old", "secret", "shared", "outside"}), 1, 3), join)
	absolute := rapid.Map(plain, func(name string) string { return s.outside + "/" + name })
	kinds := rapid.SampledFrom([]byte{tar.TypeSymlink, tar.TypeSymlink, tar.TypeSymlink, tar.TypeReg, tar.TypeDir, tar.TypeLink, tar.TypeChar, tar.TypeFifo})
	return rapid.Custom(func(t *rapid.T) entry {
		return entry{
			kind: kinds.Draw(t, "kind"),
			name: rapid.OneOf(plain, plain, wild, absolute).Draw(t, "name"),
			text: rapid.OneOf(wild, wild, plain, absolute).Draw(t, "text"),
		}
	})
}

func TestNoSeriesOfArchivesReachesOutside(t *testing.T) {
	parent := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		world, err := os.MkdirTemp(parent, "")
		must(t, err)
		defer os.RemoveAll(world)
		s := newScene(t, world)
		var earlier []entry
		for range rapid.IntRange(1, 3).Draw(t, "copies") {
			// Each copy repeats the one before, as a second download of a folder does.
			earlier = append(rapid.SliceOfN(hostileEntries(s), 1, 12).Draw(t, "entries"), earlier...)
			archive := build(t, earlier...)
			cut := rapid.OneOf(rapid.Just(0), rapid.IntRange(0, len(archive))).Draw(t, "cut")
			if _, err := unpackInto(t, s.target, bytes.NewReader(archive[:len(archive)-cut]), 0); cut > 0 && err == nil {
				t.Fatalf("an archive that lacks %d bytes was accepted", cut)
			}
			s.checkContained(t)
		}
	})
}
