package placement

import (
	"slices"

	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// Reason says why a host lost. A greater one came closer to winning.
type Reason int

// A host that loses for one of these could not serve the request even when empty.
const (
	NoIsolation Reason = iota
	OtherTenancy
	OtherSnapshotFormat
	NoTemplate
	NoTemplateDigest
	TooFewCPUs
	TooLittleMemory
	TooLittleDisk
	Cordoned
)

// A host that loses for one of these is full for now.
const (
	Taken Reason = iota + Cordoned + 1
	BeingDrained
	MemoryCommitted
	MemoryInUse
	NoSlot
	DiskInUse
)

// A host that loses for one of these had room, but another was better.
const (
	Refusing Reason = iota + DiskInUse + 1
	NeedsDraining
	Emulating
	MoreUpheaval
	Cold
	Busier
	Tied
)

// filters holds, for each reason that rules a host out, the test that a host must pass.
var filters = [...]func(*Host, *Request) bool{
	NoIsolation: func(h *Host, r *Request) bool {
		return slices.Contains(h.Beat.GetHost().GetIsolations(), r.GetIsolation())
	},
	OtherTenancy: func(h *Host, r *Request) bool { return h.verdict(r) != fleet.Never },
	OtherSnapshotFormat: func(h *Host, r *Request) bool {
		return r.GetSnapshotFormat() == "" || r.GetSnapshotFormat() == h.runtime(r).GetSnapshotFormat()
	},
	NoTemplate: func(h *Host, r *Request) bool { return h.hasTemplate((*gloveboxv1.Template).GetName, r.GetTemplate()) },
	NoTemplateDigest: func(h *Host, r *Request) bool {
		return h.hasTemplate((*gloveboxv1.Template).GetDigest, r.GetTemplateDigest())
	},
	TooFewCPUs: func(h *Host, r *Request) bool {
		return int64(r.GetMilliCpus()) <= 1000*int64(h.Beat.GetHost().GetCpus())
	},
	TooLittleMemory: func(h *Host, r *Request) bool { return r.GetMemoryMib() <= h.mostMemory() },
	TooLittleDisk:   func(h *Host, r *Request) bool { return r.GetDiskMib() <= h.mostDisk() },
	Cordoned:        func(h *Host, _ *Request) bool { return !h.Beat.GetCordon().GetOn() },
	Taken:           func(h *Host, r *Request) bool { return h.verdict(r) != fleet.NotNow },
	BeingDrained:    func(h *Host, r *Request) bool { return h.verdict(r) != fleet.Await },
	MemoryCommitted: func(h *Host, r *Request) bool {
		return h.committedWith(r) <= int64(h.Beat.GetHost().GetCapacityMib())
	},
	MemoryInUse: func(h *Host, _ *Request) bool { return h.Beat.GetHost().GetFreeMib() > 0 },
	NoSlot:      func(h *Host, _ *Request) bool { return h.Reserved.Sandboxes < int64(h.Beat.GetFreeSlots()) },
	DiskInUse: func(h *Host, r *Request) bool {
		return r.GetDiskMib() == 0 || h.Reserved.DiskMiB+int64(r.GetDiskMib()) <= int64(h.Beat.GetFreeDiskMib())
	},
}

func filter(host *Host, request *Request) (reason Reason, ruledOut bool) {
	for reason, passes := range filters {
		if !passes(host, request) {
			return Reason(reason), true
		}
	}
	return 0, false
}

func (h *Host) mostMemory() uint32 {
	return min(h.Beat.GetMemoryMib(), h.Beat.GetHost().GetCapacityMib())
}

func (h *Host) mostDisk() uint32 { return max(h.PeakDiskMiB, h.Beat.GetFreeDiskMib()) }

// runtime is what the host says of the request's isolation, or nil.
func (h *Host) runtime(r *Request) *gloveboxv1.Runtime {
	for _, runtime := range h.Beat.GetHost().GetRuntimes() {
		if runtime.GetIsolation() == r.GetIsolation() {
			return runtime
		}
	}
	return nil
}

// hasTemplate reports whether nothing is wanted, or some template's field is as wanted.
func (h *Host) hasTemplate(field func(*gloveboxv1.Template) string, wanted string) bool {
	return wanted == "" || slices.ContainsFunc(h.Beat.GetHost().GetTemplates(), func(t *gloveboxv1.Template) bool { return field(t) == wanted })
}
