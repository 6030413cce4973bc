package gvisor

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"time"

	"github.com/opencontainers/runtime-spec/specs-go"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/idrange"
)

// stageTime is the time of change of a stage's files, which a restore checks.
var stageTime = time.Unix(1e9, 0)

var channelFolder = path.Dir(channel.StageSocket)

// stage is where a path of the guest's stage is on the host, and source where what is mounted there is.
func (i *instance) stage(path string) string  { return i.Dir() + "/stage" + path }
func (i *instance) source(path string) string { return i.Dir() + path }

// buildStage takes the guest program from the snapshot, if one is named.
func (i *instance) buildStage(shape *hostv1.Shape, snapshot string) error {
	// The folder holds the sandbox's environment, so only its own ids may enter.
	err := errors.Join(os.Chown(i.Dir(), 0, i.Users.Host(0)), os.Chmod(i.Dir(), 0o710), os.Chown(i.DiskDir(), i.Users.Host(0), i.Users.Host(0)))
	for _, folder := range []string{channel.StageTemplate, channel.StageDisk, channelFolder} {
		err = errors.Join(err, os.MkdirAll(i.stage(folder), 0o755), os.Mkdir(i.source(folder), 0o755))
	}
	for _, folder := range []string{channel.KitPath, channel.StageWork, "/dev", "/proc", "/sys", "/tmp"} {
		err = errors.Join(err, os.Mkdir(i.stage(folder), 0o755))
	}
	for index := range shape.Volumes {
		folder := channel.StageVolume(index)
		err = errors.Join(err, os.Mkdir(i.stage(folder), 0o755), os.Mkdir(i.source(folder), 0o755),
			os.Mkdir(i.DiskDir()+folder, 0o700), os.Chown(i.DiskDir()+folder, i.Users.Host(0), i.Users.Host(0)))
	}
	guest := i.stage(channel.GuestPath)
	if snapshot == "" {
		err = errors.Join(err, os.Link(i.runtime.Guest(), guest))
	} else {
		err = errors.Join(err, runtime.CopyFile(snapshot+savedGuest, guest, 0o555))
	}
	denied := i.stage(channel.StageDeniedFile)
	err = errors.Join(err, os.WriteFile(denied, nil, 0), os.Mkdir(i.stage(channel.StageDeniedFolder), 0))
	return errors.Join(err, os.Chtimes(guest, stageTime, stageTime), os.Chtimes(denied, stageTime, stageTime))
}

func (i *instance) writeSpec(shape *hostv1.Shape) error {
	// These hold only in gVisor's kernel, and the guest gives most up before it runs a command.
	held := []string{
		"CAP_SYS_ADMIN", "CAP_SYS_CHROOT", "CAP_MKNOD", "CAP_NET_ADMIN", "CAP_NET_RAW", "CAP_SETUID", "CAP_SETGID",
		"CAP_SETPCAP", "CAP_KILL", "CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_FOWNER", "CAP_FSETID",
	}
	mapping := []specs.LinuxIDMapping{{HostID: uint32(i.Users.Host(0)), Size: idrange.Size}}
	bind := func(path string, options ...string) specs.Mount {
		return specs.Mount{Destination: path, Type: "bind", Source: i.source(path), Options: append(options, "bind")}
	}
	spec := specs.Spec{
		Version:  "1.0.2",
		Hostname: "sandbox",
		Root:     &specs.Root{Path: i.stage(""), Readonly: true},
		Process: &specs.Process{
			Args:         []string{channel.GuestPath},
			Env:          []string{"GOMAXPROCS=1", "GOMEMLIMIT=96MiB", "HOME=/", channel.LinkVariable + "=" + channel.BySocket},
			Cwd:          "/",
			Capabilities: &specs.LinuxCapabilities{Bounding: held, Effective: held, Permitted: held},
			Rlimits:      []specs.POSIXRlimit{{Type: "RLIMIT_NOFILE", Soft: 65536, Hard: 65536}},
			OOMScoreAdj:  new(500),
		},
		Mounts: []specs.Mount{bind(channel.StageTemplate, "ro"), bind(channelFolder, "ro")},
		// A snapshot knows its container by this name.
		Annotations: map[string]string{"io.kubernetes.cri.container-name": "sandbox"},
		Linux: &specs.Linux{
			Namespaces: []specs.LinuxNamespace{
				{Type: specs.UserNamespace}, {Type: specs.MountNamespace}, {Type: specs.PIDNamespace}, {Type: specs.IPCNamespace}, {Type: specs.UTSNamespace},
				{Type: specs.NetworkNamespace, Path: "/proc/self/ns/net"},
			},
			UIDMappings: mapping,
			GIDMappings: mapping,
			// It sizes its kernel by this group.
			CgroupsPath: i.runtime.Cgroups.GuestPath(i.Name),
		},
	}
	// This makes a disk a tmpfs whose pages are in a file of the host's, and in snapshots.
	addDisk := func(folder string, bytes uint64) {
		size := fmt.Sprint("size=", bytes)
		spec.Mounts = append(spec.Mounts, bind(folder, "rw", size))
		for key, value := range map[string]string{"source": i.source(folder), "type": "tmpfs", "share": "container", "options": size} {
			spec.Annotations["dev.gvisor.spec.mount."+path.Base(folder)+"."+key] = value
		}
	}
	if shape.DiskMib > 0 {
		addDisk(channel.StageDisk, uint64(shape.DiskMib)<<20)
	}
	for index, volume := range shape.Volumes {
		addDisk(channel.StageVolume(index), uint64(volume.SizeMib)<<20+runtime.VolumeSurplus)
	}
	encoded, err := json.Marshal(spec)
	if err != nil {
		return err
	}
	return os.WriteFile(i.Dir()+"/config.json", encoded, 0o600)
}
