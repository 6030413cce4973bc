package compute

import (
	"slices"
	"time"

	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// hostRecords is what is known of one host. The rows were read after the
// inventory was taken, so whatever the host has and they lack has ended.
type hostRecords struct {
	// inventory is nil if the host did not answer. It was asked for at askedAt.
	inventory *hostv1.InventoryResponse
	askedAt   time.Time
	sandboxes []db.AllLiveSandboxesRow
	runs      []db.AllUnfinishedRunsRow
}

// chore is one thing to do so that a host and the database agree.
type chore struct {
	kind             choreKind
	tenant           string
	sandboxID, runID string
	// status is the host's view of the sandbox, if it has one.
	status  *hostv1.SandboxStatus
	askedAt time.Time
	// turn is that of the sandbox's row. The chore is void in another.
	turn int64
}

type choreKind int

const (
	// The host has started or ended a sandbox, and the row does not say so.
	recordStarted choreKind = iota
	recordEnded
	// The host has moved a sandbox's deadline.
	recordExtended
	// The host keeps an expired sandbox for its /outputs.
	closeExpired
	// The sandbox's task has stopped or its tenant is deleted.
	killDoomed
	// The host does not have a sandbox that it should.
	buryMissing
	// The host has a run's result, or should have the run and does not.
	finalizeRun
	// The host is gone.
	loseSandbox
	loseRun
	// The host has something that the database has ended or never knew.
	releaseSandbox
	releaseRun
	// The host keeps a sandbox paused that should run, or has one that should pause.
	letGoOn
	pauseIdle
	pauseDue
)

// reconcile compares a host with the database. gone reports whether what the
// host was given at some time has gone with the host.
func reconcile(host hostRecords, gone func(given time.Time) bool) []chore {
	statuses, runEnded := map[string]*hostv1.SandboxStatus{}, map[string]bool{}
	for _, status := range host.inventory.GetSandboxes() {
		statuses[status.Id] = status
		for _, id := range status.RunningRuns {
			runEnded[id] = false
		}
		for _, id := range status.EndedRuns {
			runEnded[id] = true
		}
	}
	overdue := func(given time.Time) bool { return host.inventory != nil && host.askedAt.Sub(given) > startGrace }

	var chores []chore
	needed := map[string]bool{} // ids of the sandboxes and runs that the host must not forget
	for _, run := range host.runs {
		needed[run.ID], needed[run.SandboxID] = true, true
		todo := chore{tenant: run.Tenant, sandboxID: run.SandboxID, runID: run.ID}
		switch ended, listed := runEnded[run.ID]; {
		case ended:
			todo.kind = finalizeRun
		case gone(run.CreatedAt):
			todo.kind = loseRun
		case !listed && overdue(run.CreatedAt):
			todo.kind = finalizeRun
		default:
			continue
		}
		chores = append(chores, todo)
	}
	for _, row := range host.sandboxes {
		sandbox, status := row.Sandbox, statuses[row.Sandbox.ID]
		needed[sandbox.ID] = true
		if sandbox.Phase != "" { // Its runs' rows may name no host, though this one has them.
			for _, id := range slices.Concat(status.GetRunningRuns(), status.GetEndedRuns()) {
				needed[id] = true
			}
		}
		if sandbox.Phase == phaseResuming || sandbox.MovedAt != nil && sandbox.MovedAt.After(host.askedAt) {
			continue // The inventory may show what the host had of it before its pause.
		}
		todo := chore{tenant: sandbox.Tenant, sandboxID: sandbox.ID, status: status, askedAt: host.askedAt, turn: sandbox.Turn}
		// Finishing a single run ends its sandbox, so such a sandbox needs no ending of its own.
		switch shared := !sandbox.SingleRun; {
		case shared && status.GetEnding() != "":
			todo.kind = recordEnded
		case shared && gone(placedAt(sandbox)):
			todo.kind = loseSandbox
		case shared && status == nil && overdue(placedAt(sandbox)):
			todo.kind = buryMissing
		case row.Doomed && host.inventory != nil:
			todo.kind = killDoomed
		case status.GetClosing():
			todo.kind = closeExpired
		case !sandbox.Started && status.GetStarted() != nil && status.Ending == "":
			todo.kind = recordStarted
		case sandbox.Phase == "" && status.GetPaused():
			todo.kind = letGoOn
		case sandbox.Phase == "" && status.GetDue():
			todo.kind = pauseDue
		case extended(sandbox, status):
			todo.kind = recordExtended
		case sandbox.Phase == "" && status.GetIdle():
			todo.kind = pauseIdle
		default:
			continue
		}
		chores = append(chores, todo)
	}
	return append(chores, leftovers(host.inventory, needed)...)
}

// extended allows for the database's coarser clock.
func extended(sandbox db.Sandbox, status *hostv1.SandboxStatus) bool {
	expires := status.GetStarted().GetExpiresAt()
	return expires != nil && expires.AsTime().Sub(sandbox.ExpiresAt).Abs() > time.Millisecond
}

func leftovers(inventory *hostv1.InventoryResponse, needed map[string]bool) (chores []chore) {
	for _, status := range inventory.GetSandboxes() {
		if !needed[status.Id] {
			chores = append(chores, chore{kind: releaseSandbox, sandboxID: status.Id, status: status})
			continue
		}
		for _, ids := range [][]string{status.RunningRuns, status.EndedRuns} {
			for _, id := range ids {
				if !needed[id] {
					chores = append(chores, chore{kind: releaseRun, sandboxID: status.Id, runID: id, status: status})
				}
			}
		}
	}
	return chores
}
