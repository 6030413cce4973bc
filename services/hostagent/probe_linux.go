package hostagent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/gvisor"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/microvm"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/microvm/image"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/uplink/trap"
	"github.com/glovebox-dev/glovebox/services/hostagent/cgroup"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/confine"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/process"
)

// Check is one thing that a host needs, or is better off with.
type Check struct {
	Name string `json:"name"`
	OK   bool   `json:"ok"`
	// Required checks must pass for any sandbox to start.
	Required bool `json:"required"`
	// Detail is what was found, and Fix how to get what is missing.
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

// Probe looks at this machine. It changes nothing and needs no privilege.
func Probe() []Check {
	return []Check{
		check("root", true, "run it with sudo", lookRoot),
		check("kernel", true, "boot Linux 5.12 or later, with seccomp", lookKernel),
		check("user namespaces", true, "sysctl -w user.max_user_namespaces=15000", lookUserNamespaces),
		check("cgroups", true, "mount cgroups with the cpu, memory and pids controllers", lookCgroups),
		check("OCI runtime", true, "apt-get install crun runc", lookOCIRuntime),
		check("Landlock", false, "boot Linux 6.2 or later, with landlock in its lsm= list", lookLandlock),
		check("egress", false, "modprobe tun", lookTrap),
		check("scratch disks", false, "apt-get install e2fsprogs; modprobe loop", lookDisks),
		check("disk limits", false, "boot a kernel with CONFIG_BLK_DEV_THROTTLING, and mount the cgroup controller io or blkio", cgroup.DiskController),
		check("template builder", false, "apt-get install mmdebstrap debian-archive-keyring", func() (string, error) { return exec.LookPath("mmdebstrap") }),
	}
}

// ProbeIsolations is [Probe] for the isolations beyond `process`. Only a trial start proves one.
func ProbeIsolations(ctx context.Context, cache string) []Check {
	return []Check{
		check("gVisor", false, "sudo glovebox prepare, or the first start, fetches it", func() (string, error) { return lookGvisor(ctx, cache) }),
		check("microVM", false, "see docs/isolation.md; for trials, --allow-emulation runs one under QEMU", func() (string, error) { return lookMicroVM(ctx) }),
	}
}

func check(name string, required bool, fix string, look func() (string, error)) Check {
	detail, err := look()
	if err != nil {
		return Check{Name: name, Required: required, Detail: err.Error(), Fix: fix}
	}
	return Check{Name: name, OK: true, Required: required, Detail: detail}
}

// Missing returns an error for each required check that failed.
func Missing(checks []Check) (err error) {
	for _, c := range checks {
		if c.Required && !c.OK {
			err = errors.Join(err, fmt.Errorf("%s: %s; %s", c.Name, c.Detail, c.Fix))
		}
	}
	return err
}

func lookRoot() (string, error) {
	if os.Geteuid() != 0 {
		return "", errors.New("making cgroups, mounts and id ranges needs root")
	}
	return "running as root", nil
}

func lookKernel() (string, error) {
	var name unix.Utsname
	_ = unix.Uname(&name)
	release := "Linux " + unix.ByteSliceToString(name.Release[:])
	if err := unix.MountSetattr(-1, "", 0, &unix.MountAttr{}); errors.Is(err, unix.ENOSYS) {
		return "", fmt.Errorf("%s lacks mount_setattr", release)
	}
	if actions, _ := os.ReadFile("/proc/sys/kernel/seccomp/actions_avail"); !strings.Contains(string(actions), "kill_process") {
		return "", fmt.Errorf("%s lacks seccomp filters", release)
	}
	return release + ", with seccomp", nil
}

func lookUserNamespaces() (string, error) {
	limit, err := os.ReadFile("/proc/sys/user/max_user_namespaces")
	if err != nil || strings.TrimSpace(string(limit)) == "0" {
		return "", errors.New("they are turned off")
	}
	return "up to " + strings.TrimSpace(string(limit)), nil
}

func lookCgroups() (string, error) {
	version, err := cgroup.Version()
	return fmt.Sprintf("v%d", version), err
}

func lookOCIRuntime() (string, error) {
	var found []string
	for _, name := range process.OCIRuntimes {
		if path, err := exec.LookPath(name); err == nil {
			found = append(found, path)
		}
	}
	if len(found) == 0 {
		return "", errors.New("neither crun nor runc is installed")
	}
	return strings.Join(found, ", "), nil
}

func lookLandlock() (string, error) {
	switch version := confine.LandlockVersion(); {
	case version < 2:
		return "", errors.New("absent or too old, so policies with files.read or files.write are refused")
	case version < 3:
		return "", errors.New("version 2, so policies with files.write are refused")
	default:
		return fmt.Sprintf("version %d", version), nil
	}
}

func lookTrap() (found string, err error) {
	err = runtime.OnThrowawayThread(func() (err error) {
		found, err = trap.Look()
		return err
	})
	return found, err
}

func lookDisks() (string, error) {
	if _, err := os.Stat("/dev/loop-control"); err != nil {
		return "", errors.New("--disk needs loop devices")
	}
	return runtime.Mkfs()
}

func lookGvisor(ctx context.Context, cache string) (string, error) {
	runsc, err := gvisor.Examine(ctx, cmp.Or(os.Getenv("GLOVEBOX_RUNSC"), "runsc"))
	if folder, missing := gvisor.Part.In(cache); err != nil && missing == nil {
		runsc, err = gvisor.Examine(ctx, folder+gvisor.PartProgram)
	}
	return runsc.Path + ", " + runsc.Version, err
}

func lookMicroVM(ctx context.Context) (string, error) {
	if err := runtime.ThisProcessor().Virtualization(); err != nil {
		return "", err
	}
	var config microvm.Config
	_, err := image.FindDisks(ctx)
	if err = errors.Join(err, useFirecracker(&config, cgroup.DiskRate{})); err != nil {
		return "", err
	}
	return config.Monitor.Program(), nil
}
