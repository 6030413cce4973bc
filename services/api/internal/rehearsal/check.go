package rehearsal

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/policy"
	"github.com/glovebox-dev/glovebox/internal/policy/engine"
	"github.com/glovebox-dev/glovebox/internal/policy/target"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// Case is a permit, and the trusts at which a request must pass. There is at least one.
type Case struct {
	Permit *egressv1.Permit
	Trusts []string
}

// Finding is what egress would do with a request, and for a denial the change that would let it out.
type Finding struct {
	Verdict *v1.EgressVerdict
	// Amended is the policy with Verdict.Rule, and After the verdict under it. Neither is set if no rule would help.
	Amended string
	After   *v1.EgressVerdict
}

// Check judges a request. It offers a rule only once it has seen the request pass with it.
func (c Case) Check(ctx context.Context, t target.Target) (f Finding, err error) {
	if f.Verdict, err = c.verdict(ctx, t); err != nil || f.Verdict.Outcome != Denied {
		return f, err
	}
	v, rule := f.Verdict, f.Verdict.Rule
	v.Rule = ""
	switch {
	case rule == "":
		v.Advice = advice(v, t)
		return f, nil
	case !t.Opaque() && policy.PathsFor(t.Path) == nil:
		v.Advice = "No rule can name just this path. Only one for all the host's paths would allow it."
		return f, nil
	case len(v.Readings) > 0:
		// The rule for /docs/../admin would also let /admin out.
		v.Advice = "Servers read this path in several ways, and a rule for it would allow each as a request of its own. If all are harmless, write that rule by hand."
		return f, nil
	}
	amended, err := policy.Amend(c.Permit.Rules.Policy, rule)
	if err != nil {
		v.Advice = fmt.Sprintf("The rule %s cannot be added: %v.", rule, err)
		return f, nil
	}
	after, err := c.with(func(r *egressv1.Rules) { r.Policy = amended }).verdict(ctx, t)
	switch {
	case err != nil:
		return f, err
	case after.Cause == causeUndeclared:
		v.Advice = fmt.Sprintf("It needs the rule %s, and more: %s. %s", rule, after.Reason, advice(after, t))
	case after.Outcome == Denied:
		v.Advice = fmt.Sprintf("A new rule would not be enough: %s. %s", after.Reason, advice(after, t))
	default:
		v.Rule, v.Advice = rule, "Add the rule to `egress.allow`."
		f.Amended, f.After = amended, after
		after.Warnings = c.cautions(t)
	}
	return f, nil
}

// with returns a copy with changed rules.
func (c Case) with(change func(*egressv1.Rules)) Case {
	c.Permit = proto.CloneOf(c.Permit)
	change(c.Permit.Rules)
	return c
}

// verdict returns a denial at any of the trusts, by choice one that no rule would mend.
func (c Case) verdict(ctx context.Context, t target.Target) (worst *v1.EgressVerdict, _ error) {
	for _, trust := range c.Trusts {
		v, err := c.with(func(r *egressv1.Rules) { r.Trust = trust }).verdictAlone(ctx, t)
		if err != nil {
			return nil, err
		}
		if worst == nil || v.Outcome == Denied && (worst.Outcome != Denied || v.Rule == "") {
			worst = v
		}
	}
	return worst, nil
}

func (c Case) verdictAlone(ctx context.Context, t target.Target) (*v1.EgressVerdict, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	j, err := newJudge(c.Permit)
	if err != nil {
		return nil, err
	}
	v, err := j.verdict(ctx, t)
	if err != nil || v.Cause != engine.CauseCeiling || len(v.Labels) == 0 {
		return v, err
	}
	// A ceiling that has room for the request may lack it only for the labels.
	unlabelled, err := c.with(func(r *egressv1.Rules) { r.Labels = nil }).verdictAlone(ctx, t)
	if err == nil && unlabelled.Cause != engine.CauseCeiling {
		v.Cause = engine.CauseLabel
	}
	return v, err
}

// cautions are what to weigh before adding the rule for a request.
func (c Case) cautions(t target.Target) (notes []string) {
	if labels := c.Permit.Rules.Labels; len(labels) > 0 {
		notes = append(notes, fmt.Sprintf("The rule lets data with the label %s leave for this host. "+
			"Keys that are not cleared can read the task's policy, so its host and path must hold no such data.", strings.Join(labels, " and ")))
	}
	if t.Opaque() {
		return append(notes, "Egress cannot inspect this connection, so the rule lets any bytes out to this port.")
	}
	if t.Protocol == "http" {
		notes = append(notes, "Plain HTTP can be read and changed on its way.")
	}
	parsed, _ := policy.Parse(c.Permit.Rules.Policy) // It has been judged by.
	credentials := parsed.Credentials()
	if i := slices.IndexFunc(credentials, func(c policy.Credential) bool { return policy.HostMatches(c.Host, t.Host) }); i >= 0 {
		notes = append(notes, fmt.Sprintf("The rule sends no secret. Another for this host has `token_scope: %s`; add that if the request needs it.", credentials[i].Scope))
	}
	return notes
}
