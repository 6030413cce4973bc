package process

import (
	"context"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/rootfs"
	"github.com/glovebox-dev/glovebox/services/hostagent/cgroup"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
	"github.com/glovebox-dev/glovebox/services/hostagent/template"
)

// mountRoot gives the calling thread a mount namespace of its own and assembles
// the sandbox's files there. It returns the writable side of /inputs.
func (i *instance) mountRoot(ctx context.Context, shape *hostv1.Shape, root template.Template) (*os.File, error) {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return nil, fmt.Errorf("make a mount namespace: %w", err)
	}
	unix.Umask(0) // The thread now has one of its own.
	if err := rootfs.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return nil, err
	}
	if i.isCrun() {
		hideHybridCgroups()
	}
	// Each file takes kernel memory that its size does not show, so their number is bounded too.
	size := uint64(shape.MemoryMib) << 20 / 2
	memory := i.state(memoryPoint)
	if err := rootfs.Mount("scratch", memory, "tmpfs", rootfs.Harmless, fmt.Sprintf("mode=0755,size=%d,nr_inodes=%d", size, size/4096)); err != nil {
		return nil, err
	}
	scratch := memory
	if shape.DiskMib > 0 {
		scratch = i.state(diskPoint)
		format := func(file *os.File) error { return runtime.FormatDisk(ctx, file, shape.DiskMib) }
		if err := i.mountDisk(scratch, "noinit_itable,nobarrier,errors=remount-ro", format); err != nil {
			return nil, err
		}
	}
	if err := i.unpack(ctx, scratchTree, scratch); err != nil {
		return nil, err
	}
	if err := i.mountTemplate(root.Root, scratch, shape); err != nil {
		return nil, err
	}
	tree, writable := i.tree(), shape.Files.GetScratchRoot()
	if err := errors.Join(rootfs.Bind(tree.Dev, tree.Dev), rootfs.ReadOnly(tree.Dev, unix.MS_NOSUID|unix.MS_NOEXEC)); err != nil {
		return nil, err
	}
	// The first check is for the mounts that follow, and the second for what they bring.
	err := i.checkPaths(root.Root, nil)
	if err == nil {
		err = tree.MountScratch(memory, scratch)
	}
	if err == nil && scratch != memory {
		err = i.unpack(ctx, sharedTree, tree.Dev+"/shm")
	}
	if err == nil {
		err = i.checkPaths(root.Root, shape.Files)
	}
	if err == nil {
		err = tree.MountKit(i.kit, writable)
	}
	if err == nil && writable {
		err = tree.InstallTrust(i.Trust.Roots, i.Trust.Authority)
	}
	if err == nil && len(shape.Volumes) > 0 {
		err = i.mountVolumes(ctx, shape)
	}
	if err == nil {
		err = tree.ApplyRules(shape.Files.GetWrite(), shape.Files.GetDeny())
	}
	if err != nil {
		return nil, err
	}
	// As a mount of its own, the descriptor leads nowhere through "..".
	fd, err := unix.OpenTree(unix.AT_FDCWD, scratch+"/inputs", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("open the inputs folder: %w", err)
	}
	return os.NewFile(uintptr(fd), "inputs"), nil
}

// hideHybridCgroups is for crun, which refuses a v1 host whose v2 mount has a controller, even when told to leave cgroups alone.
func hideHybridCgroups() {
	const unified = cgroup.Root + "/unified"
	if unix.Access(unified+"/cgroup.controllers", unix.F_OK) == nil {
		_ = rootfs.Mount("none", unified, "tmpfs", unix.MS_RDONLY, "") // Covering it is quicker than unmounting it.
	}
}

func (i *instance) mountTemplate(source, scratch string, shape *hostv1.Shape) error {
	writable, points := shape.Files.GetScratchRoot(), ""
	if len(shape.Volumes) > 0 {
		if err := rootfs.Mount("volumes", i.state(volumesPoint), "tmpfs", rootfs.Harmless, "mode=0711,size=65536"); err != nil {
			return err
		}
		points = i.volumePoints()
	} else if !writable {
		return i.users.MountTemplate(source, i.tree().Root, false)
	}
	if err := i.users.MountTemplate(source, i.state(templatePoint), writable); err != nil {
		return err
	}
	if !writable {
		scratch = ""
	}
	return i.tree().MountRoot(i.state(templatePoint), points, scratch, ",redirect_dir=on")
}
