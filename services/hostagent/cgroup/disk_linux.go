package cgroup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// DiskRate bounds a block device in each direction, for each second. Its zero value is no bound.
type DiskRate struct{ Bytes, Operations uint64 }

// DiskController names the controller that limits disks, if the kernel offers one.
func DiskController() (string, error) {
	offered, _ := os.ReadFile(Root + "/cgroup.controllers")
	if slices.Contains(strings.Fields(string(offered)), "io") {
		return "io", nil
	} else if _, err := os.Stat(Root + "/blkio/blkio.throttle.write_bps_device"); err == nil && offered == nil {
		return "blkio", nil
	}
	return "", errors.New("a process sandbox's disk runs at any speed, and can slow its neighbours")
}

// LimitDisk has no group of the sandbox's to use, since v1 counts writeback to the root, whoever wrote the pages.
// The device is the sandbox's alone, so it is limited in the root, and in the group that commands inherit from this process.
func (v1) LimitDisk(_, device string, rate DiskRate) error {
	var settings []setting
	for _, direction := range []string{"read", "write"} {
		settings = append(settings,
			setting{file: "blkio.throttle." + direction + "_bps_device", value: fmt.Sprint(device, " ", rate.Bytes)},
			setting{file: "blkio.throttle." + direction + "_iops_device", value: fmt.Sprint(device, " ", rate.Operations)})
	}
	own, err := os.ReadFile("/proc/self/cgroup")
	for line := range strings.Lines(string(own)) {
		if _, group, found := strings.Cut(strings.TrimSpace(line), ":blkio:"); found && group != "/" {
			err = apply(Root+"/blkio"+group, settings...)
		}
	}
	return errors.Join(err, apply(Root+"/blkio", settings...))
}

// LimitDisk turns the io controller on only now, so that a host without disks pays nothing for it.
func (t v2) LimitDisk(name, device string, rate DiskRate) error {
	enable := setting{file: "cgroup.subtree_control", value: "+io"}
	if err := errors.Join(apply(filepath.Dir(t.top), enable), apply(t.top, enable)); err != nil {
		return err
	}
	bound := func(most uint64) string {
		if most == 0 {
			return "max"
		}
		return strconv.FormatUint(most, 10)
	}
	return write(t.top+"/"+name+"/io.max", fmt.Sprintf("%s rbps=%[2]s wbps=%[2]s riops=%[3]s wiops=%[3]s", device, bound(rate.Bytes), bound(rate.Operations)))
}
