package firecracker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/firecracker-microvm/firecracker-go-sdk/client/models"
	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/microvm/monitor"
)

// share is a file of the host that appears at the top of a jail.
type share struct {
	name, source string
	writable     bool
}

// start returns a Firecracker that is ready to be given either a machine or a snapshot.
func (m *Monitor) start(ctx context.Context, vm *monitor.VM, shares []share) (*client, error) {
	ended, err := m.launch(vm, shares)
	if err != nil {
		return nil, fmt.Errorf("start Firecracker's jailer: %w", err)
	}
	jail := jailOf(vm)
	if err := awaitAPI(ctx, jail, ended); err != nil {
		return nil, err
	}
	// The console ends up on the host's disk, and no snapshot holds this limit: a boot's worth, then 4 KiB a minute.
	api := newClient(jail)
	return api, api.put(ctx, "/serial", map[string]any{"rate_limiter": models.TokenBucket{
		OneTimeBurst: new(int64(256 << 10)), Size: new(int64(4 << 10)), RefillTime: new(time.Minute.Milliseconds()),
	}})
}

func (m *Monitor) launch(vm *monitor.VM, shares []share) (ended <-chan struct{}, err error) {
	if vm.ID <= 0 {
		return nil, fmt.Errorf("a machine cannot run as uid %d", vm.ID)
	}
	// The jailer chooses this path, and takes the folder as it finds it.
	within := filepath.Join(filepath.Base(m.firecracker), vm.Name, "root")
	root := filepath.Join(vm.Dir, within)
	if err := os.MkdirAll(root, 0o700); err != nil {
		return nil, err
	}
	if err := os.Symlink(within, jailOf(vm).root); err != nil {
		return nil, err
	}
	// Firecracker may write no file that is larger than a snapshot's, or the scratch disk.
	largest := max(int64(vm.MemoryMiB)<<20, maxState)
	for _, share := range shares {
		if info, err := os.Stat(share.source); err == nil && (share.writable || share.name == loadedMemory) {
			largest = max(largest, info.Size())
		}
	}
	// With --daemonize or --new-pid-ns the jailer would fork, and with --cgroup or --cgroup-version 2 it
	// could leave the machine's cgroup. Without them it touches no cgroup, whichever version the host has.
	id := strconv.Itoa(vm.ID)
	cmd := exec.Command(m.jailer, "--id", vm.Name, "--exec-file", m.firecracker, "--uid", id, "--gid", id,
		"--chroot-base-dir", vm.Dir, "--resource-limit", fmt.Sprint("fsize=", largest),
		"--", "--api-sock", "/"+apiSocket, "--level", "Warning")
	cmd.Env = []string{}
	err = runtime.OnThrowawayThread(func() error {
		if err := furnish(root, shares); err != nil {
			return err
		}
		if ended, err = vm.Launch(cmd); err != nil {
			return err
		}
		return checkNamespaces(cmd.Process.Pid)
	})
	return ended, err
}

// checkNamespaces fails if a process was not forked from the calling thread. One that has ended passes.
func checkNamespaces(pid int) error {
	ours, err := os.Readlink("/proc/thread-self/ns/net")
	if err != nil {
		return err
	}
	if theirs, err := os.Readlink(fmt.Sprintf("/proc/%d/ns/net", pid)); err == nil && theirs != ours {
		return errors.New("it was launched outside the namespaces that were made for it")
	}
	return nil
}

// furnish gives the calling thread an empty network, and mounts that the host never sees.
func furnish(root string, shares []share) error {
	if err := unix.Unshare(unix.CLONE_NEWNS | unix.CLONE_NEWNET); err != nil {
		return fmt.Errorf("make its namespaces: %w", err)
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("make its mounts private: %w", err)
	}
	// The jail holds a copy of Firecracker and a node for KVM, so it cannot keep a disk's noexec or nodev.
	if err := bind(root, root, unix.MS_NOSUID); err != nil {
		return err
	}
	for _, share := range shares {
		// Nobody may read what lies under the mount, so a jailer that is started outside these namespaces gets nowhere.
		target := filepath.Join(root, share.name)
		if err := unix.Mknod(target, unix.S_IFREG, 0); err != nil {
			return &os.PathError{Op: "create", Path: target, Err: err}
		}
		flags := uintptr(unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC)
		if !share.writable {
			flags |= unix.MS_RDONLY
		}
		if err := bind(share.source, target, flags); err != nil {
			return err
		}
	}
	return nil
}

func bind(source, target string, flags uintptr) error {
	err := unix.Mount(source, target, "", unix.MS_BIND, "")
	if err == nil {
		err = unix.Mount("", target, "", unix.MS_BIND|unix.MS_REMOUNT|flags, "")
	}
	if err != nil {
		return fmt.Errorf("mount %q in the jail: %w", source, err)
	}
	return nil
}

func awaitAPI(ctx context.Context, jail jail, ended <-chan struct{}) error {
	for wait := time.Millisecond; ; wait = min(wait+time.Millisecond, 20*time.Millisecond) {
		conn, err := jail.dial(ctx, apiSocket)
		if err == nil {
			return conn.Close()
		} else if !nobodyListens(err) && ctx.Err() == nil {
			return err
		}
		select {
		case <-ended:
			return errors.New("the jailer or Firecracker ended before it took a request; its output says why")
		case <-ctx.Done():
			return fmt.Errorf("wait for Firecracker's API: %w", context.Cause(ctx))
		case <-time.After(wait):
		}
	}
}
