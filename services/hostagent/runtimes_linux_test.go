package hostagent

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
)

func TestEmulationNeedsTheOperatorsFlag(t *testing.T) {
	none := errors.New("no hardware")
	for _, c := range []struct {
		virtualization error
		named          string
		allow          bool
		want           string
	}{
		{nil, "", false, "firecracker false"},
		{nil, "", true, "firecracker false"},
		{nil, "qemu", true, "qemu false"},
		{none, "", true, "qemu true"},
		{none, "", false, "--allow-emulation"},
		{none, "qemu", false, "--allow-emulation"},
		{none, "firecracker", true, "which Firecracker needs"},
	} {
		if runtime.GOARCH != "amd64" {
			c.want = "only for amd64"
		}
		monitor, emulated, err := chooseMonitor(c.virtualization, c.named, c.allow)
		if got := fmt.Sprintln(monitor, emulated, err); !strings.Contains(got, c.want) || (err == nil) == (monitor == "") {
			t.Errorf("%+v: %s", c, got)
		}
	}
}

func TestTenantsAreNotToldOfTheHostsPaths(t *testing.T) {
	for reason, want := range map[error]string{
		errors.New("there is no /dev/kvm"):             "there is no /dev/kvm",
		errors.New("open /srv/cache/lock: denied"):     "it could not be set up; the host's log says why",
		fmt.Errorf("%w: the kernel said no", errTrial): "a trial start failed; the host's log says why",
	} {
		if got := forTenants(reason); got != want {
			t.Errorf("%v: %q", reason, got)
		}
	}
}
