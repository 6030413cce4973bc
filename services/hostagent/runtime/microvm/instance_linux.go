package microvm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"time"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/microvm/monitor"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/slot"
)

// What an instance keeps in its folders, and adds to a snapshot.
const (
	scratchFile = "/scratch.disk"
	// rootNote says which root disk the machine has.
	rootNote = "/root.note"
)

type instance struct {
	*slot.Slot
	monitor monitor.Monitor
	vm      *monitor.VM
	// found is set if an earlier host agent started it, and may have left it paused.
	found bool
}

func (r *Runtime) instanceIn(taken *slot.Slot) *instance {
	i := &instance{Slot: taken, monitor: r.config.Monitor}
	i.vm = &monitor.VM{Name: taken.Name, Dir: taken.DiskDir(), ID: taken.Users.Host(0), Launch: i.launch}
	return i
}

func (i *instance) launch(cmd *exec.Cmd) (<-chan struct{}, error) {
	if err := i.Start(cmd); err != nil {
		return nil, err
	}
	return i.Reap(cmd.Process.Pid)
}

func (i *instance) noteRootDisk() error {
	info, err := os.Stat(i.vm.RootDisk)
	if err != nil {
		return err
	}
	return os.WriteFile(i.Dir()+rootNote, fmt.Append(nil, info.Size()), 0o600)
}

func (i *instance) boot(ctx context.Context, shape *hostv1.Shape) error {
	var err error
	if shape.GetDiskMib() > 0 {
		err = i.makeDisk(scratchFile, func(file *os.File) error { return runtime.FormatDisk(ctx, file, shape.DiskMib) })
	}
	for index, volume := range shape.GetVolumes() {
		err = errors.Join(err, i.makeDisk(volumeFile(index), func(file *os.File) error { return runtime.FormatVolume(ctx, file, volume.SizeMib) }))
	}
	if err != nil {
		return err
	}
	return i.monitor.Boot(ctx, i.vm)
}

func volumeFile(index int) string { return channel.StageVolume(index) + ".disk" }

func (i *instance) makeDisk(name string, format func(*os.File) error) error {
	file, err := os.OpenFile(i.DiskDir()+name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(format(file), file.Close(), i.attach(name))
}

func (i *instance) attach(name string) error {
	path := i.DiskDir() + name
	if name == scratchFile {
		i.vm.ScratchDisk = path
	} else {
		i.vm.Volumes = append(i.vm.Volumes, path)
	}
	return os.Chown(path, i.vm.ID, i.vm.ID)
}

// copyDisks copies the disks that a folder has, and returns their names in the guest's order. The host never mounts one.
func copyDisks(from, to string) (names []string, err error) {
	for index, name := 0, scratchFile; ; index, name = index+1, volumeFile(index) {
		switch err := runtime.CopyFile(from+name, to+name, 0o600); {
		case err == nil:
			names = append(names, name)
		case !errors.Is(err, fs.ErrNotExist):
			return nil, err
		case name != scratchFile:
			return names, nil
		}
	}
}

// plant boots the machine, and saves it once its guest waits for the host.
func (i *instance) plant(ctx context.Context, folder string) error {
	if err := i.boot(ctx, nil); err != nil {
		return err
	}
	conn, err := i.monitor.Dial(ctx, i.vm)
	if err != nil {
		return err
	}
	_ = conn.Close()
	return i.Save(ctx, folder)
}

func (i *instance) restore(ctx context.Context, folder string) error {
	then, err := os.ReadFile(folder + rootNote)
	if err != nil {
		return err
	}
	if now, _ := os.ReadFile(i.Dir() + rootNote); !bytes.Equal(then, now) {
		return errors.New("the snapshot was taken on another layout of its template's disk")
	}
	disks, err := copyDisks(folder, i.DiskDir())
	for _, name := range disks {
		err = errors.Join(err, i.attach(name))
	}
	if err != nil {
		return err
	}
	return i.monitor.Restore(ctx, i.vm, folder)
}

func (i *instance) Dial(ctx context.Context) (net.Conn, error) {
	if i.found {
		if err := i.monitor.Resume(ctx, i.vm); err != nil {
			return nil, err
		}
	}
	conn, err := i.monitor.Dial(ctx, i.vm)
	return conn, i.Explain(err)
}

func (i *instance) Save(ctx context.Context, folder string) (err error) {
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
		defer cancel()
		err = errors.Join(err, i.monitor.Resume(ctx, i.vm))
	}()
	if err := i.monitor.Pause(ctx, i.vm); err != nil {
		return err
	}
	if err := i.monitor.Save(ctx, i.vm, folder); err != nil {
		return err
	}
	if _, err := copyDisks(i.DiskDir(), folder); err != nil {
		return err
	}
	return runtime.CopyFile(i.Dir()+rootNote, folder+rootNote, 0o600)
}
