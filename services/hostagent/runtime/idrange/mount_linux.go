package idrange

import (
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
)

// MountTemplate shows a template at point, read-only and with its ids shifted to the range, so that root's files
// are root's inside too. Where the file system cannot shift ids they belong to nobody, which only a writable root minds.
func (u *Range) MountTemplate(source, point string, underWritableRoot bool) error {
	tree, err := unix.OpenTree(unix.AT_FDCWD, source, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return fmt.Errorf("open the template: %w", err)
	}
	defer unix.Close(tree)
	attr := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV, Propagation: unix.MS_PRIVATE}
	if err := unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH, &attr); err != nil {
		return fmt.Errorf("make the template read-only: %w", err)
	}
	shift := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_IDMAP, Userns_fd: uint64(u.Namespace.Fd())}
	if err := unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH, &shift); err != nil && underWritableRoot {
		return &runtime.RuleError{Reason: fmt.Sprintf("policy: files.root: scratch needs id-mapped mounts, which this host's template cache lacks: %v", err)}
	}
	if err := unix.MoveMount(tree, "", unix.AT_FDCWD, point, unix.MOVE_MOUNT_F_EMPTY_PATH); err != nil {
		return fmt.Errorf("mount the template: %w", err)
	}
	return nil
}
