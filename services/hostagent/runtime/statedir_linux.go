package runtime

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// MountState makes a runtime's state folder, unless an earlier process left it. It is a tmpfs,
// since it describes processes that a reboot ends and holds environments that should never reach a disk.
func MountState(folder string) error {
	if err := os.MkdirAll(folder, 0o711); err != nil {
		return err
	}
	var here, above unix.Stat_t
	if err := errors.Join(unix.Stat(folder, &here), unix.Stat(filepath.Dir(folder), &above)); err != nil || here.Dev != above.Dev {
		return err
	}
	// In huge pages, where the kernel has them, the guest's program is quicker to map.
	err := unix.Mount("glovebox", folder, "tmpfs", unix.MS_NOSUID, "mode=0711,huge=within_size")
	if errors.Is(err, unix.EINVAL) {
		err = unix.Mount("glovebox", folder, "tmpfs", unix.MS_NOSUID, "mode=0711")
	}
	if err != nil {
		return fmt.Errorf("mount a tmpfs: %w", err)
	}
	return nil
}

// UnmountState undoes [MountState].
func UnmountState(folder string) error {
	return errors.Join(unix.Unmount(folder, unix.MNT_DETACH), os.Remove(folder))
}
