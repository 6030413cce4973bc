package process

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/opencontainers/runtime-spec/specs-go"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/rootfs"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/idrange"
)

// writeSpec writes the OCI bundle's config. The root file system is assembled by [instance.mountRoot].
func (i *instance) writeSpec(rootCapabilities uint64) error {
	// These hold only inside the sandbox's user namespace. The guest needs them
	// to give a command its ids and its terminal, to strip it, and to kill it.
	held := []string{"CAP_SETUID", "CAP_SETGID", "CAP_SETPCAP", "CAP_KILL", "CAP_CHOWN"}
	if rootCapabilities != 0 {
		held = append(held, "CAP_DAC_OVERRIDE", "CAP_FOWNER", "CAP_FSETID")
	}
	mapping := []specs.LinuxIDMapping{{HostID: uint32(i.users.Host(0)), Size: idrange.Size}}
	spec := specs.Spec{
		Version:  "1.0.2",
		Hostname: "sandbox",
		Root:     &specs.Root{Path: i.tree().Root},
		Process: &specs.Process{
			Args:            []string{channel.GuestPath},
			Env:             []string{"GOMAXPROCS=1", "GOMEMLIMIT=96MiB", "HOME=/"},
			Cwd:             "/",
			User:            specs.User{UID: channel.GuestID, GID: channel.GuestID},
			NoNewPrivileges: true,
			Capabilities:    &specs.LinuxCapabilities{Bounding: held, Effective: held, Permitted: held, Inheritable: held, Ambient: held},
			// When the host itself runs short, sandboxes go before its services.
			OOMScoreAdj: new(500),
		},
		Mounts: []specs.Mount{
			{Destination: "/proc", Type: "proc", Source: "proc", Options: []string{"nosuid", "noexec", "nodev"}},
			// Given a /dev, an OCI runtime makes no devices of its own.
			{Destination: "/dev", Type: "bind", Source: i.tree().Dev, Options: []string{"rbind"}},
			// crun 1.8 binds without the mounts below, whatever it is told.
			{Destination: rootfs.Shared, Type: "bind", Source: i.tree().Dev + "/shm", Options: []string{"bind"}},
			{Destination: "/dev/pts", Type: "devpts", Source: "devpts", Options: []string{"nosuid", "noexec", "newinstance", "ptmxmode=0666", "mode=0600", "max=256"}},
		},
		Linux: &specs.Linux{
			Namespaces: []specs.LinuxNamespace{
				{Type: specs.UserNamespace, Path: procPath(i.users.Namespace)},
				{Type: specs.MountNamespace}, {Type: specs.PIDNamespace}, {Type: specs.NetworkNamespace},
				{Type: specs.IPCNamespace}, {Type: specs.UTSNamespace},
			},
			UIDMappings:   mapping,
			GIDMappings:   mapping,
			Sysctl:        map[string]string{"net.ipv4.ip_unprivileged_port_start": "0"},
			ReadonlyPaths: []string{"/proc/sys"},
			// Files that only the host's root may read need no mask. These tell anyone about the host.
			MaskedPaths: []string{"/proc/cmdline", "/proc/keys", "/proc/key-users", "/proc/interrupts"},
		},
	}
	if rootCapabilities != 0 || i.landlock < 2 {
		// Root owns the guest's files in /proc, and here no Landlock rule keeps it from writing them.
		spec.Linux.ReadonlyPaths = append(spec.Linux.ReadonlyPaths, "/proc/1")
	}
	if !i.isCrun() {
		spec.Linux.CgroupsPath = i.Cgroups.GuestPath(i.name)
	}
	encoded, err := json.Marshal(spec)
	if err != nil {
		return err
	}
	return os.WriteFile(i.Dir()+"/config.json", encoded, 0o600)
}

// procPath is how a child opens one of this process's files.
func procPath(file *os.File) string { return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), file.Fd()) }
