package process

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/cgroup"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/idrange"
	"github.com/glovebox-dev/glovebox/services/hostagent/template"
)

// The guest's reserve, on top of the sandbox's limits. It mostly holds output that waits for a reader.
const (
	guestMemory    = 128 << 20
	guestProcesses = 64 + channel.MaxRuns // On cgroups v1 a command counts here until it has moved itself.
	guestMilliCPUs = 1000
)

// instance is named RANGE-RANDOM, so that its id range can be recovered from its folder.
type instance struct {
	*Runtime
	name  string
	users *idrange.Range
	// guest is a pidfd. It is nil for a recovered instance, whose cgroups say what to kill.
	guest *os.File
	// snapshot is the folder that it is started from, if any.
	snapshot string
	disks    []loopDisk
}

func (r *Runtime) newInstance(users *idrange.Range) *instance {
	return &instance{Runtime: r, name: strconv.Itoa(users.Number) + "-" + strings.ToLower(rand.Text()[:10]), users: users}
}

func (r *Runtime) adopt(name string) (*instance, error) {
	prefix, _, _ := strings.Cut(name, "-")
	number, err := strconv.Atoi(prefix)
	if err != nil {
		return nil, fmt.Errorf("%s in %s is not a sandbox's folder", name, r.state(instancesDir))
	}
	i := &instance{Runtime: r, name: name, users: r.users.Adopt(number)}
	i.recallDisks()
	return i, nil
}

func (i *instance) Dir() string { return i.state(instancesDir) + "/" + i.name }

func (i *instance) Dial(context.Context) (net.Conn, error) {
	return net.Dial("unix", i.Dir()+"/channel")
}

func (i *instance) Measure() (usage runtime.Usage) {
	usage.OOMKills, usage.RefusedForks = i.Cgroups.Counters(i.name)
	return usage
}

func (i *instance) CPU() time.Duration { return i.Cgroups.CPU(i.name) }

// start completes setup with the descriptors that the guest inherits.
func (i *instance) start(ctx context.Context, shape *hostv1.Shape, root template.Template, setup *guestv1.Setup) error {
	if err := os.Mkdir(i.Dir(), 0o700); err != nil {
		return err
	}
	memory := uint64(shape.MemoryMib) << 20
	err := i.Cgroups.Create(i.name,
		cgroup.Limits{MilliCPUs: shape.MilliCpus, MemoryBytes: memory, Processes: shape.MaxProcesses},
		// The guest writes the inputs, so their pages are charged to it.
		cgroup.Limits{MilliCPUs: guestMilliCPUs, MemoryBytes: guestMemory + memory/2, Processes: guestProcesses})
	if err != nil {
		return err
	}
	if err := i.writeSpec(setup.RootCapabilities); err != nil {
		return err
	}

	var inherited []*os.File
	defer func() {
		for _, file := range inherited {
			_ = file.Close()
		}
	}()
	inherit := func(file *os.File) int32 {
		inherited = append(inherited, file)
		return int32(channel.ListenerFD + len(inherited) - 1)
	}
	listener, err := listen(i.Dir() + "/channel")
	if err != nil {
		return err
	}
	inherit(listener)
	entry, err := i.Cgroups.OpenEntry(i.name, i.users.Host(channel.GuestID))
	if err != nil {
		return err
	}
	for _, file := range entry.Tasks {
		setup.CgroupTaskFds = append(setup.CgroupTaskFds, inherit(file))
	}
	if entry.Folder != nil {
		setup.CgroupFolderFd = inherit(entry.Folder)
	}

	complaints, stderr, err := os.Pipe()
	if err != nil {
		return err
	}
	defer complaints.Close()
	defer stderr.Close()
	var cmd *exec.Cmd
	err = runtime.OnThrowawayThread(func() error {
		inputs, err := i.mountRoot(ctx, shape, root)
		if err != nil {
			return err
		}
		setup.InputsFd = inherit(inputs)
		if err := i.limitDisks(); err != nil {
			return err
		}
		if err := i.noteWay(shape.DiskMib > 0, setup.InputsFd); err != nil {
			return err
		}
		if setup.VolumeFds, err = i.noteVolumes(shape, inherit); err != nil {
			return err
		}
		cmd = i.ociCommand(ctx, "run", "--detach", "--no-new-keyring", "--pid-file", i.Dir()+"/pid",
			"--preserve-fds", strconv.Itoa(len(inherited)), i.name)
		// An OCI runtime gives its standard streams to the sandbox's root, so none may be the host's /dev/null.
		cmd.ExtraFiles, cmd.Stdin, cmd.Stdout, cmd.Stderr = inherited, stderr, stderr, stderr
		return i.Cgroups.StartInGuest(i.name, cmd)
	})
	if err != nil {
		return err
	}
	err = cmd.Wait()
	runtime.ReapDaemonsSoon() // crun detaches by forking twice.
	if pinErr := i.pinGuest(); err == nil {
		return pinErr
	}
	_ = stderr.Close()
	_ = complaints.SetReadDeadline(time.Now().Add(100 * time.Millisecond))
	// The reason comes last, after any complaints about cleaning up.
	said, _ := io.ReadAll(io.LimitReader(complaints, 64<<10))
	said = said[max(0, len(said)-1024):]
	return fmt.Errorf("%s failed: %w: %s", i.oci, err, strings.TrimSpace(string(said)))
}

