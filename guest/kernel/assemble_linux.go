package kernel

import (
	"errors"
	"fmt"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/internal/rootfs"
)

const (
	memoryPoint = channel.StageWork + "/memory"
	kitFolder   = channel.StageWork + "/kit"
	// nobody owns what no command may change, since gVisor lets an owner change modes on a read-only mount.
	nobody = 65534
)

// assemble mounts the sandbox's files, and makes them the guest's root.
func (k *Kernel) assemble(layout *guestv1.Layout, allowed *guestv1.Landlock, gvisor bool) error {
	tree := rootfs.In(channel.StageWork, 0)
	size := layout.MemoryBytes / 2
	memoryOptions, overlayOptions := fmt.Sprintf("mode=0755,size=%d", size), ""
	if !gvisor {
		memoryOptions, overlayOptions = fmt.Sprintf("%s,nr_inodes=%d", memoryOptions, size/4096), ",redirect_dir=on"
	}
	scratch := memoryPoint
	if layout.Disk {
		scratch = channel.StageDisk
	}
	for _, step := range []func() error{
		tree.Prepare,
		func() error { return os.Mkdir(memoryPoint, 0o755) },
		func() error { return rootfs.Mount("scratch", memoryPoint, "tmpfs", rootfs.Harmless, memoryOptions) },
		func() error {
			points, upper := "", ""
			if len(layout.Volumes) > 0 {
				points = volumePoints
			}
			if layout.ScratchRoot {
				upper = scratch
			}
			return tree.MountRoot(channel.StageTemplate, points, upper, overlayOptions)
		},
		func() error { return tree.MountScratch(memoryPoint, scratch) },
		func() error { return k.holdInputs(scratch) },
		func() error { return k.mountKit(tree, layout) },
		func() error { return mountVolumes(tree, layout, allowed) },
		func() error { return disownCovers(&tree, layout, gvisor) },
		func() error { return tree.ApplyRules(layout.Write, layout.Deny) },
		func() error {
			if layout.Allow == nil {
				return nil
			}
			return tree.AllowOnly(layout.Allow.Read, layout.Allow.Write)
		},
		func() error { return mountSystem(tree, gvisor) },
		func() error {
			// Under gVisor no descriptor may lead to the stage, and no cover lies in a volume.
			if gvisor {
				return errors.Join(enter(tree.Root, gvisor), k.holdVolumes(layout, func(index int) string { return rootfs.Volumes + "/" + layout.Volumes[index].Name }))
			}
			return errors.Join(k.holdVolumes(layout, channel.StageVolume), enter(tree.Root, gvisor))
		},
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func mountReadOnly(source, target string, flags uintptr) error {
	if err := rootfs.Bind(source, target); err != nil {
		return err
	}
	return rootfs.ReadOnly(target, flags)
}

func (k *Kernel) mountKit(tree rootfs.Tree, layout *guestv1.Layout) (err error) {
	program := kitFolder + "/" + path.Base(channel.GuestPath)
	if err := errors.Join(os.Mkdir(kitFolder, 0o755), os.WriteFile(program, nil, 0o555)); err != nil {
		return err
	}
	if err := errors.Join(mountReadOnly(channel.GuestPath, program, rootfs.Harmless), k.trust.create(kitFolder, layout.Trust)); err != nil {
		return err
	}
	if err := tree.MountKit(kitFolder, layout.ScratchRoot); err != nil || !layout.ScratchRoot {
		return err
	}
	return tree.InstallTrust(layout.Trust.GetRoots(), layout.Trust.GetAuthority())
}

// mountSystem mounts /dev and /proc. Root inside is the kernel's own root, so neither may be written to.
func mountSystem(tree rootfs.Tree, gvisor bool) error {
	const inert = unix.MS_NOSUID | unix.MS_NOEXEC
	terminals := "newinstance,ptmxmode=0666,mode=0600,max=256"
	err := rootfs.Bind(tree.Dev, tree.Root+"/dev")
	if err == nil && gvisor {
		// There, no device on a read-only mount can be written to.
		terminals, err = "", os.Chown(tree.Dev, nobody, nobody)
	} else if err == nil {
		err = rootfs.ReadOnly(tree.Root+"/dev", inert)
	}
	if err != nil {
		return err
	}
	return errors.Join(rootfs.Mount("devpts", tree.Root+"/dev/pts", "devpts", inert, terminals),
		rootfs.Mount("proc", tree.Root+"/proc", "proc", inert|unix.MS_NODEV|unix.MS_RDONLY, ""))
}

// holdInputs moves the writable side of /inputs into a folder that only the guest may enter, and from
// which ".." leads nowhere: Debian's runsc lets any process follow another's descriptors in /proc.
func (k *Kernel) holdInputs(scratch string) (err error) {
	private := scratch + "/private"
	if err := errors.Join(os.Mkdir(private, 0o700), os.Chown(private, channel.GuestID, channel.GuestID), os.Rename(scratch+rootfs.Inputs, private+rootfs.Inputs)); err != nil {
		return err
	}
	if err := rootfs.Bind(private, private); err != nil {
		return err
	}
	k.private, err = os.OpenRoot(private)
	return err
}

// Inputs opens the writable side of /inputs.
func (k *Kernel) Inputs() (*os.Root, error) { return k.private.OpenRoot("." + rootfs.Inputs) }

// enter makes root the guest's root. gVisor drops the stage too, for the same reason.
func enter(root string, gvisor bool) error {
	if !gvisor {
		return errors.Join(unix.Chroot(root), unix.Chdir("/")) // Linux cannot drop its first root.
	}
	if err := unix.PivotRoot(root, root+"/sys"); err != nil {
		return fmt.Errorf("leave the stage: %w", err)
	}
	return errors.Join(unix.Chdir("/"), unix.Unmount("/sys", unix.MNT_DETACH))
}
