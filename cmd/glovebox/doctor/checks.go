package doctor

import (
	"os"
	"regexp"
	"runtime"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/serve"
	"github.com/glovebox-dev/glovebox/internal/postgres"
	"github.com/glovebox-dev/glovebox/services/hostagent"
)

type check = hostagent.Check

func examine() []check {
	checks := []check{
		found("PostgreSQL", postgres.Find, "the server is not installed", postgres.InstallCommand),
		found("guest program", serve.GuestBinary, "glovebox-guest is not beside glovebox", "make build"),
	}
	checks = append(checks, hostagent.Probe()...)
	cpuinfo, _ := os.ReadFile("/proc/cpuinfo")
	const instead = "use --isolation process"
	return append(checks,
		check{Name: "gVisor", Detail: "not in this build", Fix: instead},
		check{Name: "microVM", Detail: "not in this build; " + virtualization(runtime.GOARCH, cpuinfo), Fix: instead},
	)
}

func found(name string, find func() (string, error), problem, command string) check {
	path, err := find()
	if err != nil {
		return check{Name: name, Required: true, Detail: problem, Fix: "run `" + command + "`"}
	}
	return check{Name: name, Required: true, OK: true, Detail: path}
}

var virtualizationFlag = regexp.MustCompile(`(?m)^flags\s*:.* (vmx|svm)( |$)`)

// virtualization goes by the CPU's flags. /dev/kvm can exist on a machine that
// cannot use it, and is never opened.
func virtualization(arch string, cpuinfo []byte) string {
	if arch != "amd64" {
		return "this CPU's flags do not tell whether it has hardware virtualization"
	}
	if flag := virtualizationFlag.FindSubmatch(cpuinfo); flag != nil {
		return "the CPU has hardware virtualization (" + string(flag[1]) + ")"
	}
	return "the CPU has no hardware virtualization (vmx or svm)"
}
