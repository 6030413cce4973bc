package policy

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/glovebox-dev/glovebox/internal/document"
	"github.com/glovebox-dev/glovebox/internal/policy/jsonbody"
)

// The kinds of act.
const (
	KindRequest    = "request"
	KindConnection = "connection"
	KindExecution  = "execution"
	KindPromotion  = "promotion"
	KindCall       = "call"
)

// MaxPeriod is the longest period that a standing permit can count.
const MaxPeriod = 30 * 24 * time.Hour

// conditionsOf lists, for each kind of act, the conditions that it has something to show to.
var conditionsOf = map[string][]string{
	KindRequest:    {"risks", "scope", "host", "port", "methods", "paths", "body"},
	KindConnection: {"risks", "host", "port"},
	KindExecution:  {"risks", "scope"},
	KindPromotion:  {"risks", "paths"},
	KindCall:       {"risks", "scope", "packs", "body", "host", "port", "methods", "paths"},
}

// Standing is a tenant's standing rules, which docs/rules.md describes. It never
// changes, and its zero value has no rules.
type Standing struct {
	twoApprovers  []string
	permits, deny []*StandingRule
}

// StandingRule is an entry of `permit` or `deny`. It is shared and must not be changed.
type StandingRule struct {
	// Name is in lower case. Reason may be empty.
	Name, Reason string
	// A permit may be used Count times in any period of Per. Zero means without limit.
	Count int
	Per   time.Duration

	// kind is empty for a deny rule that names none.
	kind string
	// conditions are the keys that narrow the rule, in the order written.
	conditions []string

	risks, scopes, accepts []string
	host                   string
	port                   uint16
	plainHTTP              bool
	methods, paths, packs  []string
	body                   []jsonbody.Condition
}

// ParseStanding reads standing rules from YAML or JSON, within a policy's limits. Its error is always an [Errors].
func ParseStanding(text string) (*Standing, error) {
	root, fault := policyKind.Read(text)
	if fault != nil {
		return nil, aboutRules(Errors{*fault})
	}
	var s Standing
	// As in a ceiling, "*" stands for any scope or label.
	r := standingReader{reader: reader{ceiling: true}, named: map[string]int{}}
	r.mapping(value{Node: root}, fields{
		"two_approvers": func(v value) { s.twoApprovers = r.risks(v) },
		"permit":        func(v value) { s.permits = r.standingRules(v, r.permit) },
		"deny":          func(v value) { s.deny = r.standingRules(v, r.denial) },
	})
	if faults := r.faults(); faults != nil {
		return nil, aboutRules(faults)
	}
	return &s, nil
}

// aboutRules rewords the faults of a whole document, which the shared reader calls a policy.
func aboutRules(faults Errors) Errors {
	wording := strings.NewReplacer("the policy", "the file", "a policy", "a file of rules", " in its egress rules", "")
	for i := range faults {
		if faults[i].Key == "" {
			faults[i].Message = wording.Replace(faults[i].Message)
		}
	}
	return faults
}

type standingReader struct {
	reader
	// named holds the line of each name.
	named map[string]int
}

func (r *standingReader) standingRules(list value, read func(value, *StandingRule)) []*StandingRule {
	var rules []*StandingRule
	for _, entry := range r.ruleList(list) {
		if entry.Kind != yaml.MappingNode {
			r.fail(entry, "expected a rule, such as {name: shop, host: api.shop.example}, found %s", document.Describe(entry.Node))
			continue
		}
		rule := new(StandingRule)
		read(entry, rule)
		rules = append(rules, rule)
	}
	return rules
}

func (r *standingReader) denial(entry value, rule *StandingRule) {
	permitsOnly := func(v value) { r.fail(v.atKey(), "belongs to a permit; a deny rule holds for every task, every time") }
	r.standingRule(entry, rule, fields{"count": permitsOnly, "per": permitsOnly, "accepts": permitsOnly})
}

