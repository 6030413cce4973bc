package history

import (
	"cmp"
	"slices"
	"strconv"
	"time"
)

// egressMemory is how much of its decisions an egress that dies may take along.
const egressMemory = time.Minute

// logged counts entries by their tenant, their type and what they are about.
type logged map[[3]string]int

func (c *checker) index() logged {
	index, ids := logged{}, map[string]bool{}
	for tenant, entries := range c.Books.Logs {
		for _, e := range entries {
			if ids[e.ID] {
				c.report(AuditTwice, "%s, a %s, is logged again", e.ID, e.Type)
			}
			ids[e.ID] = true
			about, times := cmp.Or(e.Details["approval"], e.RunID, e.SandboxID), 1
			switch e.Type {
			case "sandbox.created", "sandbox.ended", "usage.metered":
				about = e.SandboxID
			case "tool.called", "tool.finished":
				about = e.Details["call"]
			case "file.written":
				about = e.Details["path"]
			case "egress.allowed":
				if about = e.SandboxID; e.Details["secret"] == "" {
					continue
				}
				times, _ = strconv.Atoi(e.Details["count"])
			}
			index[[3]string{tenant, e.Type, about}] += times
		}
	}
	return index
}

// logs checks that the audit log has all that a client, the origin or the API knows to have happened.
func (c *checker) logs() {
	if c.Books.Unlogged > 0 {
		c.report(AuditLost, "the ledger holds back or has set aside %d events", c.Books.Unlogged)
	}
	index := c.index()
	count := func(tenant, kind, about string) int { return index[[3]string{tenant, kind, about}] }
	some := func(tenant, kind, about string) {
		if count(tenant, kind, about) == 0 {
			c.report(AuditLost, "%s has no %s of %s", tenant, kind, about)
		}
	}
	one := func(tenant, kind, about string) {
		if some(tenant, kind, about); count(tenant, kind, about) > 1 {
			c.report(AuditTwice, "%s has %d times %s of %s", tenant, count(tenant, kind, about), kind, about)
		}
	}
	for name, tenant := range c.End.Tenants {
		for _, sandbox := range tenant.Sandboxes {
			one(name, "sandbox.created", sandbox.Id)
			one(name, "sandbox.ended", sandbox.Id)
		}
		for _, run := range tenant.Runs {
			one(name, "run.started", run.Id)
			one(name, "run.finished", run.Id)
		}
	}
	sent := c.sentBySandbox()
	for op := range c.acknowledged(Run, Create, Put, Approve, Deny, Shell, Connector) {
		switch op.Kind {
		case Run, Create:
			// A lost sandbox has no last reading, and a young one no other.
			if c.sandboxes[op.Sandbox].GetEnding() != "lost" && !c.hostDied(op.Sandbox, op.Began, func(f Fault) bool { return f.Harm == Rebooted }) {
				some(op.Tenant, "usage.metered", op.Sandbox)
			}
			due := slices.DeleteFunc(slices.Clone(sent[op.Sandbox]), func(a Arrival) bool {
				return c.hostDied(op.Sandbox, a.At, func(f Fault) bool { return f.EndsEgress && f.Began.Before(a.At.Add(egressMemory)) })
			})
			if got := count(op.Tenant, "egress.allowed", op.Sandbox); got < len(due) {
				c.report(AuditLost, "%s sent its secret %d times, and egress.allowed counts %d", op.Sandbox, len(due), got)
			}
		case Put:
			some(op.Tenant, "file.written", "/workspace/"+op.Token)
		case Approve:
			one(op.Tenant, "approval.requested", op.Approval)
			one(op.Tenant, "approval.approved", op.Approval)
		case Deny:
			one(op.Tenant, "approval.requested", op.Approval)
			one(op.Tenant, "approval.denied", op.Approval)
		default:
			some(op.Tenant, "tool.called", op.Call)
			some(op.Tenant, "tool.finished", op.Call)
		}
	}

	// A write can have had several approvals, of which one let it out.
	accounted := map[string]bool{}
	for _, op := range c.Ops {
		if op.Kind == Approve && count(op.Tenant, "grant.spent", op.Approval) > 0 &&
			count(op.Tenant, "write.answered", op.Approval)+count(op.Tenant, "write.unknown", op.Approval) > 0 {
			accounted[op.Token] = true
		}
	}
	for _, arrival := range c.Arrivals {
		if !accounted[arrival.Token] {
			c.report(AuditLost, "the write %s arrived, and the log lacks its grant.spent or its outcome", arrival.Token)
		}
	}
}

// hostDied reports whether a sandbox's host met a deadly fault that was not over at since, and began before the sandbox's end.
func (c *checker) hostDied(id string, since time.Time, deadly func(Fault) bool) bool {
	sandbox := c.sandboxes[id]
	return slices.ContainsFunc(c.Faults, func(f Fault) bool {
		// What a host has yet to report of a sandbox outlasts that by a moment.
		return deadly(f) && f.Host == sandbox.GetHostId() && since.Before(f.Healed) && f.Began.Before(sandbox.GetEndedAt().AsTime().Add(c.Lease))
	})
}
