package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"sync/atomic"

	specs "github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/gvisor"
	"github.com/glovebox-dev/glovebox/services/hostagent/template"
)

// contender runs `true` once.
type contender struct {
	name string
	run  func(context.Context) error
}

// peers run `true` on the base template's root, in the six namespaces that a
// `process` sandbox has. They get no syscall filter, and record nothing.
type peers struct {
	crun, bareCrun, runc, bubblewrap contender

	dir   string
	count atomic.Int64
}

// The host ids of the peers' user namespaces. No sandbox and no account has them.
const firstPeerID = 0x6fff0000

func withPeers(use func(*peers) error) error {
	for program, pkg := range map[string]string{"crun": "crun", "runc": "runc", "bwrap": "bubblewrap"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("%s is missing: apt-get install %s", program, pkg)
		}
	}
	store, err := template.Open(cacheFolder())
	if err != nil {
		return err
	}
	base, err := store.Resolve(template.Base)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "glovebox-bench-")
	if err != nil {
		return err
	}
	p := &peers{dir: dir}
	// The OCI runtimes keep their state in memory, as they do under /run on most hosts.
	if err := unix.Mount("bench", dir, "tmpfs", 0, "mode=0755"); err != nil {
		return errors.Join(err, os.Remove(dir))
	}
	err = errors.Join(p.writeBundle("limited", base.Root, true), p.writeBundle("bare", base.Root, false))
	p.crun, p.runc = p.oci("crun run", "limited", "crun"), p.oci("runc run", "limited", "runc")
	p.bareCrun = p.oci("crun run, no cgroup", "bare", "crun", "--cgroup-manager=disabled")
	p.bubblewrap = contender{"bubblewrap", func(ctx context.Context) error {
		return runProgram(ctx, "bwrap", "--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts",
			"--ro-bind", base.Root, "/", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "/usr/bin/true")
	}}
	if err == nil {
		err = use(p)
	}
	return errors.Join(err, unix.Unmount(dir, unix.MNT_DETACH), os.Remove(dir))
}

func (p *peers) writeBundle(name, root string, limited bool) error {
	mapping := []specs.LinuxIDMapping{{HostID: firstPeerID, Size: 65536}}
	spec := specs.Spec{
		Version: "1.0.2",
		Root:    &specs.Root{Path: root, Readonly: true},
		Process: &specs.Process{Args: []string{"/usr/bin/true"}, Env: []string{"HOME=/"}, Cwd: "/", NoNewPrivileges: true},
		Mounts: []specs.Mount{
			{Destination: "/proc", Type: "proc", Source: "proc"},
			{Destination: "/dev", Type: "tmpfs", Source: "tmpfs"},
			{Destination: "/tmp", Type: "tmpfs", Source: "tmpfs"},
		},
		Linux: &specs.Linux{UIDMappings: mapping, GIDMappings: mapping, Namespaces: []specs.LinuxNamespace{
			{Type: specs.UserNamespace}, {Type: specs.MountNamespace}, {Type: specs.PIDNamespace},
			{Type: specs.NetworkNamespace}, {Type: specs.IPCNamespace}, {Type: specs.UTSNamespace},
		}},
	}
	if limited {
		spec.Linux.Resources = &specs.LinuxResources{
			Memory: &specs.LinuxMemory{Limit: new(int64(512 << 20))},
			CPU:    &specs.LinuxCPU{Quota: new(int64(100_000)), Period: new(uint64(100_000))},
			Pids:   &specs.LinuxPids{Limit: new(int64(512))},
		}
	}
	encoded, err := json.Marshal(spec)
	if err != nil {
		return err
	}
	bundle := filepath.Join(p.dir, name)
	return errors.Join(os.Mkdir(bundle, 0o755), os.WriteFile(filepath.Join(bundle, "config.json"), encoded, 0o644))
}

func (p *peers) oci(name, bundle string, program ...string) contender {
	return contender{name, func(ctx context.Context) error {
		id := filepath.Base(p.dir) + "-" + strconv.FormatInt(p.count.Add(1), 10)
		args := append(program[1:len(program):len(program)], "--root", filepath.Join(p.dir, program[0]), "run", "--no-new-keyring", "--bundle", filepath.Join(p.dir, bundle), id)
		return runProgram(ctx, program[0], args...)
	}}
}

// runsc is the build that an instance picks, with its defaults but for the network, which `true` does not need.
func (p *peers) runsc(ctx context.Context) (contender, error) {
	found, err := gvisor.Examine(ctx, cmp.Or(os.Getenv("GLOVEBOX_RUNSC"), "runsc"))
	if folder, missing := gvisor.Part.In(cacheFolder()); err != nil && missing == nil {
		found, err = gvisor.Examine(ctx, folder+gvisor.PartProgram)
	}
	return contender{"runsc run", func(ctx context.Context) error {
		id := filepath.Base(p.dir) + "-" + strconv.FormatInt(p.count.Add(1), 10)
		return runProgram(ctx, found.Path, "--root", filepath.Join(p.dir, "runsc"), "--network=none", "run", "--bundle", filepath.Join(p.dir, "limited"), id)
	}}, err
}

func cacheFolder() string { return cmp.Or(os.Getenv("GLOVEBOX_CACHE"), template.DefaultCache) }

func runProgram(ctx context.Context, program string, args ...string) error {
	if err := ctx.Err(); err != nil { // A peer is never cut off, which could leave its cgroups behind.
		return err
	}
	// An OCI runtime changes the owner of its standard streams, so they must be nothing of the host's.
	streams, err := unix.MemfdCreate("streams", unix.MFD_CLOEXEC)
	if err != nil {
		return err
	}
	said := os.NewFile(uintptr(streams), "streams")
	defer said.Close()
	cmd := exec.Command(program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = said, said, said
	if err := cmd.Run(); err != nil {
		text, _ := io.ReadAll(io.NewSectionReader(said, 0, 4096))
		return fmt.Errorf("%s: %w: %s", program, err, text)
	}
	return nil
}

// The main thread never exits, so it must not be one whose mounts are changed.
func init() { runtime.LockOSThread() }

// onPeerThread runs work where crun can start: it refuses a cgroup v1 host
// whose v2 mount has a controller, so the thread hides that mount from itself.
func onPeerThread(work func() error) error {
	result := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		const unified = "/sys/fs/cgroup/unified"
		err := errors.Join(unix.Unshare(unix.CLONE_NEWNS), unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
		if err == nil && unix.Access(unified+"/cgroup.controllers", unix.F_OK) == nil {
			err = unix.Unmount(unified, unix.MNT_DETACH)
		}
		if err == nil {
			err = work()
		}
		result <- err
	}()
	return <-result
}