func (r *standingReader) permit(entry value, rule *StandingRule) {
	rule.kind = KindRequest
	ok := r.standingRule(entry, rule, fields{
		"count":   func(v value) { rule.Count = int(r.whole(v, 1, maxWrites)) },
		"per":     func(v value) { rule.Per = r.period(v) },
		"accepts": func(v value) { rule.accepts = r.words(v, labelWord) },
		"tls":     func(v value) { rule.plainHTTP = r.choice(v, "required", "optional") == "optional" },
	})
	switch {
	case !ok:
	case rule.kind == KindConnection:
		r.fail(entry, "a connection cannot be inspected, so only the approval of its execution covers it; permit that with `kind: execution`")
	case rule.kind == KindExecution && len(rule.risks) == 0:
		r.fail(entry, "a permit for executions needs `risks`, which lists all that it may grant them")
	case len(rule.conditions) == 0:
		r.fail(entry, "a permit without a condition would approve every %s; give it one of %s", rule.kind, strings.Join(conditionsOf[rule.kind], ", "))
	case (rule.Count == 0) != (rule.Per == 0):
		r.fail(entry, "`count` and `per` go together, as in `count: 50, per: 1h`")
	}
}

var nameWord = wordKind{"a name of up to 64 letters, digits, dots, dashes and underscores, such as small-charges", regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$`), strings.ToLower, false}

var packWord = wordKind{"a pack's name or a family, such as github.create_issue or \"github.*\"", regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}(\.[A-Za-z0-9_-]{1,64})*(\.\*)?$`), strings.ToLower, true}

// standingRule reads the keys that all rules have, and those in known. It reports whether it found no fault.
func (r *standingReader) standingRule(entry value, rule *StandingRule, known fields) bool {
	known["name"] = func(v value) { rule.Name = r.word(v, nameWord) }
	known["reason"] = func(v value) { rule.Reason = r.reason(v) }
	known["kind"] = func(v value) {
		rule.kind = r.choice(v, KindRequest, KindConnection, KindExecution, KindPromotion, KindCall)
	}
	for key, read := range (fields{
		"risks":   func(v value) { rule.risks = r.risks(r.limit(v)) },
		"scope":   func(v value) { rule.scopes = r.words(r.limit(v), scopeWord) },
		"host":    func(v value) { rule.host = r.host(v, true) },
		"port":    func(v value) { rule.port = r.port(v) },
		"methods": func(v value) { rule.methods = r.words(r.limit(v), methodWord) },
		"paths":   func(v value) { rule.paths = r.pathPatterns(r.limit(v)) },
		"packs":   func(v value) { rule.packs = r.words(r.limit(v), packWord) },
		"body":    func(v value) { rule.body = r.bodyConditions(r.limit(v)) },
	}) {
		known[key] = func(v value) {
			rule.conditions = append(rule.conditions, key)
			read(v)
		}
	}
	before := len(r.errors)
	if r.mapping(entry, known); len(r.errors) > before {
		return false
	}
	first, taken := r.named[rule.Name]
	switch stray := rule.conditionBeyond(rule.kind); {
	case rule.Name == "":
		r.fail(entry, "a rule needs a `name`, by which its decisions are recorded")
	case taken:
		r.fail(entry, "the name %s is already used on line %d; give each rule its own", document.Quote(rule.Name), first)
	case rule.kind == KindRequest && stray == "packs":
		r.fail(entry, "`packs` applies only to tool calls; write `kind: call`")
	case rule.kind != "" && stray != "":
		r.fail(entry, "`%s` does not apply to `kind: %s`, which takes %s", stray, rule.kind, strings.Join(conditionsOf[rule.kind], ", "))
	default:
		r.named[rule.Name] = entry.Line
	}
	return len(r.errors) == before
}

// conditionBeyond returns the first of the rule's conditions that a kind of act has nothing to show to, or "".
func (rule *StandingRule) conditionBeyond(kind string) string {
	for _, key := range rule.conditions {
		if !slices.Contains(conditionsOf[kind], key) {
			return key
		}
	}
	return ""
}

func (r *reader) risks(list value) []string {
	var risks []string
	for _, entry := range entries(list) {
		if fold(entry.Value) == "read" {
			r.fail(entry, "`read` never stops at the gate, so no standing rule applies to it; remove it")
		} else {
			risks = append(risks, r.choice(entry, gatedRisks()...))
		}
	}
	return sortedSet(risks)
}

// period minds letter case, so that 1M, which may mean a month, is not taken for a minute.
func (r *reader) period(v value) time.Duration {
	const expected = "a period from 1s to 30d, such as 90s, 15m, 1h or 7d"
	text, ok := r.text(v, expected)
	text = strings.TrimSpace(text)
	period, err := time.ParseDuration(text)
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		var days uint64
		days, err = strconv.ParseUint(number, 10, 8)
		period = time.Duration(days) * 24 * time.Hour
	}
	if ok && (err != nil || period < time.Second || period > MaxPeriod) {
		r.fail(v, "expected %s, found %s", expected, document.Quote(text))
	}
	return period
}
