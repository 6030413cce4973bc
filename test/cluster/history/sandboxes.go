package history

import (
	"slices"
	"strings"
	"time"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// endings checks that each acknowledged sandbox lived until its owner or its host's fate ended it, and no longer.
func (c *checker) endings() {
	firstKill := map[string]time.Time{}
	for _, op := range c.Ops {
		if _, seen := firstKill[op.Sandbox]; op.Kind == Kill && !seen {
			firstKill[op.Sandbox] = op.Began
		}
	}
	for op := range c.acknowledged(Create, Run) {
		sandbox := c.sandboxes[op.Sandbox]
		if sandbox == nil {
			c.report(Forgotten, "%s was acknowledged, and the API does not list it", op.Sandbox)
			continue
		}
		asked, wasAsked := firstKill[sandbox.Id]
		switch ended := sandbox.EndedAt.AsTime(); {
		case op.Kind == Run:
		case sandbox.EndedAt == nil:
			c.report(Unfenced, "%s is %s after the last kill", sandbox.Id, sandbox.State)
		case wasAsked && !ended.Before(asked):
		case sandbox.Ending != "lost":
			c.report(Forgotten, "%s ended %s, and nobody had asked", sandbox.Id, sandbox.Ending)
		case !c.hostFailed(sandbox):
			c.report(Forgotten, "%s was lost at %s, while its host %s was well", sandbox.Id, clock(ended), sandbox.HostId)
		}
	}
	for op := range c.acknowledged(Command) {
		live := func(s *v1.Sandbox) bool { return s.Id == op.Sandbox && s.EndedAt == nil }
		if slices.ContainsFunc(c.Rest.Tenants[op.Tenant].Sandboxes, live) && !slices.Contains(c.Rest.Breathing, op.Sandbox) {
			c.report(Forgotten, "%s is live, and its processes are gone", op.Sandbox)
		}
	}
	for _, op := range c.Ops {
		sandbox := c.sandboxes[op.Sandbox]
		if sandbox == nil || !slices.Contains([]Kind{Command, Tally, Put, Get, Kill}, op.Kind) {
			continue
		}
		afterwards := sandbox.EndedAt != nil && op.Asked.After(sandbox.EndedAt.AsTime())
		switch {
		case op.Code == "not_found" && (sandbox.EndedAt == nil || op.Ended.Before(sandbox.EndedAt.AsTime())) && !c.hostFailed(sandbox):
			c.report(Forgotten, "the %s %s in the live %s met: %s", op.Kind, op.Token, sandbox.Id, op.Reason)
		case op.Outcome == Acknowledged && op.Kind == Command && afterwards:
			c.report(Unfenced, "%s ran the command %s after it had ended %s", sandbox.Id, op.Token, sandbox.Ending)
		}
	}
}

// hostFailed reports whether a fault explains a lost sandbox. A host is out of touch for longer than its
// fault lasts, by the time that its connections take to recover, which may be as long again.
func (c *checker) hostFailed(sandbox *v1.Sandbox) bool {
	ended := sandbox.GetEndedAt().AsTime()
	return sandbox.GetEnding() == "lost" && slices.ContainsFunc(c.Faults, func(f Fault) bool {
		fatal := f.Harm == Rebooted || f.Harm != DiskFull && !f.EndsEgress && f.Healed.Sub(f.Began) >= c.Lease/2
		return fatal && f.Host == sandbox.HostId && sandbox.CreatedAt.AsTime().Before(f.Healed) && f.Began.Before(ended) && ended.Before(f.Healed.Add(2*c.Lease))
	})
}

// contents checks what commands printed, and that a sandbox kept what was done in it.
func (c *checker) contents() {
	for op := range c.acknowledged(Run, Command, Get, Shell) {
		if printed, _, _ := strings.Cut(op.Output, " "); printed != op.Token {
			c.report(WrongAnswer, "the %s %s gave %q", op.Kind, op.Token, op.Output)
		}
	}
	for op := range c.acknowledged(Run, Command) {
		if run := c.runs[op.Run]; run.GetEnding() != "exited" {
			c.report(Forgotten, "%s was acknowledged as exited, and the API has {%v}", op.Run, run)
		}
	}
	commands := map[string][]Op{}
	for op := range c.acknowledged(Command) {
		commands[op.Sandbox] = append(commands[op.Sandbox], op)
	}
	lost := map[string]bool{}
	for _, run := range c.runs {
		lost[run.Tag] = lost[run.Tag] || run.Ending == "lost"
	}
	for tally := range c.acknowledged(Tally) {
		ran := map[string]int{}
		for token := range strings.FieldsSeq(tally.Output) {
			if ran[token]++; ran[token] == 2 {
				c.report(Repeated, "the command %s ran twice in %s", token, tally.Sandbox)
			}
			if lost[token] && !c.hostFailed(c.sandboxes[tally.Sandbox]) {
				c.report(Forgotten, "the command %s ran in %s, whose host was well, and ended lost", token, tally.Sandbox)
			}
		}
		for _, op := range commands[tally.Sandbox] {
			if op.Ended.Before(tally.Began) && ran[op.Token] == 0 {
				c.report(Forgotten, "%s has no trace of the command %s", op.Sandbox, op.Token)
			}
		}
	}
}

// repeats checks that an Idempotency-Key made one thing. A start that failed or was lost gives its key back.
func (c *checker) repeats() {
	made := map[string]string{}
	note := func(token, id string) {
		if other, seen := made[token]; seen && other != id {
			c.report(Repeated, "the request %s made both %s and %s", token, min(id, other), max(id, other))
		}
		made[token] = id
	}
	for op := range c.acknowledged(Create) {
		note(op.Token, op.Sandbox)
	}
	for op := range c.acknowledged(Run, Command) {
		note(op.Token, op.Run)
	}
	for _, tenant := range c.End.Tenants {
		for _, sandbox := range tenant.Sandboxes {
			if token := sandbox.Metadata[TokenName]; token != "" && sandbox.Ending != "failed" && sandbox.Ending != "lost" {
				note(token, sandbox.Id)
			}
		}
		for _, run := range tenant.Runs {
			if run.Tag != "" {
				note(run.Tag, run.Id)
			}
		}
	}
}

func clock(t time.Time) string { return t.UTC().Format("15:04:05.000") }
