package history

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// Rule names the promise that a [Violation] breaks.
type Rule string

const (
	Forgotten       Rule = "sandbox forgotten"
	Unfenced        Rule = "sandbox outlived its end"
	Repeated        Rule = "request carried out twice"
	QuotaPassed     Rule = "quota passed"
	QuotaLeaked     Rule = "quota leaked"
	WriteTwice      Rule = "write sent twice"
	WriteUnapproved Rule = "write unapproved"
	WrongAnswer     Rule = "wrong answer"
	AuditLost       Rule = "audit event lost"
	AuditTwice      Rule = "audit event twice"
	WrongCharge     Rule = "wrong charge"
	NoProgress      Rule = "too little progress"
	NoFailover      Rule = "no failover"
	NoRecovery      Rule = "no recovery"
)

// Violation is one broken promise.
type Violation struct {
	Rule   Rule
	Detail string
}

func (v Violation) String() string { return string(v.Rule) + ": " + v.Detail }

// Check returns every promise that the history breaks, in an order that depends on nothing else.
func Check(h *History) []Violation {
	c := &checker{History: h, sandboxes: map[string]*v1.Sandbox{}, runs: map[string]*v1.Run{}}
	for _, tenant := range h.End.Tenants {
		for _, sandbox := range tenant.Sandboxes {
			c.sandboxes[sandbox.Id] = sandbox
		}
		for _, run := range tenant.Runs {
			c.runs[run.Id] = run
		}
	}
	c.found = slices.Concat(Unsettled(h.Rest), Unsettled(h.End))
	for _, rule := range []func(){c.endings, c.contents, c.repeats, c.quotas, c.writes, c.logs, c.charges, c.progress} {
		rule()
	}
	slices.SortFunc(c.found, func(a, b Violation) int { return strings.Compare(a.String(), b.String()) })
	return slices.Compact(c.found)
}

type checker struct {
	*History
	findings
	// sandboxes and runs are as at the end, by id.
	sandboxes map[string]*v1.Sandbox
	runs      map[string]*v1.Run
}

type findings struct{ found []Violation }

func (f *findings) report(rule Rule, format string, args ...any) {
	f.found = append(f.found, Violation{rule, fmt.Sprintf(format, args...)})
}

// acknowledged yields the acknowledged ops of the kinds.
func (h *History) acknowledged(kinds ...Kind) iter.Seq[Op] {
	return func(yield func(Op) bool) {
		for _, op := range h.Ops {
			if op.Outcome == Acknowledged && slices.Contains(kinds, op.Kind) && !yield(op) {
				return
			}
		}
	}
}
