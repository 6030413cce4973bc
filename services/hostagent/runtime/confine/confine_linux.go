// Package confine turns a shape's rules into what a guest applies to each command.
package confine

import (
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/rootfs"
	"github.com/glovebox-dev/glovebox/internal/seccomp"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
)

// installerCapabilities are what a package manager needs to write a root file system.
const installerCapabilities = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID

// LandlockVersion returns this kernel's Landlock version, or zero.
func LandlockVersion() int {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(version)
}

// Setup is for a guest whose kernel has the given version of Landlock.
func Setup(shape *hostv1.Shape, landlock int) (setup *guestv1.Setup, err error) {
	setup = &guestv1.Setup{}
	if setup.Landlock, err = landlockRules(shape.Files, shape.Volumes, landlock); err != nil {
		return nil, err
	}
	if shape.Files.GetScratchRoot() {
		setup.RootCapabilities = installerCapabilities
	}
	if setup.CommandFilter, err = filters.get(shape.Syscalls.GetProfile(), shape.Syscalls.GetAllow()); err != nil {
		return nil, &runtime.RuleError{Reason: "policy: syscalls: " + err.Error()}
	}
	if setup.FileFilter, err = filters.get("code", nil); err != nil {
		return nil, err
	}
	setup.GuestFilter, err = guestFilter()
	return setup, err
}

// landlockRules returns nil where the kernel cannot apply them and the mounts
// alone enforce the policy. Version 1 forbids moving a file between folders,
// and before version 3 any file can be truncated.
func landlockRules(files *hostv1.FileRules, volumes []*hostv1.Volume, version int) (*guestv1.Landlock, error) {
	switch {
	case files.GetLimitWrite() && version < 3:
		return nil, &runtime.RuleError{Reason: "policy: files.write needs Landlock version 3 (Linux 6.2), which this host lacks"}
	case files.GetLimitRead() && version < 2:
		return nil, &runtime.RuleError{Reason: "policy: files.read needs Landlock version 2 (Linux 5.19), which this host lacks"}
	case version < 2:
		return nil, nil
	}
	rules := &guestv1.Landlock{Read: []string{"/"}, Write: []string{"/dev/pts"}}
	for name := range rootfs.Devices {
		rules.Write = append(rules.Write, "/dev/"+name)
	}
	if files.GetLimitRead() {
		rules.Read = append([]string{channel.KitPath}, files.Read...)
	}
	switch {
	case files.GetLimitWrite():
		rules.Write = append(rules.Write, files.Write...)
	case files.GetScratchRoot() && !files.GetLimitRead():
		rules.Write = []string{"/"}
	default:
		for _, folder := range rootfs.ScratchFolders {
			if folder.Owner != channel.GuestID {
				rules.Write = append(rules.Write, folder.Path)
			}
		}
		for _, volume := range volumes {
			if !volume.ReadOnly {
				rules.Write = append(rules.Write, rootfs.Volumes+"/"+volume.Name)
			}
		}
		if files.GetScratchRoot() {
			// Writing implies reading, so the root is writable only as far as it may be read.
			rules.Write = append(rules.Write, files.Read...)
		}
	}
	return rules, nil
}

var filters filterCache

var (
	guestFilter        = sync.OnceValues(func() ([]byte, error) { return seccomp.CompileGuest() })
	clockSettersFilter = sync.OnceValues(func() ([]byte, error) { return seccomp.CompileGuest("clock_settime") })
)

// filterCache keeps the programs of plain profiles. Those with additions are rare, and tenants choose them.
type filterCache struct{ programs sync.Map }

func (c *filterCache) get(profile string, allow []string) ([]byte, error) {
	if len(allow) > 0 {
		return seccomp.Compile(profile, allow)
	}
	if program, ok := c.programs.Load(profile); ok {
		return program.([]byte), nil
	}
	program, err := seccomp.Compile(profile, nil)
	if err == nil {
		c.programs.Store(profile, program)
	}
	return program, err
}

// OwnKernel is [Setup] for a guest that lays out its sandbox by itself: under gVisor, or else in a microVM.
func OwnKernel(shape *hostv1.Shape, trust *guestv1.Trust, gvisor bool) (*guestv1.Setup, error) {
	const enoughLandlock = 3
	setup, err := Setup(shape, enoughLandlock)
	if err != nil {
		return nil, err
	}
	files := shape.Files
	setup.Layout = &guestv1.Layout{
		MilliCpus: shape.MilliCpus, MemoryBytes: uint64(shape.MemoryMib) << 20, MaxProcesses: shape.MaxProcesses, Disk: shape.DiskMib > 0,
		ScratchRoot: files.GetScratchRoot(), Deny: files.GetDeny(), Write: files.GetWrite(), Trust: trust,
	}
	for _, volume := range shape.Volumes {
		setup.Layout.Volumes = append(setup.Layout.Volumes, &guestv1.Volume{Name: volume.Name, ReadOnly: volume.ReadOnly})
	}
	switch listed := files.GetLimitRead() || files.GetLimitWrite(); {
	case !gvisor:
		setup.GuestFilter, err = clockSettersFilter()
		return setup, err
	case listed && files.GetScratchRoot():
		return nil, &runtime.RuleError{Reason: "policy: under gvisor, files.read and files.write cannot be enforced on `root: scratch`; use files.deny, or another isolation"}
	case listed:
		setup.Layout.Allow = setup.Landlock
	}
	allowed := setup.Landlock
	setup.Landlock = nil
	return setup, wholeVolumes(shape, allowed)
}

// wholeVolumes refuses rules that keep commands from any part of a writable volume.
// Under gVisor they could get there through the descriptors with which the guest saves it.
func wholeVolumes(shape *hostv1.Shape, allowed *guestv1.Landlock) error {
	holds := func(folder, path string) bool {
		return strings.HasPrefix(path+"/", strings.TrimSuffix(folder, "/")+"/")
	}
	for _, volume := range shape.Volumes {
		path := rootfs.Volumes + "/" + volume.Name
		denied := slices.ContainsFunc(shape.Files.GetDeny(), func(rule string) bool { return holds(rule, path) || holds(path, rule) })
		if !volume.ReadOnly && (denied || !slices.ContainsFunc(allowed.Write, func(rule string) bool { return holds(rule, path) })) {
			return &runtime.RuleError{Reason: "policy: under gvisor, `files` cannot keep commands from all or part of the writable volume " + volume.Name +
				"; allow all of it, mount it read-only, or use another isolation"}
		}
	}
	return nil
}
