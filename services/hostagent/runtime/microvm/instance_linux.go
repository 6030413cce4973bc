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

func (i *instance) boot(ctx context.Context, diskMiB uint32) error {
	if diskMiB > 0 {
		file, err := os.OpenFile(i.DiskDir()+scratchFile, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		if err := errors.Join(runtime.FormatDisk(ctx, file, diskMiB), file.Close(), i.attachScratch()); err != nil {
			return err
		}
	}
	return i.monitor.Boot(ctx, i.vm)
}

func (i *instance) attachScratch() error {
	i.vm.ScratchDisk = i.DiskDir() + scratchFile
	return os.Chown(i.vm.ScratchDisk, i.vm.ID, i.vm.ID)
}

// plant boots the machine, and saves it once its guest waits for the host.
func (i *instance) plant(ctx context.Context, folder string) error {
	if err := i.boot(ctx, 0); err != nil {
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
	if err = runtime.CopyFile(folder+scratchFile, i.DiskDir()+scratchFile, 0o600); err == nil {
		err = i.attachScratch()
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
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
	if err := runtime.CopyFile(i.DiskDir()+scratchFile, folder+scratchFile, 0o600); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return runtime.CopyFile(i.Dir()+rootNote, folder+rootNote, 0o600)
}