func (i *instance) ociCommand(ctx context.Context, args ...string) *exec.Cmd {
	global := []string{"--root", i.Dir() + "/oci"}
	if i.isCrun() {
		global = append(global, "--cgroup-manager=disabled")
	}
	cmd := exec.CommandContext(ctx, i.oci, append(global, args...)...)
	if i.sealed != nil {
		cmd.Path = procPath(i.sealed)
	}
	cmd.Dir, cmd.Env = i.Dir(), []string{}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// listen makes the socket on which the guest will accept the host. Only the guest keeps it open.
func listen(path string) (*os.File, error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(unix.Bind(fd, &unix.SockaddrUnix{Name: path}), unix.Listen(fd, 4)); err != nil {
		_ = unix.Close(fd)
		return nil, fmt.Errorf("listen on %s: %w", path, err)
	}
	return os.NewFile(uintptr(fd), path), nil
}

func (i *instance) guestPID() (int, error) {
	text, err := os.ReadFile(i.Dir() + "/pid")
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSpace(string(text)))
}

// pinGuest is safe from a reused id, since the guest is this process's child and has not been reaped.
func (i *instance) pinGuest() error {
	pid, err := i.guestPID()
	if err != nil {
		return err
	}
	fd, err := unix.PidfdOpen(pid, unix.PIDFD_NONBLOCK)
	if err != nil {
		return fmt.Errorf("open the guest process: %w", err)
	}
	i.guest = os.NewFile(uintptr(fd), "guest")
	return nil
}

// killGuest returns when the sandbox is empty: the first process of a namespace outlives all the others.
func (i *instance) killGuest() error {
	defer i.guest.Close()
	conn, err := i.guest.SyscallConn()
	if err != nil {
		return err
	}
	_ = i.guest.SetReadDeadline(time.Now().Add(20 * time.Second))
	return conn.Read(func(fd uintptr) bool {
		_ = unix.PidfdSendSignal(int(fd), unix.SIGKILL, nil, 0)
		var info unix.Siginfo
		err := unix.Waitid(unix.P_PIDFD, int(fd), &info, unix.WEXITED, nil)
		return !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EINTR)
	})
}

func (i *instance) Destroy() error {
	i.unlimitDisks()
	if err := i.KillFrozen(); err != nil {
		return err
	}
	if i.guest != nil {
		if err := i.killGuest(); err != nil {
			return fmt.Errorf("wait for the guest to die: %w", err)
		}
	}
	if i.oci != "" && !i.isCrun() {
		// runc made groups of its own in the other hierarchies. It fails here if it never got that far.
		_ = i.ociCommand(context.Background(), "delete", "--force", i.name).Run()
	}
	// If processes may survive, the range stays taken and the folder stays for the next recovery.
	if err := i.Cgroups.Remove(i.name); err != nil {
		return err
	}
	err := os.RemoveAll(i.Dir())
	i.Runtime.users.Give(i.users)
	return err
}
