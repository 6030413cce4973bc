package process

import (
	"context"
	"errors"
	"fmt"
	"os"

	securejoin "github.com/cyphar/filepath-securejoin"
	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/cgroup"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
	"github.com/glovebox-dev/glovebox/services/hostagent/template"
)

const (
	harmless   = unix.MS_NOSUID | unix.MS_NODEV
	inputsPath = "/inputs"
	sharedPath = "/dev/shm"
)

// scratchFolders share one file system, and so one size limit.
var scratchFolders = []struct {
	path, name string
	owner      int
	mode       uint32
}{
	{"/workspace", "workspace", channel.UserID, 0o775},
	{"/outputs", "outputs", channel.UserID, 0o775},
	{"/home/user", "home", channel.UserID, 0o755},
	{"/tmp", "tmp", 0, 0o1777},
	{sharedPath, "shm", 0, 0o1777},
	{inputsPath, "inputs", channel.GuestID, 0o755},
}

// mountRoot gives the calling thread a mount namespace of its own and assembles
// the sandbox's files there. It returns the writable side of /inputs.
func (i *instance) mountRoot(ctx context.Context, shape *hostv1.Shape, root template.Template) (*os.File, error) {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return nil, fmt.Errorf("make a mount namespace: %w", err)
	}
	unix.Umask(0) // The thread now has one of its own.
	if err := mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return nil, err
	}
	if i.isCrun() {
		hideHybridCgroups()
	}
	// Each file takes kernel memory that its size does not show, so their number is bounded too.
	size := uint64(shape.MemoryMib) << 20 / 2
	memory := i.state(memoryPoint)
	if err := mount("scratch", memory, "tmpfs", harmless, fmt.Sprintf("mode=0755,size=%d,nr_inodes=%d", size, size/4096)); err != nil {
		return nil, err
	}
	scratch := memory
	if shape.DiskMib > 0 {
		scratch = i.state(diskPoint)
		if err := mountDisk(ctx, i.DiskDir, shape.DiskMib, scratch); err != nil {
			return nil, err
		}
	}
	if err := i.mountTemplate(root.Root, scratch, shape.Files.GetScratchRoot()); err != nil {
		return nil, err
	}
	if err := errors.Join(bind(i.state(devDir), i.state(devDir)), restrict(i.state(devDir), unix.MOUNT_ATTR_RDONLY|unix.MOUNT_ATTR_NOEXEC)); err != nil {
		return nil, err
	}
	for _, folder := range scratchFolders {
		source := scratch + "/" + folder.name
		if folder.path == sharedPath {
			source = memory + "/" + folder.name
		}
		if err := i.makeFolder(source, folder.owner, folder.mode); err != nil {
			return nil, err
		}
		if err := i.bindInside(source, folder.path, folder.path == inputsPath); err != nil {
			return nil, err
		}
	}
	if err := i.mountKit(shape.Files.GetScratchRoot()); err != nil {
		return nil, err
	}
	if err := i.applyFileRules(shape.Files); err != nil {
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
		_ = mount("none", unified, "tmpfs", unix.MS_RDONLY, "") // Covering it is quicker than unmounting it.
	}
}

// mountTemplate shows the template with its ids shifted to the sandbox's range, so that root's files are root's inside too.
func (i *instance) mountTemplate(source, scratch string, writable bool) error {
	tree, err := unix.OpenTree(unix.AT_FDCWD, source, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return fmt.Errorf("open the template: %w", err)
	}
	defer unix.Close(tree)
	attr := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV, Propagation: unix.MS_PRIVATE}
	if err := unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH, &attr); err != nil {
		return fmt.Errorf("make the template read-only: %w", err)
	}
	// Where the file system cannot shift ids, the template's files belong to nobody, which only a writable root minds.
	shift := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_IDMAP, Userns_fd: uint64(i.users.namespace.Fd())}
	if err := unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH, &shift); err != nil && writable {
		return &runtime.RuleError{Reason: fmt.Sprintf("policy: files.root: scratch needs id-mapped mounts, which this host's template cache lacks: %v", err)}
	}
	point := i.state(rootPoint)
	if writable {
		point = i.state(templatePoint)
	}
	if err := unix.MoveMount(tree, "", unix.AT_FDCWD, point, unix.MOVE_MOUNT_F_EMPTY_PATH); err != nil {
		return fmt.Errorf("mount the template: %w", err)
	}
	if !writable {
		return nil
	}
	upper, work := scratch+"/upper", scratch+"/work"
	if err := errors.Join(i.makeFolder(upper, 0, 0o755), os.Mkdir(work, 0o700)); err != nil {
		return err
	}
	return mount("root", i.state(rootPoint), "overlay", harmless, "lowerdir="+point+",upperdir="+upper+",workdir="+work+",redirect_dir=on")
}

func (i *instance) makeFolder(path string, owner int, mode uint32) error {
	if err := unix.Mkdir(path, mode); err != nil {
		return &os.PathError{Op: "mkdir", Path: path, Err: err}
	}
	return os.Chown(path, i.users.host(owner), i.users.host(owner))
}

// locate finds where a path of the sandbox is on this thread. Links resolve as
// they will inside. Nothing can change them meanwhile, since nothing runs there yet.
func (i *instance) locate(path string) (string, error) {
	if rest, ok := below(path, "/dev"); ok {
		return securejoin.SecureJoin(i.state(devDir), rest)
	}
	return securejoin.SecureJoin(i.state(rootPoint), path)
}

func (i *instance) bindInside(source, path string, readOnly bool) error {
	target, err := i.locate(path)
	if err == nil {
		err = bind(source, target)
	}
	if err == nil && readOnly {
		err = restrict(target, unix.MOUNT_ATTR_RDONLY)
	}
	return err
}

func mount(source, target, kind string, flags uintptr, options string) error {
	if err := unix.Mount(source, target, kind, flags, options); err != nil {
		return fmt.Errorf("mount %s on %s: %w", source, target, err)
	}
	return nil
}

func bind(source, target string) error {
	return mount(source, target, "", unix.MS_BIND|unix.MS_REC, "")
}

func restrict(target string, attributes uint64) error {
	if err := unix.MountSetattr(unix.AT_FDCWD, target, 0, &unix.MountAttr{Attr_set: attributes}); err != nil {
		return fmt.Errorf("restrict the mount %s: %w", target, err)
	}
	return nil
}
