package rootfs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	securejoin "github.com/cyphar/filepath-securejoin"
	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/channel"
)

// Harmless are the flags of every mount that holds a tenant's files.
const Harmless = unix.MS_NOSUID | unix.MS_NODEV

// Tree is a sandbox's files before anything runs there. Its methods need a umask of zero.
type Tree struct {
	// Root and Dev will be the sandbox's / and /dev.
	Root, Dev string
	// DeniedFile and DeniedFolder are mounted over denied paths.
	DeniedFile, DeniedFolder string
	// FirstID is the sandbox's root, as the caller's kernel numbers it.
	FirstID int
}

// In returns the tree that keeps its parts in a folder.
func In(folder string, firstID int) Tree {
	return Tree{Root: folder + "/root", Dev: folder + "/dev", DeniedFile: folder + "/denied-file", DeniedFolder: folder + "/denied-folder", FirstID: firstID}
}

// MountRoot makes the root from a template. With scratch, it gets a throwaway layer that
// is kept there. With points, a path in memory that is still free, it gets [Volumes].
func (t Tree) MountRoot(template, points, scratch, options string) error {
	layers := "lowerdir=" + template
	if points != "" {
		if err := t.layVolumes(points); err != nil {
			return err
		}
		layers = "lowerdir=" + points + ":" + template
	}
	if scratch == "" && points == "" {
		return Bind(template, t.Root)
	} else if scratch == "" {
		return Mount("root", t.Root, "overlay", Harmless|unix.MS_RDONLY, layers)
	}
	upper, work := scratch+"/upper", scratch+"/work"
	if err := errors.Join(t.makeFolder(upper, 0, 0o755), os.Mkdir(work, 0o700)); err != nil {
		return err
	}
	return Mount("root", t.Root, "overlay", Harmless, layers+",upperdir="+upper+",workdir="+work+options)
}

// MountScratch puts /dev/shm in memory, and the other [ScratchFolders] in scratch, which may be the same.
func (t Tree) MountScratch(memory, scratch string) error {
	for _, folder := range ScratchFolders {
		source := scratch + "/" + folder.Name
		if folder.Path == Shared {
			source = memory + "/" + folder.Name
		}
		if err := t.makeFolder(source, folder.Owner, folder.Mode); err != nil {
			return err
		}
		if err := t.bindInside(source, folder.Path, folder.Path == Inputs); err != nil {
			return err
		}
	}
	return nil
}

// MountKit mounts the folder that holds the guest and the authorities. For programs
// that read no variable it also puts the bundle in place of the system's.
func (t Tree) MountKit(kit string, writableRoot bool) error {
	if err := t.bindInside(kit, channel.KitPath, true); err != nil || writableRoot {
		return err
	}
	return ignoreMissing(t.bindInside(kit+BundlePath[len(channel.KitPath):], SystemBundlePath, true))
}

// InstallTrust does the second half of that for a writable root.
func (t Tree) InstallTrust(roots, authority []byte) error {
	write := func(path string, content []byte) error {
		target, err := t.locate(path)
		if err != nil {
			return err
		}
		return ignoreMissing(os.WriteFile(target, content, 0o644))
	}
	// A package manager may make the bundle anew, from the second folder among others.
	return errors.Join(write(SystemBundlePath, slices.Concat(roots, authority)), write("/usr/local/share/ca-certificates/glovebox.crt", authority))
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// makeFolder leaves a folder that a snapshot has brought as it is.
func (t Tree) makeFolder(path string, owner int, mode uint32) error {
	if err := unix.Mkdir(path, mode); err != nil {
		if info, statErr := os.Lstat(path); statErr == nil && info.IsDir() {
			return nil
		}
		return &os.PathError{Op: "mkdir", Path: path, Err: err}
	}
	return os.Chown(path, t.FirstID+owner, t.FirstID+owner)
}

// locate finds where a path of the sandbox is for the caller. Links resolve as
// they will inside. Nothing can change them meanwhile, since nothing runs there yet.
func (t Tree) locate(path string) (string, error) {
	if rest, ok := below(path, "/dev"); ok {
		return securejoin.SecureJoin(t.Dev, rest)
	}
	return securejoin.SecureJoin(t.Root, path)
}

func (t Tree) bindInside(source, path string, readOnly bool) error {
	target, err := t.locate(path)
	if err == nil {
		err = Bind(source, target)
	}
	if err == nil && readOnly {
		err = ReadOnly(target, Harmless)
	}
	return err
}

// Mount is mount(2), with an error that names both ends.
func Mount(source, target, kind string, flags uintptr, options string) error {
	if err := unix.Mount(source, target, kind, flags, options); err != nil {
		return fmt.Errorf("mount %s on %s: %w", source, target, err)
	}
	return nil
}

// Bind shows source, and all that is mounted below it, at target.
func Bind(source, target string) error {
	return Mount(source, target, "", unix.MS_BIND|unix.MS_REC, "")
}

// ReadOnly makes one mount read-only, and gives it flags in place of those it had.
func ReadOnly(target string, flags uintptr) error {
	return Mount("", target, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY|flags, "")
}
