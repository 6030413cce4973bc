package rootfs

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// Devices are all that a sandbox has, with their numbers.
var Devices = map[string][2]uint32{"null": {1, 3}, "zero": {1, 5}, "full": {1, 7}, "random": {1, 8}, "urandom": {1, 9}, "tty": {5, 0}}

var deviceLinks = map[string]string{
	"ptmx": "pts/ptmx", "fd": "/proc/self/fd", "stdin": "/proc/self/fd/0", "stdout": "/proc/self/fd/1", "stderr": "/proc/self/fd/2",
}

// Prepare makes the tree's mount point, /dev and covers, or completes those that are there.
func (t Tree) Prepare() error {
	var errs []error
	note := func(err error) {
		if !errors.Is(err, fs.ErrExist) {
			errs = append(errs, err)
		}
	}
	// node ignores the umask.
	node := func(path string, mode uint32, err error) {
		note(err)
		note(unix.Chmod(path, mode))
	}
	node(t.DeniedFile, 0, unix.Mknod(t.DeniedFile, unix.S_IFREG, 0))
	node(t.DeniedFolder, 0, unix.Mkdir(t.DeniedFolder, 0))
	for _, path := range []string{t.Root, t.Dev, t.Dev + "/pts", t.Dev + "/shm"} {
		node(path, 0o755, unix.Mkdir(path, 0))
	}
	for name, number := range Devices {
		path := t.Dev + "/" + name
		node(path, 0o666, unix.Mknod(path, unix.S_IFCHR, int(unix.Mkdev(number[0], number[1]))))
	}
	for name, target := range deviceLinks {
		note(os.Symlink(target, t.Dev+"/"+name))
	}
	return errors.Join(errs...)
}
