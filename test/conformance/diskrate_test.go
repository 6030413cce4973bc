package conformance

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/glovebox-dev/glovebox/test/stack"
)

// A kernel of its own has no device of the host's to show.
func TestADisksSpeedIsLimitedWhileItIsTheSandboxs(t *testing.T) {
	t.Parallel()
	if ownKernel() {
		return
	}
	b := newBox(t, options{DiskMiB: 16})
	device := strings.TrimSpace(b.output(t, sh(`stat -c %Hd:%Ld .`)))
	folder, version := cgroupOf(t, b.resident(t, "user"), "blkio")
	if version == 2 {
		stack.Contains(t, readHost(t, filepath.Dir(folder)+"/io.max"), device+" rbps=268435456 wbps=268435456 riops=20000 wiops=20000")
		return
	}
	limits := func(kind string) string {
		return "\n" + readHost(t, "/sys/fs/cgroup/blkio/blkio.throttle."+kind+"_device")
	}
	for kind, want := range map[string]string{"read_bps": "268435456", "write_bps": "268435456", "read_iops": "20000", "write_iops": "20000"} {
		stack.Contains(t, limits(kind), "\n"+device+" "+want)
	}
	backing := "/sys/dev/block/" + device + "/loop/backing_file"
	own := readHost(t, backing)
	check(t, stack.ErrOf(b.Kill(bounded(t))))
	eventually(t, "the device is free of its limit, or another sandbox's", func() bool {
		file, err := os.ReadFile(backing)
		return !strings.Contains(limits("write_bps"), "\n"+device+" ") || err == nil && !strings.Contains(string(file), own)
	})
}
