package kernel

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/filetree"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/internal/rootfs"
)

// volumePoints is the layer that gives the root its /volumes.
const volumePoints = channel.StageWork + "/points"

var owners = filetree.Owners{Count: 1 << 16}

// mountDisks mounts a microVM's scratch disk and volumes, which follow its template.
func mountDisks() error {
	var devices []string
	for letter := 'b'; unix.Access("/dev/vd"+string(letter), unix.F_OK) == nil; letter++ {
		devices = append(devices, "/dev/vd"+string(letter))
	}
	volumes, _ := strconv.Atoi(os.Getenv(channel.VolumesVariable))
	if len(devices) < volumes {
		return fmt.Errorf("the machine has %d disks for %d volumes", len(devices), volumes)
	}
	const flags = rootfs.Harmless | unix.MS_NOATIME
	var err error
	if len(devices) > volumes {
		err = rootfs.Mount(devices[0], channel.StageDisk, "ext4", flags, "noinit_itable,nobarrier,errors=remount-ro")
	}
	for index, device := range devices[len(devices)-volumes:] {
		point := channel.StageVolume(index)
		err = errors.Join(err, os.Mkdir(point, 0o755), rootfs.Mount(device, point, "ext4", flags, rootfs.VolumeOptions))
	}
	return err
}

// FillVolume comes before [SetUp], so that the file rules apply to what the volume holds.
func FillVolume(index int, content io.Reader) error {
	folder, err := rootfs.Tree{}.OpenVolume(channel.StageVolume(index))
	if err != nil {
		return err
	}
	defer folder.Close()
	return filetree.UnpackVolume(content, folder, owners)
}

func mountVolumes(tree rootfs.Tree, layout *guestv1.Layout, allowed *guestv1.Landlock) error {
	if len(layout.Volumes) == 0 {
		return nil
	}
	var volumes []rootfs.Volume
	for index, volume := range layout.Volumes {
		volumes = append(volumes, rootfs.Volume{Name: volume.Name, Source: channel.StageVolume(index), ReadOnly: volume.ReadOnly})
	}
	if err := tree.MountVolumes(volumePoints, volumes); err != nil {
		return err
	}
	return tree.CheckVolumeRules(layout.Deny, layout.Write, allowed.GetRead())
}

// holdVolumes opens the writable volumes where pathOf says they are.
func (k *Kernel) holdVolumes(layout *guestv1.Layout, pathOf func(index int) string) (err error) {
	k.volumes = map[string]*os.File{}
	for index, volume := range layout.Volumes {
		if !volume.ReadOnly && err == nil {
			k.volumes[volume.Name], err = os.Open(pathOf(index))
		}
	}
	return err
}

// PackVolume writes what a volume holds, and returns the size of its files. A microVM's commands stand still meanwhile.
func (k *Kernel) PackVolume(name string, w io.Writer) (used int64, err error) {
	held := k.volumes[name]
	if held == nil {
		return 0, errors.New("the sandbox does not write to that volume")
	}
	k.packing.Lock()
	defer k.packing.Unlock()
	fd, err := unix.Openat(int(held.Fd()), ".", unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	folder := os.NewFile(uintptr(fd), "the volume")
	defer folder.Close()
	if err := k.freeze("1"); err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, k.freeze("0")) }()
	return filetree.PackVolume(context.Background(), w, folder, owners, true)
}
