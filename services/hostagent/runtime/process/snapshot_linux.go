package process

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/filetree"
	"github.com/glovebox-dev/glovebox/internal/rootfs"
)

// A snapshot is a [filetree] of the scratch file system and, where that is a disk, another of /dev/shm.
const (
	scratchTree = "/scratch"
	sharedTree  = "/shm"
)

const wayFile = "/scratch.json"

// way leads to the top of a sandbox's scratch file system, which is mounted nowhere once
// the sandbox has started. Through the sandbox's own mounts, denied paths and the root's
// upper layer could not be read, and its links would have to be believed.
type way struct {
	// InputsFD is the guest's descriptor of a mount of that file system, with nothing mounted below.
	InputsFD   int32
	Device     uint64
	HandleType int32
	Handle     []byte
	Disk       bool
}

// noteWay leaves it to [instance.Save] to complain of a kernel that has no file handles.
func (i *instance) noteWay(disk bool, inputsFD int32) error {
	scratch := i.state(memoryPoint)
	if disk {
		scratch = i.state(diskPoint)
	}
	var stat unix.Stat_t
	handle, _, err := unix.NameToHandleAt(unix.AT_FDCWD, scratch, 0)
	if errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EOPNOTSUPP) {
		return nil
	} else if err := errors.Join(err, unix.Stat(scratch, &stat)); err != nil {
		return fmt.Errorf("find the scratch file system: %w", err)
	}
	encoded, err := json.Marshal(way{inputsFD, stat.Dev, handle.Type(), handle.Bytes(), disk})
	if err != nil {
		return err
	}
	return os.WriteFile(i.Dir()+wayFile, encoded, 0o600)
}

// openHeld opens a mount that the guest was given, if its descriptor still leads to that file system.
func openHeld(guestPID int, fd int32, device uint64) (*os.File, error) {
	mount, err := os.OpenFile(fmt.Sprintf("/proc/%d/fd/%d", guestPID, fd), unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	var stat unix.Stat_t
	if err := unix.Fstat(int(mount.Fd()), &stat); err != nil || stat.Dev != device {
		return nil, errors.Join(errors.New("the guest no longer holds a folder that it was given"), err, mount.Close())
	}
	return mount, nil
}

func (w way) open(guestPID int) (*os.File, error) {
	mount, err := openHeld(guestPID, w.InputsFD, w.Device)
	if err != nil {
		return nil, err
	}
	defer mount.Close()
	fd, err := unix.OpenByHandleAt(int(mount.Fd()), unix.NewFileHandle(w.HandleType, w.Handle), unix.O_DIRECTORY|unix.O_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("open the scratch file system by its handle: %w", err)
	}
	return os.NewFile(uintptr(fd), "scratch"), nil
}

// Save copies files. They are those of one moment only if the instance is frozen.
func (i *instance) Save(ctx context.Context, folder string) error {
	var w way
	encoded, err := os.ReadFile(i.Dir() + wayFile)
	if err == nil {
		err = json.Unmarshal(encoded, &w)
	}
	if err != nil {
		return fmt.Errorf("snapshots need a kernel with file handles (CONFIG_FHANDLE): %w", err)
	}
	pid, err := i.guestPID()
	if err != nil {
		return err
	}
	scratch, err := w.open(pid)
	if err != nil {
		return err
	}
	defer scratch.Close()
	if err := i.pack(ctx, scratch, folder+scratchTree, "work", "lost+found"); err != nil || !w.Disk {
		return err
	}
	// The sandbox's /dev is read-only, so this path holds no link.
	shared, err := os.OpenFile(fmt.Sprintf("/proc/%d/root%s", pid, rootfs.Shared), unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer shared.Close()
	return i.pack(ctx, shared, folder+sharedTree)
}

func (i *instance) pack(ctx context.Context, from *os.File, path string, leaveOut ...string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(file, 256<<10)
	err = filetree.Pack(ctx, w, from, i.owners(), leaveOut...)
	return errors.Join(err, w.Flush(), file.Close())
}

func (i *instance) Freeze() error { return i.Cgroups.Freeze(i.name) }

func (i *instance) Thaw() error { return i.Cgroups.Thaw(i.name) }

func (i *instance) KillFrozen() error { return i.Cgroups.KillFrozen(i.name) }
