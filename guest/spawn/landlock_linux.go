package spawn

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	readAccess = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	// allAccess is every file right up to Landlock's third version, whose highest bit is TRUNCATE.
	allAccess = unix.LANDLOCK_ACCESS_FS_TRUNCATE<<1 - 1
	// fileAccess are the rights that can be given on something other than a folder.
	fileAccess = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE |
		unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
)

// NewRuleset returns a Landlock ruleset that allows reading below the paths in
// read, and anything below those in write. A path that does not exist allows nothing.
func NewRuleset(read, write []string) (int, error) {
	handled := uint64(allAccess)
	if version, _, _ := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION); version < 3 {
		handled &^= unix.LANDLOCK_ACCESS_FS_TRUNCATE // The host refuses the rules that need it.
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&handled)), unsafe.Sizeof(handled), 0)
	if errno != 0 {
		return 0, fmt.Errorf("create a Landlock ruleset: %w", errno)
	}
	for access, paths := range map[uint64][]string{readAccess: read, handled: write} {
		for _, path := range paths {
			if err := allow(fd, path, access); err != nil && !errors.Is(err, unix.ENOENT) {
				_ = unix.Close(int(fd))
				return 0, fmt.Errorf("allow %s: %w", path, err)
			}
		}
	}
	return int(fd), nil
}

func allow(ruleset uintptr, path string, access uint64) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return err
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		access &= fileAccess
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: access, Parent_fd: int32(fd)}
	if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH,
		uintptr(unsafe.Pointer(&rule)), 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}
