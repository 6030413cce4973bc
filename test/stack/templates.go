package stack

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/template"
)

// AwaitTemplate returns once the instance has a built-in template. It sets no deadline: on a new
// machine the build takes its turn after those of other tests. Call it before a clock starts.
func (s *Stack) AwaitTemplate(t testing.TB, name string) {
	t.Helper()
	_, err := s.Client.BuildTemplate(t.Context(), &gloveboxv1.BuildTemplateRequest{Name: name}, nil)
	Check(t, err)
}

// MachineCache is the template cache of an instance that is given none. Asking the
// `serve` package would link every service into every test.
func MachineCache() string { return cmp.Or(os.Getenv("GLOVEBOX_CACHE"), template.DefaultCache) }

// CacheOfBase returns a template cache that has the machine's `base`, and no other.
func CacheOfBase(t testing.TB) string {
	t.Helper()
	cache := t.TempDir()
	Check(t, os.Chmod(filepath.Dir(cache), 0o755))
	Check(t, os.Mkdir(filepath.Join(cache, "refs"), 0o755))
	Check(t, os.Mkdir(filepath.Join(cache, "templates"), 0o755))
	LendTemplate(t, cache, template.Base)
	return cache
}

// LendTemplate links a built-in template of the machine's cache into another. It builds one that the machine lacks.
func LendTemplate(t testing.TB, cache, name string) {
	t.Helper()
	machine := MachineCache()
	Check(t, Must(template.Open(machine))(t).Ensure(t.Context(), name, t.Output()))
	for _, ref := range Must(filepath.Glob(filepath.Join(machine, "refs", name+"@*")))(t) {
		target := Must(os.Readlink(ref))(t)
		Check(t, os.Symlink(ref, filepath.Join(cache, "refs", target)))
		Check(t, os.Symlink(target, filepath.Join(cache, "refs", filepath.Base(ref))))
	}
}
