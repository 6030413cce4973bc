package placement

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Impossible reports whether there are hosts, and waiting for room on them would not help.
func (d Decision) Impossible() bool {
	return d.Host == nil && len(d.Losses) > 0 && d.closest() <= Cordoned
}

func (d Decision) closest() (closest Reason) {
	for _, loss := range d.Losses {
		closest = max(closest, loss.Reason)
	}
	return closest
}

var shortages = [Tied + 1]string{
	Taken:           "it takes no new sandbox for now",
	MemoryCommitted: "memory is committed to other sandboxes",
	MemoryInUse:     "no memory is free",
	NoSlot:          "the limit on sandboxes is reached",
	DiskInUse:       "scratch disk space is in use",
}

// Explain tells a tenant why a decision has no host, and names no host and no other tenant.
// What it offers instead comes from the hosts that came closest, so it would work.
func (d Decision) Explain(request *Request) string {
	if len(d.Losses) == 0 {
		return "no host is running"
	}
	var (
		closest               = d.closest()
		full                  []string
		isolations, templates []string
		formats, lacks        []string
		cpus, memory, disk    uint32
	)
	for _, loss := range d.Losses {
		if shortage := shortages[loss.Reason]; shortage != "" && !slices.Contains(full, shortage) {
			full = append(full, shortage)
		}
		if loss.Reason != closest {
			continue
		}
		switch host := loss.Host; closest {
		case NoIsolation:
			isolations, lacks = append(isolations, host.kind.isolations...), append(lacks, host.kind.runtime(request).unavailable)
		case OtherSnapshotFormat:
			formats = append(formats, strconv.Quote(host.kind.runtime(request).snapshotFormat))
		case NoTemplate:
			templates = append(templates, host.kind.templates...)
		default:
			cpus, memory, disk = max(cpus, host.kind.cpus), max(memory, host.mostMemory), max(disk, host.mostDisk)
		}
	}
	switch closest {
	case NoIsolation:
		// Which of them the request may have instead is the API's to say.
		return fmt.Sprintf("isolation %s is not offered by any host%s; %s", request.GetIsolation(), because(lacks), offer(isolations))
	case OtherTenancy:
		if request.GetDedicated() {
			return fmt.Sprintf("trust strict needs a dedicated host, and every host with isolation %s is shared only. An operator can start one with --tenancy any, drain or dedicated", request.GetIsolation())
		}
		return fmt.Sprintf("every host with isolation %s is kept for trust strict. Pass --trust strict, or have an operator start one with --tenancy any, drain or shared", request.GetIsolation())
	case OtherSnapshotFormat:
		return fmt.Sprintf("the snapshot is incompatible with every host: its snapshot format is %q, and hosts with isolation %s have %s. An operator can add a host like the one that took it",
			request.GetSnapshotFormat(), request.GetIsolation(), strings.Join(sortedSet(formats), ", "))
	case NoTemplateDigest:
		return fmt.Sprintf("template digest %s is not on any suitable host. An operator can add a host that has it", request.GetTemplateDigest())
	case NoTemplate:
		templates = slices.DeleteFunc(templates, func(name string) bool { return name == "" }) // Those are of other releases.
		reason := fmt.Sprintf("template %q is not on any host with isolation %s; %s", request.GetTemplate(), request.GetIsolation(), offer(templates))
		if len(templates) > 0 {
			reason += ". Pass --template " + slices.Min(templates)
		}
		return reason
	case TooFewCPUs:
		return fmt.Sprintf("%g CPUs are more than any suitable host has; the most is %d. Pass --cpus %[2]d or less", float64(request.GetMilliCpus())/1000, cpus)
	case TooLittleMemory:
		return fmt.Sprintf("%d MiB of memory is more than any suitable host has; the most is %d MiB. Pass --memory %[2]dMiB or less", request.GetMemoryMib(), memory)
	case TooLittleDisk:
		if disk == 0 {
			return "no suitable host has space for a scratch disk. Leave out --disk"
		}
		return fmt.Sprintf("%d MiB of disk is more than any suitable host has free; the most is %d MiB. Pass --disk %[2]dMiB or less", request.GetDiskMib(), disk)
	case Cordoned:
		return "no host takes this sandbox now: an operator has taken every suitable one out of service. Try again later, or ask an operator to put one back"
	}
	switch {
	case slices.ContainsFunc(d.Losses, Loss.beingDrained):
		return "trust strict needs a dedicated host, and one is still being emptied for this tenant"
	case closest == Taken && request.GetDedicated():
		return "trust strict needs a dedicated host, and no suitable host is empty"
	}
	return "every suitable host is full (" + strings.Join(sortedSet(full), "; ") + ")"
}

// because gives a few of the hosts' own reasons, in brackets.
func because(reasons []string) string {
	const most = 3
	reasons = slices.DeleteFunc(sortedSet(reasons), func(reason string) bool { return reason == "" })
	if len(reasons) == 0 {
		return ""
	}
	return " (" + strings.Join(reasons[:min(len(reasons), most)], "; on another host: ") + ")"
}

func offer(names []string) string {
	if len(names) == 0 {
		return "none is offered. Run `glovebox doctor` on a host"
	}
	return "offered: " + strings.Join(sortedSet(names), ", ")
}

func sortedSet(items []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(items)))
}
