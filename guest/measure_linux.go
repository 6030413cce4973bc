package guest

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
)

// measure leaves at zero what a policy's file rules hide.
func (r *rules) measure() *guestv1.Space {
	space := &guestv1.Space{}
	var fs unix.Statfs_t
	if unix.Statfs("/workspace", &fs) == nil {
		space.UsedBytes, space.LimitBytes = (fs.Blocks-fs.Bfree)*uint64(fs.Bsize), fs.Blocks*uint64(fs.Bsize)
	}
	if r.kernel != nil {
		space.MemoryBytes = usedMemory()
	}
	return space
}

// usedMemory leaves out what the kernel can take back.
func usedMemory() uint64 {
	text, _ := os.ReadFile("/proc/meminfo")
	kib := map[string]uint64{}
	for line := range strings.Lines(string(text)) {
		if fields := strings.Fields(line); len(fields) > 1 {
			kib[fields[0]], _ = strconv.ParseUint(fields[1], 10, 64)
		}
	}
	return (kib["MemTotal:"] - min(kib["MemTotal:"], kib["MemAvailable:"])) << 10
}
