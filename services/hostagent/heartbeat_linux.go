package hostagent

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sys/unix"
	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/internal/bus"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

const (
	beatInterval = time.Second
	// beatGap gathers the changes of a busy host into one heartbeat.
	beatGap = 100 * time.Millisecond
)

// changed asks for an early heartbeat.
func (a *agent) changed() {
	select {
	case a.news <- struct{}{}:
	default:
	}
}

// beat publishes heartbeats until ctx ends.
func (a *agent) beat(ctx context.Context, conn *nats.Conn) {
	ticker := time.NewTicker(beatInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-a.news:
			time.Sleep(beatGap)
		}
		a.publish(conn, func(*hostv1.Heartbeat) {})
	}
}

func (a *agent) publish(conn *nats.Conn, adjust func(*hostv1.Heartbeat)) {
	a.measureMemory()
	freeDiskMiB := a.measureDisk()
	load := a.table.Load()
	beat := &hostv1.Heartbeat{
		Host: &gloveboxv1.Host{
			Id:           a.HostID,
			Isolations:   slices.Sorted(maps.Keys(a.runtimes)),
			Cpus:         uint32(len(a.table.CPUs)),
			CapacityMib:  a.table.CapacityMiB,
			CommittedMib: load.CommittedMiB,
			FreeMib:      a.freeMiB.Load(),
			Sandboxes:    load.Sandboxes,
			Dedication:   a.dedication.Report(),
			Pools:        a.table.Pools.Report(),
			Runtimes:     a.describeRuntimes(),
		},
		Address:   a.Address,
		FreeSlots: a.freeSlots(load.Sandboxes),
		MemoryMib: a.memoryMiB,
		Claimed:   load.Claimed,
		Changed:   load.Ended,
		Presets:   a.presets,
		Cordon:    a.cordon.Report(),
		Refusing:  a.spool.Err() != nil || a.lease.Lapsed() || a.handingOver.Load(),

		FreeDiskMib: freeDiskMiB,
	}
	templates, err := a.templates.List()
	if err != nil {
		slog.Warn("cannot list the templates", "error", err)
	}
	for _, t := range templates {
		beat.Host.Templates = append(beat.Host.Templates, &gloveboxv1.Template{Name: t.Name, Digest: t.Digest})
	}
	adjust(beat)
	encoded, err := proto.Marshal(beat)
	if err == nil && conn.IsConnected() { // A heartbeat that waited for a reconnect would be a lie.
		err = conn.Publish(bus.Heartbeat(a.HostID), encoded)
	}
	if err != nil {
		slog.Warn("cannot publish a heartbeat", "error", err)
	}
}

// freeSlots allows for the descriptors that each sandbox takes, in use as well as at rest.
func (a *agent) freeSlots(sandboxes uint32) uint32 {
	const filesEach = 8
	var files unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &files)
	slots := int(min(files.Cur, 1<<30))/filesEach - int(sandboxes)
	for _, rt := range a.runtimes {
		slots = min(slots, rt.FreeSlots())
	}
	return uint32(max(slots, 0))
}

// measureDisk returns the room for scratch disks, and has the host take no new work while its disk is all but full.
func (a *agent) measureDisk() (freeMiB uint32) {
	const spareMiB, leastFree = 1024, 64 << 20
	var disk unix.Statfs_t
	if unix.Statfs(a.DataDir, &disk) != nil {
		return 0
	}
	free, size := disk.Bavail*uint64(disk.Bsize), disk.Blocks*uint64(disk.Bsize)
	// A file system that does not count its inodes reports none at all.
	full := free < min(leastFree, size/20) || disk.Files > 0 && disk.Ffree == 0
	if changed := a.spool.NoteDisk(full); changed && full {
		slog.Error("the disk is full, so this host takes no new work", "folder", a.DataDir)
	} else if changed {
		slog.Info("the disk has room again")
	}
	return uint32(max(free>>20, spareMiB) - spareMiB)
}

// measureMemory notes how much is really free beyond the twentieth that the host keeps for itself.
func (a *agent) measureMemory() {
	available, err := meminfoMiB("MemAvailable")
	if err != nil {
		slog.Warn("cannot measure free memory", "error", err)
	}
	reserve := max(a.memoryMiB/20, 128)
	a.freeMiB.Store(max(available, reserve) - reserve)
}

func meminfoMiB(field string) (uint32, error) {
	info, err := os.ReadFile("/proc/meminfo")
	if err != nil {
		return 0, err
	}
	for line := range bytes.Lines(info) {
		if words := bytes.Fields(line); len(words) > 1 && string(words[0]) == field+":" {
			kib, err := strconv.ParseUint(string(words[1]), 10, 64)
			return uint32(kib >> 10), err
		}
	}
	return 0, fmt.Errorf("/proc/meminfo has no %s", field)
}
