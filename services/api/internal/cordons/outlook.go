package cordons

import (
	"slices"

	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/manifest"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// What a drain does with a sandbox, as in [v1.Resident].
const (
	starting = "starting"
	movable  = "movable"
	moving   = "moving"
	paused   = "paused"

	singleRun    = "single_run"
	noMemory     = "no_memory"
	approvedCall = "approved_call"
)

// pausesAtOnce is below the number of snapshots that a host writes at once, since a sandbox stands still while it waits for its turn.
const pausesAtOnce = 2

func outlookOf(sandbox db.Sandbox, host *v1.Host) string {
	// Of a runtime that the host says nothing of, nothing is assumed that could get a sandbox killed.
	filesOnly := slices.ContainsFunc(host.GetRuntimes(), func(r *v1.Runtime) bool {
		return r.Isolation == sandbox.Isolation && r.Unavailable == "" && !slices.Contains(r.Preserves, "memory")
	})
	switch {
	case !sandbox.Started, sandbox.Phase == "resuming":
		return starting
	case sandbox.SingleRun:
		return singleRun
	case filesOnly:
		return noMemory
	case sandbox.Phase == "pausing":
		return moving
	case sandbox.CallApprovalID != "":
		return approvedCall // A snapshot would cut the write that was approved.
	}
	return movable
}

// wouldStrand reports whether there are hosts in service, and none has a sandbox's built-in template. Its host would
// pass as drained, and take the only copy with it. With no host in service, the sandbox waits for its own to come back.
func wouldStrand(sandbox db.Sandbox, live []*hostv1.Heartbeat) (others bool) {
	if !slices.Contains(manifest.BuiltIn, sandbox.Template) {
		return false
	}
	for _, beat := range live {
		if beat.GetCordon().GetOn() {
			continue
		}
		if slices.ContainsFunc(beat.GetHost().GetTemplates(), func(t *v1.Template) bool { return t.Digest == sandbox.TemplateDigest }) {
			return false
		}
		others = true
	}
	return others
}

// nextSteps picks, of the sandboxes on a host that is being drained, those to move and to kill now.
func nextSteps(residents []db.ListResidentsRow, host *v1.Host) (move, kill []db.Sandbox) {
	room := pausesAtOnce
	for _, r := range residents {
		switch outlookOf(r.Sandbox, host) {
		case moving:
			room--
		case movable:
			if !r.Resting {
				move = append(move, r.Sandbox)
			}
		case singleRun, noMemory, approvedCall:
			if r.Overdue {
				kill = append(kill, r.Sandbox)
			}
		}
	}
	return move[:min(len(move), max(room, 0))], kill
}
