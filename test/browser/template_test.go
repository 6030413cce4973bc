package browser

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/template"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// cacheOfBase returns a template cache that has the machine's `base`, and no other.
func cacheOfBase(t *testing.T) string {
	machine, cache := cmp.Or(os.Getenv("GLOVEBOX_CACHE"), template.DefaultCache), t.TempDir()
	check(t, os.Chmod(filepath.Dir(cache), 0o755))
	check(t, os.Mkdir(filepath.Join(cache, "refs"), 0o755))
	check(t, os.Mkdir(filepath.Join(cache, "templates"), 0o755))
	refs, err := filepath.Glob(filepath.Join(machine, "refs", "base@*"))
	check(t, err)
	for _, ref := range refs {
		target, err := os.Readlink(ref)
		check(t, err)
		check(t, os.Symlink(target, filepath.Join(cache, "refs", filepath.Base(ref))))
		check(t, os.Symlink(ref, filepath.Join(cache, "refs", target)))
	}
	return cache
}

func TestTheFirstCallStartsTheTemplatesBuild(t *testing.T) {
	t.Parallel()
	s := stack.Start(t, "--cache="+cacheOfBase(t), "--pool-min=-1")
	pack, err := s.Tools.Packs.GetPack(t.Context(), &toolsv1.GetPackRequest{Name: "doc.extract"})
	check(t, err)
	_, err = s.Tools.Packs.ApprovePack(t.Context(), &toolsv1.ApprovePackRequest{Name: pack.Name, Digest: pack.Digest, Terms: &glovebox.Terms{Isolation: "process"}})
	check(t, err)
	stack.Eventually(t, func() error {
		result, err := s.Tools.Call(t.Context(), pack.Name, file("Text"), glovebox.CallOptions{})
		if result.GetError().GetCode() != "unavailable" {
			t.Fatalf("got %v, %v", result, err)
		}
		contains(t, err.Error(), "the host is building it", "glovebox template build browser")
		if !strings.Contains(err.Error(), "copying the base template") {
			return fmt.Errorf("the build has not begun: %w", err)
		}
		return nil
	})
}
