package process

import (
	"encoding/json"
	"log/slog"
	"os"
	"strings"

	"github.com/glovebox-dev/glovebox/services/hostagent/cgroup"
)

const disksFile = "/disks.json"

// loopDisk is a loop device, as MAJOR:MINOR, and the name of the file that it was given.
type loopDisk struct{ Device, File string }

// limitDisks comes once they are filled. A kernel that cannot limit a disk still runs the sandbox.
func (i *instance) limitDisks() error {
	if len(i.disks) == 0 {
		return nil
	}
	encoded, err := json.Marshal(i.disks)
	if err != nil {
		return err
	} else if err := os.WriteFile(i.Dir()+disksFile, encoded, 0o600); err != nil {
		return err
	}
	for _, disk := range i.disks {
		if err := i.Cgroups.LimitDisk(i.name, disk.Device, i.DiskRate); err != nil {
			slog.Warn("a disk's speed is not limited", "error", err)
		}
	}
	return nil
}

// recallDisks is for an instance that an earlier process started. Most have none.
func (i *instance) recallDisks() {
	if encoded, err := os.ReadFile(i.Dir() + disksFile); err == nil {
		_ = json.Unmarshal(encoded, &i.disks)
	}
}

// unlimitDisks must come before the guest is killed, while the devices are still its own.
// A limit would slow their last writes, and on cgroups v1 would stay for the next user of each.
func (i *instance) unlimitDisks() {
	for _, disk := range i.disks {
		// If the guest has died, another sandbox may have the device by now.
		if backing, err := os.ReadFile("/sys/dev/block/" + disk.Device + "/loop/backing_file"); err != nil || strings.Contains(string(backing), disk.File) {
			_ = i.Cgroups.LimitDisk(i.name, disk.Device, cgroup.DiskRate{})
		}
	}
}
