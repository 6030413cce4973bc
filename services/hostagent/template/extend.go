package template

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// installHook does what mmdebstrap does for --include, which it cannot for a tree that it has not begun: the
// machine's apt fetches and verifies, and the image's dpkg installs. The tree is flushed once, when it is published.
const installHook = `APT_CONFIG="$MMDEBSTRAP_APT_CONFIG" apt-get --yes --no-upgrade -o DPkg::Chroot-Directory="$1" ` +
	`-o Dir::Bin::dpkg=env -o DPkg::Options::=--unset=TMPDIR -o DPkg::Options::=dpkg -o DPkg::Options::=--force-unsafe-io install `

// extend is [build.run] for a recipe that adds to the base template, of which it starts from a copy.
func (b build) extend(ctx context.Context, base, root, scratch string) error {
	b.report.say("copying the base template")
	if out, err := exec.CommandContext(ctx, "cp", "--archive", "--reflink=auto", base+"/.", root).CombinedOutput(); err != nil {
		return fmt.Errorf("copy the base template (%w): %s", err, out)
	}
	// mmdebstrap would keep these, which lack the machine's login and keyring.
	for _, sources := range []string{"etc/apt/sources.list", "etc/apt/sources.list.d"} {
		if err := os.RemoveAll(filepath.Join(root, sources)); err != nil {
			return err
		}
	}
	b.recipe.extend = nil // The copy has those lines.
	return b.install(ctx, root, scratch, "--variant=custom", "--skip=check/empty", "--essential-hook="+installHook+strings.Join(b.recipe.packages, " "))
}
