package process

import (
	"errors"
	"os"

	"github.com/glovebox-dev/glovebox/internal/rootfs"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
)

// What the state folder holds, apart from the kit and a [rootfs.Tree].
const (
	instancesDir = "sandboxes"
	// These are mount points. Each start has a namespace of its own, so all can use the same ones.
	templatePoint = "template"
	memoryPoint   = "memory"
	diskPoint     = "disk"
	volumesPoint  = "volumes"
)

func (r *Runtime) state(name string) string { return r.StateDir + "/" + name }

// tree's covers belong to the host's root, which no id inside a sandbox stands for.
func (i *instance) tree() rootfs.Tree { return rootfs.In(i.StateDir, i.users.Host(0)) }

// prepareState makes the state folder, or completes the one that an earlier process left.
func (r *Runtime) prepareState() error {
	if err := runtime.MountState(r.StateDir); err != nil {
		return err
	}
	err := rootfs.In(r.StateDir, 0).Prepare()
	for _, name := range []string{instancesDir, templatePoint, memoryPoint, diskPoint, volumesPoint} {
		err = errors.Join(err, os.MkdirAll(r.state(name), 0o711), os.Chmod(r.state(name), 0o711))
	}
	return errors.Join(err, r.writeKit())
}
