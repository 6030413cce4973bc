package gvisor

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"time"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/rootfs"
	"github.com/glovebox-dev/glovebox/internal/uplink"
	"github.com/glovebox-dev/glovebox/services/hostagent/cgroup"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/slot"
	"github.com/glovebox-dev/glovebox/services/hostagent/template"
)

// savedGuest is in each snapshot, since the running guest is mapped from that very file.
const savedGuest = "/guest"

type instance struct {
	*slot.Slot
	runtime *Runtime
	size    size
	// listener is open from the start until the first Dial.
	listener *net.UnixListener
}

// start restores the snapshot, if one is named.
func (i *instance) start(ctx context.Context, shape *hostv1.Shape, root template.Template, snapshot string) error {
	args := []string{"run", "--detach", i.Name}
	if snapshot != "" {
		args = []string{"restore", "--detach", "--image-path", snapshot, i.Name}
	}
	if err := errors.Join(i.saveSize(), i.buildStage(shape, snapshot), i.writeSpec(shape)); err != nil {
		return err
	}
	if err := i.listen(); err != nil {
		return err
	}
	cmd := i.runsc(ctx, args...)
	cmd.Stdin = i.Log() // It gives its standard streams to the sandbox's root, so none may be the host's /dev/null.
	err := runtime.OnThrowawayThread(func() error {
		if err := i.isolate(root, shape); err != nil {
			return err
		}
		return i.Start(cmd)
	})
	if err != nil {
		return err
	}
	err = cmd.Wait()
	if i.ReapOrphans(); err != nil {
		return i.Explain(fmt.Errorf("runsc %s failed: %w", args[0], err))
	}
	return i.limitCPU(shape.MilliCpus)
}

// isolate gives the calling thread the mounts and the network that runsc will find.
func (i *instance) isolate(root template.Template, shape *hostv1.Shape) error {
	if err := unix.Unshare(unix.CLONE_NEWNS | unix.CLONE_NEWNET); err != nil {
		return fmt.Errorf("make namespaces: %w", err)
	}
	if err := rootfs.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	if err := errors.Join(uplink.Raise("lo", netip.Prefix{}, 0), uplink.Raise("lo:0", uplink.Loopback, 0)); err != nil {
		return fmt.Errorf("set up the loopback interface: %w", err)
	}
	// Debian's runsc takes any network with net.core.rmem_default for the host's, but recent kernels show that
	// in all. With part of /proc covered, runsc may mount its own only if a whole one is somewhere.
	if err := errors.Join(os.Mkdir(i.Dir()+"/proc", 0o700), rootfs.Mount("proc", i.Dir()+"/proc", "proc", rootfs.Harmless|unix.MS_NOEXEC, ""),
		rootfs.Mount("none", "/proc/sys/net/core", "tmpfs", unix.MS_RDONLY, "")); err != nil {
		return err
	}
	if err := rootfs.Bind(i.DiskDir(), i.source(channel.StageDisk)); err != nil {
		return err
	}
	for index := range shape.Volumes {
		if err := rootfs.Bind(i.DiskDir()+channel.StageVolume(index), i.source(channel.StageVolume(index))); err != nil {
			return err
		}
	}
	return i.Users.MountTemplate(root.Root, i.source(channel.StageTemplate), shape.Files.GetScratchRoot())
}

func (i *instance) listen() (err error) {
	i.listener, err = replaceSocket(i.source(channel.StageSocket), i.Dir()+"/socket", i.Users.Host(channel.GuestID))
	return err
}

// replaceSocket does so in one step, by way of draft. The guest tries the address all the while, and
// gVisor keeps for good what it finds there first after a snapshot: also no file, or one of root's.
func replaceSocket(address, draft string, owner int) (*net.UnixListener, error) {
	_ = os.Remove(draft)
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: draft})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false) // gVisor remembers the file, and a restore looks for it.
	// gVisor checks the guest's id against it, and the host's kernel that of gVisor, which may overrule it.
	if err = errors.Join(os.Chmod(draft, 0o600), os.Chown(draft, owner, owner)); err == nil {
		err = os.Rename(draft, address)
	}
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

// Dial waits for the guest, which does the dialing: gVisor cannot save a sandbox that has a host's socket open.
func (i *instance) Dial(ctx context.Context) (net.Conn, error) {
	if i.listener == nil {
		if err := i.listen(); err != nil {
			return nil, err
		}
	}
	defer i.stopListening()
	for ctx.Err() == nil {
		_ = i.listener.SetDeadline(time.Now().Add(100 * time.Millisecond))
		if conn, err := i.listener.Accept(); !errors.Is(err, os.ErrDeadlineExceeded) {
			return conn, err
		}
		if len(i.runtime.Cgroups.GuestMembers(i.Name)) == 0 {
			return nil, i.Explain(errors.New("the sandbox has ended"))
		}
	}
	return nil, i.Explain(ctx.Err())
}

func (i *instance) stopListening() {
	if i.listener != nil {
		_ = i.listener.Close()
		i.listener = nil
	}
}

func (i *instance) Save(ctx context.Context, folder string) (err error) {
	if err := errors.Join(runtime.CopyFile(i.stage(channel.GuestPath), folder+savedGuest, 0o444), i.limitCPU(i.size.outerLimits().MilliCPUs)); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, i.limitCPU(i.size.MilliCPUs)) }()
	_, err = i.runsc(ctx, "checkpoint", "--leave-running", "--compression=none", "--image-path", folder, i.Name).Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		return fmt.Errorf("runsc checkpoint failed: %q", failed.Stderr[:min(len(failed.Stderr), 1000)])
	}
	return err
}

func (i *instance) Destroy() error {
	i.stopListening()
	if err := i.Slot.Destroy(); err != nil {
		return err
	}
	return cgroup.RemoveCopies(i.runtime.Cgroups.GuestPath(i.Name))
}
