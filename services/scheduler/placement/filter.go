package placement

import (
	"slices"

	"github.com/glovebox-dev/glovebox/internal/fleet"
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

// filter gives the first reason that rules a host out.
func filter(h *Host, r *Request) (reason Reason, ruledOut bool) {
	if !slices.Contains(h.kind.isolations, r.GetIsolation()) {
		return NoIsolation, true
	}
	switch verdict := h.verdict(r); {
	case verdict == fleet.Never:
		return OtherTenancy, true
	case r.GetSnapshotFormat() != "" && r.GetSnapshotFormat() != h.kind.runtime(r).snapshotFormat:
		return OtherSnapshotFormat, true
	case r.GetTemplate() != "" && !slices.Contains(h.kind.templates, r.GetTemplate()):
		return NoTemplate, true
	case r.GetTemplateDigest() != "" && !slices.Contains(h.digests, r.GetTemplateDigest()):
		return NoTemplateDigest, true
	case int64(r.GetMilliCpus()) > 1000*int64(h.kind.cpus):
		return TooFewCPUs, true
	case r.GetMemoryMib() > h.mostMemory:
		return TooLittleMemory, true
	case r.GetDiskMib() > h.mostDisk:
		return TooLittleDisk, true
	case h.cordoned:
		return Cordoned, true
	case verdict == fleet.NotNow:
		return Taken, true
	case verdict == fleet.Await:
		return BeingDrained, true
	case int64(r.GetMemoryMib()) > h.Room():
		return MemoryCommitted, true
	case !h.hasFreeMemory:
		return MemoryInUse, true
	case !h.hasSlot():
		return NoSlot, true
	case r.GetDiskMib() > 0 && int64(r.GetDiskMib()) > h.diskRoom():
		return DiskInUse, true
	}
	return 0, false
}

// Fits reports whether nothing rules the host out.
func (h *Host) Fits(r *Request) bool {
	_, ruledOut := filter(h, r)
	return !ruledOut
}

// FitsWithHeld is [Host.Fits] for the request that room is held for here.
func (h *Host) FitsWithHeld(r *Request) bool {
	freed := Host{outlook: h.outlook, digests: h.digests}
	freed.held = load{}
	return freed.Fits(r)
}

// CanHold reports whether the host holds room for no request, and would take this one if enough sandboxes ended.
func (h *Host) CanHold(r *Request) bool {
	reason, ruledOut := filter(h, r)
	return h.held.sandboxes == 0 && !h.refusing && !r.GetDedicated() && (!ruledOut || reason >= MemoryCommitted)
}
