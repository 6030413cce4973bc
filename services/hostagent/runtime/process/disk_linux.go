package process

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/rootfs"
)

// mountDisk mounts a new, empty file system at point. Its file has no name and
// its loop device clears itself, so both go when the last mount does.
func (i *instance) mountDisk(point, options string, format func(*os.File) error) error {
	file, err := os.CreateTemp(i.DiskDir, i.name+"-disk")
	if err != nil {
		return err
	}
	defer file.Close()
	if err := os.Remove(file.Name()); err != nil {
		return err
	}
	if err := format(file); err != nil {
		return err
	}
	device, err := attachLoop(file)
	if err != nil {
		return fmt.Errorf("attach a disk to a loop device: %w", err)
	}
	defer device.Close()
	var stat unix.Stat_t
	if err := unix.Fstat(int(device.Fd()), &stat); err != nil {
		return err
	}
	i.disks = append(i.disks, loopDisk{fmt.Sprintf("%d:%d", unix.Major(stat.Rdev), unix.Minor(stat.Rdev)), filepath.Base(file.Name())})
	return rootfs.Mount(device.Name(), point, "ext4", rootfs.Harmless|unix.MS_NOATIME, options)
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
