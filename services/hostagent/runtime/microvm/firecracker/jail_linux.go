package firecracker

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/microvm/monitor"
)

// The files of a jail. All are at its top, so that no folder on the way to one is Firecracker's to replace.
// A snapshot names the disks and the vsock socket, so those names can never change.
const (
	apiSocket   = "api.socket"
	vsockSocket = "vsock.socket"
	kernelFile  = "kernel"
	initrdFile  = "initrd"
	rootDisk    = "root"
	scratchDisk = "scratch"
	// A restored machine's memory stays mapped from loadedMemory, so a new snapshot must go elsewhere.
	loadedState, loadedMemory = "loaded.state", "loaded.memory"
	savedState, savedMemory   = "saved.state", "saved.memory"
)

// jail is the folder that a Firecracker has for its root, seen from outside.
type jail struct {
	root  string
	owner int
}

// jailOf goes through a link beside the jail, so it holds even if the program has another name by now.
func jailOf(vm *monitor.VM) jail { return jail{filepath.Join(vm.Dir, "jail"), vm.ID} }

// use calls with on a short path to a file that Firecracker has made, if that is of the given kind.
// The path leads to the very file that was examined, whatever has become of its name.
func (j jail) use(name string, kind uint32, with func(path string) error) error {
	fd, err := unix.Open(filepath.Join(j.root, name), unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("%s in Firecracker's jail: %w", name, err)
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return fmt.Errorf("%s in Firecracker's jail: %w", name, err)
	}
	if stat.Mode&unix.S_IFMT != kind || int(stat.Uid) != j.owner || stat.Nlink != 1 {
		return fmt.Errorf("%s in Firecracker's jail is not what Firecracker makes there (mode %#o, uid %d, %d links)",
			name, stat.Mode, stat.Uid, stat.Nlink)
	}
	return with(fmt.Sprint("/proc/self/fd/", fd))
}

func (j jail) dial(ctx context.Context, name string) (conn net.Conn, err error) {
	err = j.use(name, unix.S_IFSOCK, func(path string) error {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", path)
		if failure, ok := errors.AsType[*net.OpError](err); ok {
			return fmt.Errorf("%s in Firecracker's jail: %w", name, failure.Err)
		}
		return err
	})
	return conn, err
}

func (j jail) open(name string) (file *os.File, err error) {
	err = j.use(name, unix.S_IFREG, func(path string) error {
		// Its owner could make a blocking open wait, with a lease.
		file, err = os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
		return err
	})
	return file, err
}

func nobodyListens(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ECONNREFUSED)
}
