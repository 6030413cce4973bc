package sandboxed

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"testing"

	"github.com/glovebox-dev/glovebox/internal/pack"
	"github.com/glovebox-dev/glovebox/services/tools/packs"
)

func TestEachHandlerHasOneBuiltInPackAndOnlyGitsHaveATarget(t *testing.T) {
	manifests, _ := fs.Glob(packs.FS, "*/*/"+pack.ManifestFile)
	var named, connected []string
	for _, manifest := range manifests {
		files, err := pack.ReadFolder(packs.FS, path.Dir(manifest))
		if err != nil {
			t.Fatal(err)
		}
		p, err := pack.LoadBuiltIn(files)
		if err != nil {
			t.Errorf("%s: %v", manifest, err)
		} else if p.Handler != "" {
			if named = append(named, p.Handler); p.Target != nil || len(p.Policy) > 0 {
				connected = append(connected, p.Name)
			}
		}
	}
	if slices.Sort(named); !slices.Equal(named, slices.Sorted(maps.Keys(handlers))) || !slices.Equal(connected, []string{"git.clone", "git.push"}) {
		t.Errorf("the packs name the handlers %v, and %v have a network", named, connected)
	}
}
