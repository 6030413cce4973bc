package process

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/filetree"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/rootfs"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/idrange"
)

const volumesFile = "/volumes.json"

// volumeWay leads to a writable volume: the guest's descriptor of a mount of it that has no cover in it.
type volumeWay struct {
	FD     int32
	Device uint64
}

func (i *instance) volumePoints() string { return i.state(volumesPoint) + "/points" }

func (i *instance) volumeSource(index int) string {
	return i.state(volumesPoint) + channel.StageVolume(index)
}

func (i *instance) owners() filetree.Owners {
	return filetree.Owners{First: i.users.Host(0), Count: idrange.Size}
}

// mountVolumes gives each volume a new file system, which only the host's kernel ever writes, and fills it.
func (i *instance) mountVolumes(ctx context.Context, shape *hostv1.Shape) error {
	var volumes []rootfs.Volume
	for index, volume := range shape.Volumes {
		source := i.volumeSource(index)
		format := func(file *os.File) error { return runtime.FormatVolume(ctx, file, volume.SizeMib) }
		if err := errors.Join(os.Mkdir(source, 0o700), i.mountDisk(source, rootfs.VolumeOptions, format)); err != nil {
			return err
		}
		folder, err := i.tree().OpenVolume(source)
		if err != nil {
			return err
		}
		err = runtime.FillVolume(ctx, volume, func(content io.Reader) error { return filetree.UnpackVolume(content, folder, i.owners()) })
		if _ = folder.Close(); err != nil {
			return err
		}
		volumes = append(volumes, rootfs.Volume{Name: volume.Name, Source: source, ReadOnly: volume.ReadOnly})
	}
	if err := i.tree().MountVolumes(i.volumePoints(), volumes); err != nil {
		return err
	}
	return i.tree().CheckVolumeRules(shape.Files.GetDeny(), shape.Files.GetRead(), shape.Files.GetWrite())
}

// noteVolumes has the guest inherit a way to each writable volume.
func (i *instance) noteVolumes(shape *hostv1.Shape, inherit func(*os.File) int32) (fds []int32, _ error) {
	ways := map[string]volumeWay{}
	for index, volume := range shape.Volumes {
		if volume.ReadOnly {
			continue
		}
		fd, err := unix.OpenTree(unix.AT_FDCWD, i.volumeSource(index), unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
		if err != nil {
			return nil, fmt.Errorf("open a volume: %w", err)
		}
		fds = append(fds, inherit(os.NewFile(uintptr(fd), "volume")))
		var stat unix.Stat_t
		if err := unix.Fstat(fd, &stat); err != nil {
			return nil, err
		}
		ways[volume.Name] = volumeWay{fds[len(fds)-1], stat.Dev}
	}
	if len(ways) == 0 {
		return nil, nil
	}
	encoded, err := json.Marshal(ways)
	if err != nil {
		return nil, err
	}
	return fds, os.WriteFile(i.Dir()+volumesFile, encoded, 0o600)
}

// PackVolume implements [runtime.VolumeKeeper].
func (i *instance) PackVolume(ctx context.Context, name string, w io.Writer) (int64, error) {
	var ways map[string]volumeWay
	encoded, err := os.ReadFile(i.Dir() + volumesFile)
	if err == nil {
		err = json.Unmarshal(encoded, &ways)
	}
	if err != nil {
		return 0, err
	}
	pid, err := i.guestPID()
	if err != nil {
		return 0, err
	}
	folder, err := openHeld(pid, ways[name].FD, ways[name].Device)
	if err != nil {
		return 0, err
	}
	defer folder.Close()
	return filetree.PackVolume(ctx, w, folder, i.owners(), false)
}
