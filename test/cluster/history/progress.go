package history

import (
	"slices"
	"strings"
	"time"
)

// work is what a cluster that serves gets done. Between them, these need every part.
var work = []Kind{Run, Create, Command, Put, Get, Kill, Write, Connector, Shell, Receipt}

// Idle names the work that was not both first asked for and acknowledged between a fault's start and a time.
// It also names each replica that ran no command and each host that sent no write, but for the part that is harmed.
func (h *History) Idle(f Fault, until time.Time) []string {
	harmed, _, _ := strings.Cut(f.Part, " ")
	return slices.DeleteFunc(h.Unrecovered(f.Began, until), func(name string) bool { return name == harmed || name == f.Host })
}

// Unrecovered is [History.Idle] between two times, with no part excused.
func (h *History) Unrecovered(from, until time.Time) []string {
	done := map[string]bool{}
	for _, op := range slices.Backward(h.Ops) {
		if op.Ended.Before(from) {
			break
		}
		if op.Outcome == Acknowledged && !op.Asked.Before(from) && !op.Ended.After(until) {
			done[string(op.Kind)] = true
			done[op.Replica] = done[op.Replica] || op.Kind == Command || op.Kind == Shell
			done[op.Host] = done[op.Host] || op.Kind == Write
		}
	}
	var wanted []string
	for _, kind := range work {
		wanted = append(wanted, string(kind))
	}
	return slices.DeleteFunc(slices.Concat(wanted, h.Replicas, h.Hosts), func(name string) bool { return done[name] })
}

// Untried names what the load has yet to meet, and without which a rule would hold for lack of cases.
func (h *History) Untried() []string {
	const (
		quota     = "a refusal for quota"
		limit     = "a refusal at the limit of writes"
		denial    = "a denied write"
		silence   = "an unanswered write"
		newCreate = "a repeated create"
		newWrite  = "a repeated write"
		tally     = "a tally"
	)
	met, done, decided := map[string]bool{}, map[[2]string]bool{}, map[string]bool{}
	for _, op := range h.Ops {
		decided[op.Token] = decided[op.Token] || op.Kind == Approve || op.Kind == Deny
	}
	for _, op := range h.Ops {
		request, acknowledged := [2]string{string(op.Kind), op.Token}, op.Outcome == Acknowledged
		for name, is := range map[string]bool{
			quota:     op.Code == "resource_exhausted" && strings.Contains(op.Reason, "max_sandboxes"),
			limit:     op.MetWriteLimit(),
			denial:    op.Kind == Deny && acknowledged,
			silence:   op.Code == "approval_pending" && !decided[op.Token],
			newCreate: op.Kind == Create && acknowledged && done[request],
			newWrite:  op.Kind == Write && acknowledged && done[request],
			tally:     op.Kind == Tally && acknowledged,
		} {
			met[name] = met[name] || is
		}
		done[request] = done[request] || acknowledged
	}
	return slices.DeleteFunc([]string{quota, limit, denial, silence, newCreate, newWrite, tally}, func(name string) bool { return met[name] })
}

// MetWriteLimit reports whether the gate refused a write because its task had made all that it may.
func (op Op) MetWriteLimit() bool {
	return op.Kind == Write && op.Outcome == Refused && strings.Contains(op.Reason, "limits.writes")
}

// progress checks that the history means something: the load worked before, between and after the faults,
// and during those that the cluster is built to hide.
func (c *checker) progress() {
	if len(c.Faults) == 0 || len(c.Ops) == 0 {
		c.report(NoProgress, "there were %d faults and %d operations", len(c.Faults), len(c.Ops))
		return
	}
	if lacking := append(c.Unrecovered(time.Time{}, c.Faults[0].Began), c.Untried()...); len(lacking) > 0 {
		c.report(NoProgress, "the load did without %s", strings.Join(lacking, ", "))
	}
	for i, fault := range c.Faults {
		next := c.Ops[len(c.Ops)-1].Ended
		if i+1 < len(c.Faults) {
			next = c.Faults[i+1].Began
		}
		if idle := c.Idle(fault, fault.Healed); fault.Redundant && len(idle) > 0 {
			c.report(NoFailover, "with %s, nothing came of %s", fault, strings.Join(idle, ", "))
		}
		if idle := c.Unrecovered(fault.Healed, next); len(idle) > 0 {
			c.report(NoRecovery, "after %s, nothing came of %s", fault, strings.Join(idle, ", "))
		}
		if fault.Harm == Away && !c.lostDuring(fault) {
			c.report(NoFailover, "with %s, none of its sandboxes became lost", fault)
		}
		if fault.Harm == DiskFull && !c.Felt(fault.Host, fault.Began, fault.Healed) {
			c.report(NoProgress, "with %s, it refused nothing", fault)
		}
	}
}

func (c *checker) lostDuring(fault Fault) bool {
	for op := range c.acknowledged(Create) {
		sandbox := c.sandboxes[op.Sandbox]
		if ended := sandbox.GetEndedAt().AsTime(); op.Host == fault.Host && sandbox.GetEnding() == "lost" && ended.After(fault.Began) && ended.Before(fault.Healed) {
			return true
		}
	}
	return false
}

// Felt reports whether a command on a host was refused for a full disk between two times.
func (h *History) Felt(host string, from, until time.Time) bool {
	return slices.ContainsFunc(h.Ops, func(op Op) bool {
		return op.Kind == Command && op.Host == host && strings.Contains(op.Reason, "disk is full") && op.Began.After(from) && op.Ended.Before(until)
	})
}
