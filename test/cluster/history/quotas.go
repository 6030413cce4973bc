package history

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Unsettled returns where the quotas, the API's lists, the hosts and the kernel disagree on what lives.
func Unsettled(state State) []Violation {
	var f findings
	placed, live := map[string]int{}, map[string]bool{}
	for name, tenant := range state.Tenants {
		listed := 0
		for _, sandbox := range tenant.Sandboxes {
			if sandbox.EndedAt != nil {
				continue
			}
			listed++
			placed[sandbox.HostId]++
			live[sandbox.Id] = true
			if sandbox.State != "running" || sandbox.Metadata[TokenName] == "" {
				f.report(QuotaLeaked, "%s is %s, and no client waits for it", sandbox.Id, sandbox.State)
			}
		}
		if tenant.Used != listed {
			f.report(QuotaLeaked, "%s has %d live sandboxes, and its quota counts %d", name, listed, tenant.Used)
		}
		for _, run := range tenant.Runs {
			if run.State != "finished" {
				f.report(QuotaLeaked, "%s is still %s", run.Id, run.State)
			}
		}
	}
	for host, count := range placed {
		if state.Reported[host] < count {
			f.report(Forgotten, "the API has %d sandboxes on %s, which has %d", count, host, state.Reported[host])
		}
	}
	for host, count := range state.Reported {
		if count > placed[host] {
			f.report(Unfenced, "%s has %d sandboxes, and the API knows of %d", host, count, placed[host])
		}
	}
	for _, id := range state.Breathing {
		if !live[id] {
			f.report(Unfenced, "%s has ended, and its processes go on", id)
		}
	}
	return f.found
}

// quotas checks that no tenant had more sandboxes at one time than it may. A sandbox surely counts from
// the moment at which it was seen to run until its ended_at, which is read before the commit that frees its quota.
func (c *checker) quotas() {
	type change struct {
		at time.Time
		by int
	}
	changes, counted := map[string][]change{}, map[string]bool{}
	for op := range c.acknowledged(Create, Run) {
		from := op.Ended
		if _, printed, timed := strings.Cut(op.Output, " "); timed {
			nanoseconds, _ := strconv.ParseInt(printed, 10, 64)
			from = time.Unix(0, nanoseconds)
		}
		if until := c.sandboxes[op.Sandbox].GetEndedAt().AsTime(); from.Before(until) && !counted[op.Sandbox] {
			counted[op.Sandbox] = true
			changes[op.Tenant] = append(changes[op.Tenant], change{from, 1}, change{until, -1})
		}
	}
	for tenant, all := range changes {
		slices.SortFunc(all, func(a, b change) int { return cmp.Or(a.at.Compare(b.at), a.by-b.by) })
		live, quota := 0, c.End.Tenants[tenant].Quota
		for _, change := range all {
			if live += change.by; live > quota {
				c.report(QuotaPassed, "%s had %d sandboxes at %s, and may have %d", tenant, live, clock(change.at), quota)
				break
			}
		}
	}
	for op := range c.acknowledged(Count) {
		if quota := c.End.Tenants[op.Tenant].Quota; op.Number > quota {
			c.report(QuotaPassed, "%s counted %d sandboxes, and may have %d", op.Tenant, op.Number, quota)
		}
	}
	sent := c.sentBySandbox()
	for op := range c.acknowledged(Create) {
		if count := len(sent[op.Sandbox]); count > op.Number {
			c.report(QuotaPassed, "%s made %d writes, and may make %d", op.Sandbox, count, op.Number)
		}
	}
}
