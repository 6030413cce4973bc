package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/glovebox-dev/glovebox/services/hostagent/cgroup"
)

// gauge is one thing that an instance could leak, and who holds it.
type gauge struct{ kind, owner string }

func (g gauge) compare(other gauge) int {
	return cmp.Or(cmp.Compare(g.kind, other.kind), cmp.Compare(g.owner, other.owner))
}

// memoryGauge is in MiB. It is what processes have made themselves, without files and shared buffers.
const memoryGauge = "memory"

type census map[gauge]float64

// String has each kind's total.
func (c census) String() string {
	totals := map[string]float64{}
	for g, figure := range c {
		totals[g.kind] += figure
	}
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(totals)) {
		parts = append(parts, fmt.Sprintf("%s %.0f", kind, totals[kind]))
	}
	return strings.Join(parts, ", ")
}

func (g *instance) census(ctx context.Context) (census, error) {
	status, err := g.Status(ctx)
	if err != nil {
		return nil, err
	}
	c := census{}
	for name, pid := range status.PIDs {
		c.count(name, fmt.Sprint("/proc/", pid))
	}
	backends, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", status.PIDs["postgres"]))
	for pid := range strings.FieldsSeq(string(backends)) {
		c.count("postgres", "/proc/"+pid)
	}
	for _, process := range g.sandboxProcesses() {
		c.count("sandboxes", process)
	}
	mounts, err := os.ReadFile(fmt.Sprintf("/proc/%d/mountinfo", status.PIDs["hostagent"]))
	c[gauge{"mounts", "hostagent"}] = float64(bytes.Count(mounts, []byte(g.HostID)))
	v1Trees, _ := filepath.Glob(cgroup.Root + "/*/glovebox-" + g.HostID)
	for _, tree := range append(v1Trees, cgroup.Root+"/glovebox-"+g.HostID) {
		_ = filepath.WalkDir(tree, func(_ string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				c[gauge{"cgroups", "hostagent"}]++
			}
			return nil
		})
	}
	return c, err
}

// count takes a process that has just ended as empty.
func (c census) count(owner, process string) {
	memory, _ := kibibytes(process+"/status", "RssAnon")
	descriptors, _ := os.ReadDir(process + "/fd")
	threads, _ := os.ReadDir(process + "/task")
	c[gauge{memoryGauge, owner}] += memory / 1024
	c[gauge{"descriptors", owner}] += float64(len(descriptors))
	c[gauge{"threads", owner}] += float64(len(threads))
}

// sandboxProcesses are the folders in /proc of all that runs in the instance's sandboxes.
func (g *instance) sandboxProcesses() []string {
	processes, _ := filepath.Glob("/proc/[0-9]*")
	return slices.DeleteFunc(processes, func(process string) bool {
		groups, _ := os.ReadFile(process + "/cgroup")
		return !bytes.Contains(groups, []byte(g.HostID))
	})
}
