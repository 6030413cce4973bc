// Package process is the `process` isolation: an OCI runtime's namespaces and
// cgroups around a guest that applies seccomp and Landlock to each command.
//
// Every start happens on a throwaway thread with a mount namespace of its own,
// so no sandbox's mount ever appears on the host, and none can be left there.
package process

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/cgroup"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/confine"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/idrange"
	"github.com/glovebox-dev/glovebox/services/hostagent/template"
)

// Config says where the runtime keeps things.
type Config struct {
	// StateDir becomes a tmpfs. Any user must be able to pass through its parents.
	StateDir string
	// DiskDir holds scratch disks, as files without names.
	DiskDir     string
	GuestBinary string
	Cgroups     cgroup.Tree
	Trust       runtime.Trust
	// DiskRate bounds each scratch disk and volume.
	DiskRate cgroup.DiskRate
}

// Runtime starts `process` sandboxes.
type Runtime struct {
	Config
	// oci is the path of crun or runc.
	oci string
	// sealed is a copy of it that starts sooner, or nil where the host allows none.
	sealed   *os.File
	kit      string
	landlock int
	users    *idrange.Ranges
}

// New prepares the runtime. Call [Runtime.Use] before the first start.
func New(config Config) (*Runtime, error) {
	r := &Runtime{Config: config, landlock: confine.LandlockVersion()}
	// A guest is its OCI runtime's orphan; as its reaper this process learns at once when it is gone.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(r.DiskDir, 0o700); err != nil {
		return nil, err
	}
	if err := r.prepareState(); err != nil {
		return nil, fmt.Errorf("prepare %s: %w", r.StateDir, err)
	}
	var err error
	r.users, err = idrange.Open(r.StateDir, r.inKit(channel.GuestPath))
	return r, err
}

// OCIRuntimes are the programs that can start a sandbox, in order of preference.
var OCIRuntimes = []string{"crun", "runc"}

// Use picks the OCI runtime by name. It must not be called while a start is under way.
func (r *Runtime) Use(name string) (err error) {
	if r.oci, err = exec.LookPath(name); err != nil {
		return fmt.Errorf("%s is not installed (apt-get install %[1]s)", name)
	}
	_ = r.sealed.Close()
	r.sealed, _ = sealedCopy(r.oci) // Without one the runtime makes its own.
	return nil
}

// isCrun matters because crun can leave cgroups to its caller, and runc cannot.
func (r *Runtime) isCrun() bool { return strings.HasPrefix(filepath.Base(r.oci), "crun") }

// Start implements [runtime.Runtime].
func (r *Runtime) Start(ctx context.Context, shape *hostv1.Shape, root template.Template) (runtime.Instance, *guestv1.Setup, error) {
	return r.Restore(ctx, shape, root, "")
}

// Restore implements [runtime.Runtime]. Without a folder it is Start.
func (r *Runtime) Restore(ctx context.Context, shape *hostv1.Shape, root template.Template, folder string) (runtime.Instance, *guestv1.Setup, error) {
	setup, err := confine.Setup(shape, r.landlock)
	if err != nil {
		return nil, nil, err
	}
	users, err := r.users.Take()
	if err != nil {
		return nil, nil, err
	}
	i := r.newInstance(users)
	i.snapshot = folder
	if err := i.start(ctx, shape, root, setup); err != nil {
		return nil, nil, errors.Join(err, i.Destroy())
	}
	return i, setup, nil
}

// Recover implements [runtime.Runtime].
func (r *Runtime) Recover() ([]runtime.Instance, error) {
	entries, err := os.ReadDir(r.state(instancesDir))
	if err != nil {
		return nil, err
	}
	var found []runtime.Instance
	known := map[string]bool{}
	for _, entry := range entries {
		i, err := r.adopt(entry.Name())
		if err != nil {
			return nil, err
		}
		found, known[i.name] = append(found, i), true
	}
	groups, err := r.Cgroups.Names()
	for _, name := range groups {
		if !known[name] {
			err = errors.Join(err, r.Cgroups.Remove(name))
		}
	}
	return found, err
}

// FreeSlots implements [runtime.Runtime].
func (r *Runtime) FreeSlots() int { return r.users.Available() }

// Close implements [runtime.Runtime].
func (r *Runtime) Close() error {
	_ = r.sealed.Close()
	return errors.Join(r.Cgroups.Close(), r.users.Close(), runtime.UnmountState(r.StateDir))
}

// Describe implements [runtime.Runtime].
func (r *Runtime) Describe() *gloveboxv1.Runtime {
	return &gloveboxv1.Runtime{Isolation: "process", Program: filepath.Base(r.oci), Preserves: []string{runtime.Files}, SnapshotFormat: "files-1"}
}
