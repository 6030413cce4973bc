package hostagent

import (
	"context"
	"os"
	"strings"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/internal/presets"
	"github.com/glovebox-dev/glovebox/internal/rootfs"
	"github.com/glovebox-dev/glovebox/services/hostagent/egresslink"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
	"github.com/glovebox-dev/glovebox/services/hostagent/template"
)

// prepareEgress finds what the installers need here, and whom sandboxes must trust.
func (a *agent) prepareEgress(ctx context.Context) (trust runtime.Trust, err error) {
	base, err := a.templates.Resolve(template.Base)
	if err != nil {
		return trust, err
	}
	a.egress, a.presets = egresslink.New(a.EgressSocket), presets.Discover(base.Root, a.Presets)
	root, err := os.OpenRoot(base.Root)
	if err != nil {
		return trust, err
	}
	defer root.Close()
	if trust.Roots, err = root.ReadFile(strings.TrimPrefix(rootfs.SystemBundlePath, "/")); err != nil {
		return trust, err
	}
	err = pace.Await(ctx, "egress", func(err error) bool { return !connect.IsWireError(err) }, func() (err error) {
		trust.Authority, err = a.egress.Authority(ctx)
		return err
	})
	return trust, err
}
