package kernel

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/internal/rootfs"
)

// disownCovers gives the tree covers that not even root with a writable root's capabilities can open.
func disownCovers(tree *rootfs.Tree, layout *guestv1.Layout, gvisor bool) error {
	if gvisor {
		tree.DeniedFile, tree.DeniedFolder = channel.StageDeniedFile, channel.StageDeniedFolder
		return nil
	}
	if !layout.ScratchRoot || len(layout.Deny) == 0 {
		return errors.Join(os.Chown(tree.DeniedFile, nobody, nobody), os.Chown(tree.DeniedFolder, nobody, nobody))
	}
	// No capability reaches a file whose owner has no number.
	namespace, err := namespaceWithoutRoot()
	if err != nil {
		return fmt.Errorf("make a user namespace: %w", err)
	}
	defer namespace.Close()
	attr := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_IDMAP, Userns_fd: uint64(namespace.Fd())}
	return errors.Join(remount(tree.DeniedFile, &attr), remount(tree.DeniedFolder, &attr))
}

func remount(path string, attr *unix.MountAttr) error {
	mount, err := unix.OpenTree(unix.AT_FDCWD, path, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return err
	}
	defer unix.Close(mount)
	if err := unix.MountSetattr(mount, "", unix.AT_EMPTY_PATH, attr); err != nil {
		return err
	}
	return unix.MoveMount(mount, "", unix.AT_FDCWD, path, unix.MOVE_MOUNT_F_EMPTY_PATH)
}

func namespaceWithoutRoot() (*os.File, error) {
	input, feed, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer input.Close()
	defer feed.Close()
	mapping := []syscall.SysProcIDMap{{ContainerID: nobody, HostID: nobody, Size: 1}}
	pid, err := syscall.ForkExec(channel.GuestPath, []string{channel.GuestPath, "hold"}, &syscall.ProcAttr{
		Files: []uintptr{input.Fd()}, Sys: &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER, UidMappings: mapping, GidMappings: mapping},
	})
	if err != nil {
		return nil, err
	}
	namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/user", pid))
	_ = unix.Kill(pid, unix.SIGKILL)
	_, _ = unix.Wait4(pid, nil, 0, nil)
	return namespace, err
}
