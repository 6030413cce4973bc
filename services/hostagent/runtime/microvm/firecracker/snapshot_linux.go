package firecracker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"

	"github.com/firecracker-microvm/firecracker-go-sdk/client/models"
	"github.com/firecracker-microvm/firecracker-go-sdk/client/operations"

	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/microvm/monitor"
)

const (
	// The files of a snapshot. Firecracker keeps a checksum of the first, and none of the second.
	stateFile  = "vm.state"
	memoryFile = "vm.memory"
	// maxState is above the 10 MB that Firecracker is willing to load.
	maxState = 16 << 20
)

// Restore implements [monitor.Monitor].
func (m *Monitor) Restore(ctx context.Context, vm *monitor.VM, folder string) error {
	// The mounts keep both files alive, should the caller remove them.
	api, err := m.start(ctx, vm, append(disks(vm),
		share{name: loadedState, source: filepath.Join(folder, stateFile)},
		share{name: loadedMemory, source: filepath.Join(folder, memoryFile)}))
	if err != nil {
		return err
	}
	// The snapshot brings its own drives and vsock device. Firecracker refuses it once either is configured.
	return api.put(ctx, "/snapshot/load", map[string]any{
		"snapshot_path": "/" + loadedState,
		"mem_backend":   map[string]string{"backend_type": "File", "backend_path": "/" + loadedMemory},
		"resume_vm":     true,
	})
}

// Save implements [monitor.Monitor].
func (*Monitor) Save(ctx context.Context, vm *monitor.VM, folder string) error {
	jail := jailOf(vm)
	defer func() {
		_ = os.Remove(filepath.Join(jail.root, savedState))
		_ = os.Remove(filepath.Join(jail.root, savedMemory))
	}()
	if _, err := newClient(jail).CreateSnapshot(&operations.CreateSnapshotParams{Context: ctx, Body: &models.SnapshotCreateParams{
		SnapshotType: models.SnapshotCreateParamsSnapshotTypeFull, SnapshotPath: new("/" + savedState), MemFilePath: new("/" + savedMemory),
	}}); err != nil {
		return err
	}
	state := filepath.Join(folder, stateFile)
	if err := copyOut(ctx, jail, savedState, state, maxState); err != nil {
		return err
	}
	// A machine that was found has no known size. The limit on Firecracker's file size holds for it.
	most := int64(math.MaxInt64)
	if vm.MemoryMiB != 0 {
		most = int64(vm.MemoryMiB) << 20
	}
	if err := copyOut(ctx, jail, savedMemory, filepath.Join(folder, memoryFile), most); err != nil {
		_ = os.Remove(state)
		return err
	}
	return nil
}

// copyOut makes a new file of one in the jail. Were that one moved instead, Firecracker
// could keep it open, and go on writing to the memory of every machine restored from it.
func copyOut(ctx context.Context, jail jail, name, path string, most int64) error {
	source, err := jail.open(name)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	} else if info.Size() == 0 || info.Size() > most {
		return fmt.Errorf("%s in Firecracker's jail has %d bytes, which no snapshot of this machine has", name, info.Size())
	}
	target, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(copySparse(ctx, target, source, info.Size()), target.Chmod(0o644), target.Close()); err != nil {
		_ = os.Remove(path)
		return fmt.Errorf("copy %s out of Firecracker's jail: %w", name, err)
	}
	return nil
}

// copySparse leaves holes for zeros, which is what most of a machine's memory is.
func copySparse(ctx context.Context, target *os.File, source io.Reader, size int64) error {
	const block = 64 << 10
	buffer, zeros := make([]byte, block), make([]byte, block)
	for offset := int64(0); offset < size; offset += block {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		data := buffer[:min(block, size-offset)]
		if _, err := io.ReadFull(source, data); err != nil {
			return err
		}
		if !bytes.Equal(data, zeros[:len(data)]) {
			if _, err := target.WriteAt(data, offset); err != nil {
				return err
			}
		}
	}
	return target.Truncate(size)
}
