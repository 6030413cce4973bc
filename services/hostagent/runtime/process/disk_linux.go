package process

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/rootfs"
)

// mountDisk mounts a new, empty file system at point. Its file has no name and
// its loop device clears itself, so both go when the last mount does.
func mountDisk(ctx context.Context, folder string, mib uint32, point string) error {
	file, err := os.CreateTemp(folder, "disk")
	if err != nil {
		return err
	}
	defer file.Close()
	if err := os.Remove(file.Name()); err != nil {
		return err
	}
	// The file system's own tables come on top, so that a disk holds about what was asked for.
	size := int64(mib)<<20 + int64(mib)<<20/32 + 4<<20
	if err := file.Truncate(size); err != nil {
		return err
	}
	program, err := Mkfs()
	if err != nil {
		return err
	}
	// Nothing on it outlives a crash, so it needs no journal and no backups.
	mkfs := exec.CommandContext(ctx, program, "-q", "-F", "-b", "4096", "-i", "16384", "-m", "0",
		"-O", "^has_journal,^resize_inode,sparse_super2", "-E", "nodiscard,lazy_itable_init=1,num_backup_sb=0", "/proc/self/fd/3")
	mkfs.ExtraFiles = []*os.File{file}
	if out, err := mkfs.CombinedOutput(); err != nil {
		return fmt.Errorf("format the scratch disk: %w: %s", err, out)
	}
	// Taking the space now means that a full host fails this start, not a neighbour's writes.
	if err := unix.Fallocate(int(file.Fd()), 0, 0, size); err != nil && !errors.Is(err, unix.EOPNOTSUPP) {
		return fmt.Errorf("reserve %d MiB for the scratch disk: %w", mib, err)
	}
	device, err := attachLoop(file)
	if err != nil {
		return fmt.Errorf("attach the scratch disk to a loop device: %w", err)
	}
	defer device.Close()
	return rootfs.Mount(device.Name(), point, "ext4", rootfs.Harmless|unix.MS_NOATIME, "noinit_itable,nobarrier,errors=remount-ro")
}

// Mkfs finds the program that formats scratch disks.
func Mkfs() (string, error) {
	for _, name := range []string{"mkfs.ext4", "/usr/sbin/mkfs.ext4", "/sbin/mkfs.ext4"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("a scratch disk needs mkfs.ext4 (apt-get install e2fsprogs)")
}

func attachLoop(file *os.File) (*os.File, error) {
	control, err := os.OpenFile("/dev/loop-control", os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer control.Close()
	// Direct I/O keeps each block from being cached twice.
	config := unix.LoopConfig{Fd: uint32(file.Fd()), Size: 4096, Info: unix.LoopInfo64{Flags: unix.LO_FLAGS_AUTOCLEAR | unix.LO_FLAGS_DIRECT_IO}}
	for range 100 {
		number, err := unix.IoctlRetInt(int(control.Fd()), unix.LOOP_CTL_GET_FREE)
		if err != nil {
			return nil, err
		}
		device, err := os.OpenFile("/dev/loop"+strconv.Itoa(number), os.O_RDWR, 0)
		if err != nil {
			return nil, err
		}
		if err = unix.IoctlLoopConfigure(int(device.Fd()), &config); err == nil {
			return device, nil
		}
		_ = device.Close()
		if !errors.Is(err, unix.EBUSY) { // Busy means that another process took it first.
			return nil, err
		}
	}
	return nil, unix.EBUSY
}
