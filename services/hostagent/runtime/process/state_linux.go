package process

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// The state folder is a tmpfs, since it describes processes that a reboot ends
// and holds environments that should never reach a disk.
const (
	instancesDir = "sandboxes"
	// devDir is every sandbox's /dev.
	devDir = "dev"
	// deniedFile and deniedDir are mounted over denied paths. No id inside a sandbox owns them.
	deniedFile = "denied-file"
	deniedDir  = "denied-folder"
	// These are mount points. Each start has a namespace of its own, so all can use the same ones.
	rootPoint     = "root"
	templatePoint = "template"
	memoryPoint   = "memory"
	diskPoint     = "disk"
)

var devices = map[string][2]uint32{"null": {1, 3}, "zero": {1, 5}, "full": {1, 7}, "random": {1, 8}, "urandom": {1, 9}, "tty": {5, 0}}

var deviceLinks = map[string]string{
	"ptmx": "pts/ptmx", "fd": "/proc/self/fd", "stdin": "/proc/self/fd/0", "stdout": "/proc/self/fd/1", "stderr": "/proc/self/fd/2",
}

func (r *Runtime) state(name string) string { return r.StateDir + "/" + name }

// prepareState makes the state folder, or completes the one that an earlier process left.
func (r *Runtime) prepareState() error {
	if err := os.MkdirAll(r.StateDir, 0o711); err != nil {
		return err
	}
	var here, above unix.Stat_t
	if err := errors.Join(unix.Stat(r.StateDir, &here), unix.Stat(filepath.Dir(r.StateDir), &above)); err != nil {
		return err
	}
	if here.Dev == above.Dev {
		// In huge pages, where the kernel has them, the guest's program is quicker to map.
		err := unix.Mount("glovebox", r.StateDir, "tmpfs", unix.MS_NOSUID, "mode=0711,huge=within_size")
		if errors.Is(err, unix.EINVAL) {
			err = unix.Mount("glovebox", r.StateDir, "tmpfs", unix.MS_NOSUID, "mode=0711")
		}
		if err != nil {
			return fmt.Errorf("mount a tmpfs: %w", err)
		}
	}
	var errs []error
	// node ignores the umask, and a node that is already there.
	node := func(name string, mode uint32, err error) {
		if !errors.Is(err, fs.ErrExist) {
			errs = append(errs, err)
		}
		errs = append(errs, unix.Chmod(r.state(name), mode))
	}
	node(deniedFile, 0, unix.Mknod(r.state(deniedFile), unix.S_IFREG, 0))
	node(deniedDir, 0, unix.Mkdir(r.state(deniedDir), 0))
	node(instancesDir, 0o711, unix.Mkdir(r.state(instancesDir), 0))
	for _, name := range []string{rootPoint, templatePoint, memoryPoint, diskPoint, devDir, devDir + "/pts", devDir + "/shm"} {
		node(name, 0o755, unix.Mkdir(r.state(name), 0))
	}
	for name, number := range devices {
		name = devDir + "/" + name
		node(name, 0o666, unix.Mknod(r.state(name), unix.S_IFCHR, int(unix.Mkdev(number[0], number[1]))))
	}
	for name, target := range deviceLinks {
		if err := os.Symlink(target, r.state(devDir+"/"+name)); !errors.Is(err, fs.ErrExist) {
			errs = append(errs, err)
		}
	}
	return errors.Join(append(errs, r.writeKit())...)
}
