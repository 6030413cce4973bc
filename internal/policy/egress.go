package policy

import (
	"slices"

	"github.com/glovebox-dev/glovebox/internal/document"
	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
)

// PresetNames are the installers that a policy can ask for.
func PresetNames() []string { return []string{"apt", "git", "go", "npm", "pip"} }

// Egress is the `egress` section of a policy or a ceiling. Its slices are shared and must not be changed.
type Egress struct {
	// PublicLine is the line of `default: public`, or 0 without it.
	PublicLine int
	Presets    []Preset
	// Deny leaves out the rule that only gives DefaultReason.
	Allow, Deny   []Rule
	DefaultReason string
}

// Preset is an entry of `egress.presets`.
type Preset struct {
	Name string
	Line int
}

// Credential is a rule's use of a secret. Env may be empty.
type Credential struct{ Host, Scope, Env string }

// ServedBy reports whether a secret has the rule's scope and is bound to some host of the rule.
func (c Credential) ServedBy(b *egressv1.Binding) bool {
	return b.Scope == c.Scope && slices.ContainsFunc(b.Hosts, func(bound string) bool {
		return HostMatches(bound, c.Host) || HostMatches(c.Host, bound)
	})
}

// Egress returns the egress rules.
func (p *Policy) Egress() Egress { return p.egress }

// HasEgress reports whether any rule, preset or default lets something out.
func (p *Policy) HasEgress() bool {
	return p.egress.PublicLine > 0 || len(p.egress.Presets)+len(p.egress.Allow) > 0
}

// Credentials returns one entry for each rule with a `token_scope`, in the policy's order.
func (p *Policy) Credentials() []Credential {
	var credentials []Credential
	for _, rule := range p.egress.Allow {
		if rule.Scope != "" {
			credentials = append(credentials, Credential{Host: rule.Host, Scope: rule.Scope, Env: rule.Env})
		}
	}
	return credentials
}

// Presets returns the names of the policy's presets, sorted.
func (p *Policy) Presets() []string {
	var names []string
	for _, preset := range p.egress.Presets {
		names = append(names, preset.Name)
	}
	return sortedSet(names)
}

func (e *Egress) read(r *reader, section value) {
	r.mapping(section, fields{
		"default": func(v value) {
			if r.choice(v, "deny", "public") == "public" {
				e.PublicLine = v.Line
			}
		},
		"presets": func(v value) { e.readPresets(r, v) },
		"allow":   func(v value) { e.readAllow(r, v) },
		"deny":    func(v value) { e.readDeny(r, v) },
	})
}

func (e *Egress) readPresets(r *reader, list value) {
	for _, entry := range r.ruleList(list) {
		names := PresetNames()
		if !r.ceiling || entry.Value != Any {
			names = []string{r.choice(entry, names...)}
		}
		for _, name := range names {
			if !slices.ContainsFunc(e.Presets, func(p Preset) bool { return p.Name == name }) {
				e.Presets = append(e.Presets, Preset{Name: name, Line: entry.Line})
			}
		}
	}
}

func (e *Egress) readAllow(r *reader, list value) {
	firstUse := map[string]Rule{}
	for _, entry := range r.ruleList(list) {
		rule, ok := r.allowRule(entry)
		if !ok {
			continue
		}
		if first, used := firstUse[rule.Env]; !used {
			firstUse[rule.Env] = rule
		} else if rule.Env != "" && first.Scope != rule.Scope {
			r.fail(entry, "%s already holds the token for %s (line %d); give each scope its own variable", rule.Env, document.Quote(first.Scope), first.Line)
		}
		e.Allow = append(e.Allow, rule)
	}
}

func (e *Egress) readDeny(r *reader, list value) {
	for _, entry := range r.ruleList(list) {
		switch rule, ok := r.denyRule(entry); {
		case !ok:
		case rule.Host != Any || rule.Port != 0 || rule.LimitsRequests():
			e.Deny = append(e.Deny, rule)
		case e.DefaultReason == "":
			e.DefaultReason = rule.Reason
		}
	}
}
