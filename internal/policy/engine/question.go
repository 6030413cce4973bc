package engine

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/glovebox-dev/glovebox/internal/policy"
)

// question is a connection or a request, in normal form.
type question struct {
	host     string
	port     uint16
	protocol string
	// methods is empty for a connection.
	methods []string
	// readings is empty if the path cannot be read, or if no rule looks at it.
	readings []string
	paths    pathFacts
	upgrade  bool
}

func (q question) opaque() bool { return q.protocol == tcp || q.protocol == passthrough }

func (q question) opening() bool { return len(q.methods) == 0 && !q.opaque() }

func (q question) String() string {
	address := net.JoinHostPort(q.host, strconv.Itoa(int(q.port)))
	if len(q.methods) == 0 {
		return "a connection to " + address
	}
	return fmt.Sprintf("%s to %s://%s", strings.Join(q.methods, " as "), q.protocol, address)
}

// input returns the question as the module takes it, without the policy's rules.
func (e *Engine) input(q question, labels []string) object {
	input := object{
		"protocol": ast.StringTerm(q.protocol), "port": number(int(q.port)),
		"methods": set(q.methods...), "within": numberSet(q.paths.within), "touched": numberSet(q.paths.touched),
		"trust": ast.StringTerm(e.trust), "labels": set(labels...),
		"ceilings": e.ceilingRules(q),
	}
	input.flag("opening", q.opening())
	input.flag("opaque", q.opaque())
	input.flag("upgrade", q.upgrade)
	input.flag("unsafe", q.opaque() || q.upgrade || slices.ContainsFunc(q.methods, unsafeMethod))
	return input
}

// answer is a decision with what is needed to compare and finish it. It never changes once cached.
type answer struct {
	Decision
	cause string
	// listed is whether an allow rule matches, whatever else refuses.
	listed bool
	// fix is the rule that would allow the question, as yet without paths.
	fix *policy.Rule
	// closeness grows with how exactly an allowing rule names the host.
	closeness int
}

func refusal(format string, args ...any) *answer {
	return &answer{Decision: Decision{Reason: fmt.Sprintf(format, args...)}}
}

func (e *Engine) ask(ctx context.Context, q question) (*answer, error) {
	input := e.input(q, e.labels)
	input["allow"], input["deny"], input["raising"] = e.allow.rules(q), e.deny.rules(q), e.raising.rules(q)
	v, err := consult(ctx, verdictQuery, input)
	if err != nil {
		return nil, err
	}
	a := &answer{cause: v.cause, listed: v.listed}
	a.Cause, a.Source, a.Lines = e.trace(v)
	if v.cause == causeAllow {
		e.grant(a, v)
	} else {
		a.Reason = e.explain(q, v)
	}
	// The tenant's module also judges what a fix would allow, so that no useless one is offered.
	if e.tenantModule != nil && (a.Allow || v.fixable) && !q.opening() {
		for _, risk := range v.risks() {
			reason, err := e.tenantRefusal(ctx, q, a.Scopes, risk)
			if err != nil {
				return nil, err
			}
			if reason != "" {
				return &answer{Decision: Decision{Reason: reason, Cause: CauseRego, Source: SourceRego}, listed: v.listed}, nil
			}
		}
	}
	if v.fixable {
		fix := policy.RuleFor(q.host, q.port, q.protocol)
		fix.Methods, fix.Accepts = q.methods, e.labels
		a.fix = &fix
	}
	return a, nil
}

// trace names what a verdict rests on. A ceiling that leaves no room for a rule comes before the lack of one.
func (e *Engine) trace(v verdict) (cause, source string, lines []int) {
	switch {
	case v.cause == causeDeny:
		return CauseDenyRule, e.refusals[v.rule].source, []int{e.refusals[v.rule].Line}
	case v.ceiling >= 0:
		return CauseCeiling, e.ceilings[v.ceiling].source, nil
	}
	for _, id := range v.rules {
		source, lines = SourcePolicy, append(lines, e.grants[id].Line)
	}
	switch v.cause {
	case causeAllow:
		cause = e.grants[v.rules[0]].cause
	case causeReadOnly, causeInexact:
		cause = CauseTrust
	case causeLabels:
		cause = CauseLabel
	default:
		cause = CauseUnlisted
	}
	return cause, source, slices.Clip(lines)
}

func (e *Engine) grant(a *answer, v verdict) {
	a.Allow, a.Risk, a.CeilingRisk = true, policy.Risks()[max(v.risk, v.raised)], policy.Risks()[v.risk]
	for _, id := range v.rules {
		g := e.grants[id]
		if scope := (Scope{g.Scope, g.Env}); scope.Name != "" && !slices.Contains(a.Scopes, scope) {
			a.Scopes = append(a.Scopes, scope)
		}
		a.Mirror = a.Mirror || g.mirror
		closeness := 2 * len(g.Host)
		if strings.HasPrefix(g.Host, "*") {
			closeness--
		}
		a.closeness = max(a.closeness, closeness)
	}
	a.Scopes = slices.Clip(a.Scopes)
}

const (
	readOnlyReason = "trust read-only allows only inspected GET, HEAD and OPTIONS requests"
	inexactReason  = "trust %s allows only hosts that the policy names exactly, without a wildcard, a preset or `default: public`"
)

// explain says why a verdict refuses. It leaves the path out, since the answer may be cached for all paths.
func (e *Engine) explain(q question, v verdict) string {
	var reason string
	switch v.cause {
	case causeDeny:
		return e.refusals[v.rule].message
	case causeReadOnly:
		return readOnlyReason
	case causeCeiling:
		return e.ceilings[v.ceiling].refuses(q.String() + e.withLabels())
	case causeInexact:
		reason = fmt.Sprintf(inexactReason, e.trust)
	case causeLabels:
		reason = fmt.Sprintf("the task carries the label %s, which no rule for %s accepts", strings.Join(e.labels, " and "), q)
	default:
		if e.egress.DefaultReason != "" {
			return e.egress.DefaultReason
		}
		reason = "no rule allows " + q.String()
		if !q.opening() && !q.opaque() && e.allow.hasPaths(q.host) {
			reason += " with this path"
		}
		reason += e.withLabels()
	}
	if v.ceiling >= 0 {
		reason += ", and " + e.ceilings[v.ceiling].refuses("one")
	}
	return reason
}

func (e *Engine) withLabels() string {
	if len(e.labels) == 0 {
		return ""
	}
	return " for a task with the label " + strings.Join(e.labels, " and ")
}

func (c ceiling) refuses(what string) string {
	reason := c.name + " does not allow " + what
	if c.defaultReason != "" {
		reason += ": " + c.defaultReason
	}
	return reason
}

// newQuestion refuses a destination that no rule could name.
func newQuestion(host string, port uint16) (question, *answer) {
	name, err := policy.NormalHost(host)
	switch {
	case err != nil:
		return question{}, refusal("%v", err)
	case strings.HasPrefix(name, "*") || len(name) != len(strings.TrimSuffix(host, ".")) || !strings.EqualFold(name, host[:len(name)]):
		// What is judged must be what is dialed.
		return question{}, refusal("%+.80q is not a host name in ASCII", host)
	case port == 0:
		return question{}, refusal("0 is not a port")
	}
	return question{host: name, port: port}, nil
}
