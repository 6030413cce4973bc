// Package presets finds where the installers in a sandbox download from.
//
// An operator's override wins, then the machine's mirror settings, then the
// installer's own default, which is read from the installer so that it cannot go stale here.
package presets

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/policy"
)

// finders fill in a preset. They get the URLs of its override, if it has one.
var finders = map[string]func(m machine, p *preset, override []string){
	"apt": findApt, "git": findGit, "go": findGo, "npm": findNpm, "pip": findPip,
}

// Discover returns the presets that can be found, by name. An override maps a
// name to a URL, or to several with commas between them. A preset whose settings
// are unusable is logged and left out: it never falls back to a public default.
func Discover(templateRoot string, overrides map[string]string) []*egressv1.Preset {
	m := thisMachine()
	if root, err := os.OpenRoot(templateRoot); err == nil {
		defer root.Close()
		m.template = root.FS()
	}
	found, err := m.discover(overrides)
	if err != nil {
		slog.Warn("some presets are left out", "error", err)
	}
	return found
}

// CheckOverride reports what is wrong with `--preset NAME=URL`.
func CheckOverride(name, urls string) error {
	if finders[name] == nil {
		return fmt.Errorf("there is no preset %q; there are %s", name, strings.Join(policy.PresetNames(), ", "))
	}
	var p preset
	for _, address := range strings.Split(urls, ",") {
		p.download(address, true)
	}
	return p.err
}

// machine is all that discovery reads.
type machine struct {
	env []string
	// files is the machine's root. template is nil if there is none.
	files, template fs.FS
	// goRoots are the places where Go may be installed, best first.
	goRoots []string
}

func (m machine) discover(overrides map[string]string) ([]*egressv1.Preset, error) {
	var found []*egressv1.Preset
	var errs []error
	for _, name := range policy.PresetNames() {
		p := preset{env: map[string]string{}}
		var override []string
		if urls, ok := overrides[name]; ok {
			override = strings.Split(urls, ",")
		}
		if finders[name](m, &p, override); p.err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", name, p.err))
		} else if len(p.origins) > 0 {
			found = append(found, &egressv1.Preset{Name: name, Origins: slices.Clip(p.origins), Env: p.env})
		}
	}
	return found, errors.Join(errs...)
}
