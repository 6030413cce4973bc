package engine

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/policy"
	"github.com/glovebox-dev/glovebox/internal/policy/urlpath"
)

// Protocols, as attempts and the tenant's Rego name them.
const (
	https       = "https"
	plainHTTP   = "http"
	passthrough = "passthrough"
	tcp         = "tcp"
)

// What an allow rule needs from a ceiling. A preset needs its own name.
const (
	needsHost   = "host"
	needsPublic = "public"
)

// ports maps the protocols of a rule to their ports. Zero is any port.
type ports map[string]uint16

// grant is an allow rule: one of the policy's, its default, or an origin of a preset.
type grant struct {
	policy.Rule
	cause, preset string
	ports         ports
	mirror        bool
	term          *ast.Term
}

// denial is a deny rule, with the words of its refusals.
type denial struct {
	policy.Rule
	source, message string
}

func (e *Engine) addAllow(g grant, rule object) {
	rule["id"] = number(len(e.grants))
	entry := e.newEntry(rule, allowedPaths(g.Paths))
	g.term = entry.term
	e.grants = append(e.grants, g)
	e.allow.add(g.Host, entry)
}

func (e *Engine) addPolicy() {
	for _, rule := range e.egress.Allow {
		e.addAllow(grant{Rule: rule, cause: CauseRule, ports: policyPorts(rule)}, namedRule(rule))
		if rule.Risk != "" {
			data := limits(rule)
			data["risk"] = riskLevel(rule.Risk)
			e.raising.add(rule.Host, e.newEntry(data, rule.Paths))
		}
	}
	if e.egress.PublicLine > 0 {
		e.addAllow(grant{Rule: policy.Rule{Host: policy.Any, Line: e.egress.PublicLine}, cause: CauseDefault, ports: anyInspected()}, publicRule())
	}
	for _, rule := range e.egress.Deny {
		e.addDeny(SourcePolicy, "the policy", rule, e.deny)
	}
}

func (e *Engine) addDeny(source, name string, rule policy.Rule, into ...index) {
	data := limits(rule)
	data["id"] = number(len(e.refusals))
	message := cmp.Or(rule.Reason, fmt.Sprintf("the deny rule on line %d of %s refuses this", rule.Line, name))
	e.refusals = append(e.refusals, denial{rule, source, message})
	entry := e.newEntry(data, rule.Paths)
	for _, x := range into {
		x.add(rule.Host, entry)
	}
}

func (e *Engine) addPresets(offered []*egressv1.Preset) error {
	for _, preset := range offered {
		name := preset.GetName()
		e.offered[name] = true
		named := slices.IndexFunc(e.egress.Presets, func(p policy.Preset) bool { return p.Name == name })
		if named < 0 {
			continue
		}
		for _, origin := range preset.GetOrigins() {
			rule, err := originRule(origin)
			if err != nil {
				return fmt.Errorf("the preset %s: %w", name, err)
			}
			protocol := https
			if origin.GetPlain() {
				protocol = plainHTTP
			}
			rule.Line = e.egress.Presets[named].Line
			g := grant{Rule: rule, cause: CausePreset, preset: name, ports: ports{protocol: rule.Port}, mirror: origin.GetMirror()}
			data := allowRule(rule, g.ports)
			data["needs"], data["preset"] = ast.StringTerm(name), yes
			e.addAllow(g, data)
		}
	}
	return nil
}

func originRule(origin *egressv1.PresetOrigin) (policy.Rule, error) {
	host, err := policy.NormalHost(origin.GetHost())
	if err != nil {
		return policy.Rule{}, err
	}
	if origin.GetPort() == 0 || origin.GetPort() > math.MaxUint16 {
		return policy.Rule{}, fmt.Errorf("%s has the port %d", host, origin.GetPort())
	}
	rule := policy.Rule{Host: host, Port: uint16(origin.GetPort()), Methods: origin.GetMethods()}
	for _, written := range origin.GetPaths() {
		patterns, err := urlpath.Patterns(written)
		if err != nil {
			return rule, fmt.Errorf("%q %w", written, err)
		}
		rule.Paths = append(rule.Paths, patterns...)
	}
	return rule, nil
}

func (e *Engine) addCeiling(source, name, text string) error {
	parsed, err := policy.ParseCeiling(text)
	if err != nil {
		// Not wrapped: its lines must not be taken for the policy's.
		return fmt.Errorf("%s: %s", name, err.Error())
	}
	egress := parsed.Egress()
	c := ceiling{source: source, name: name, defaultReason: egress.DefaultReason, allow: index{}}
	add := func(rule policy.Rule, p ports, grants ...string) {
		data := allowRule(rule, p)
		data["grants"], data["scopes"] = set(grants...), set(slices.Concat(rule.Scopes, []string{rule.Scope})...)
		if rule.Risk != "" {
			data["risk"] = riskLevel(rule.Risk)
		}
		c.allow.add(rule.Host, e.newEntry(data, allowedPaths(rule.Paths)))
	}
	for _, rule := range egress.Allow {
		add(rule, ceilingPorts(rule), needsHost)
		if slices.Index(policy.Risks(), rule.Risk) > 0 {
			c.risky = append(c.risky, rule)
		}
	}
	var broad []string
	if egress.PublicLine > 0 {
		broad = append(broad, needsHost, needsPublic)
	}
	for _, preset := range egress.Presets {
		broad = append(broad, preset.Name)
	}
	if len(broad) > 0 {
		add(policy.Rule{Host: policy.Any}, anyInspected(), broad...)
	}
	for _, rule := range egress.Deny {
		e.addDeny(source, name, rule, e.deny, e.ceilingDeny)
	}
	e.ceilings = append(e.ceilings, c)
	return nil
}

func riskLevel(risk string) *ast.Term { return number(slices.Index(policy.Risks(), risk)) }

func anyInspected() ports { return ports{https: 0, plainHTTP: 0} }

func policyPorts(rule policy.Rule) ports {
	switch {
	case rule.Protocol == tcp:
		return ports{tcp: rule.Port}
	case rule.TLS == passthrough:
		return ports{passthrough: cmp.Or(rule.Port, 443)}
	case rule.TLS == "optional":
		return ports{https: cmp.Or(rule.Port, 443), plainHTTP: cmp.Or(rule.Port, 80)}
	}
	return ports{https: cmp.Or(rule.Port, 443)}
}

// ceilingPorts differs from policyPorts in that what is unset means any.
func ceilingPorts(rule policy.Rule) ports {
	port := rule.Port
	switch {
	case rule.Protocol == tcp:
		return ports{tcp: port}
	case rule.TLS == "required":
		return ports{https: port}
	case rule.TLS == passthrough:
		return ports{https: port, passthrough: port}
	case rule.TLS == "optional", rule.LimitsRequests():
		return ports{https: port, plainHTTP: port}
	case rule.Protocol == plainHTTP:
		return ports{https: port, plainHTTP: port, passthrough: port}
	}
	return ports{https: port, plainHTTP: port, passthrough: port, tcp: port}
}

func namedRule(rule policy.Rule) object {
	data := allowRule(rule, policyPorts(rule))
	data["needs"] = ast.StringTerm(needsHost)
	data.flag("exact", !strings.HasPrefix(rule.Host, "*"))
	if rule.Scope != "" {
		data["scope"] = ast.StringTerm(rule.Scope)
	}
	return data
}

func publicRule() object {
	data := allowRule(policy.Rule{}, anyInspected())
	data["needs"] = ast.StringTerm(needsPublic)
	return data
}

// allowedPaths takes `/**` for no limit, so that it also allows a path that cannot be read.
func allowedPaths(patterns []string) []string {
	if slices.Contains(patterns, "/**") {
		return nil
	}
	return patterns
}

func allowRule(rule policy.Rule, p ports) object {
	byProtocol := object{}
	for protocol, port := range p {
		byProtocol[protocol] = number(int(port))
	}
	data := limits(rule)
	data["ports"], data["accepts"] = byProtocol.term(), set(rule.Accepts...)
	return data
}

// limits returns what allow and deny rules have in common.
func limits(rule policy.Rule) object {
	data := object{"port": number(int(rule.Port))}
	data.flag("limits_requests", rule.LimitsRequests())
	if len(rule.Methods) > 0 {
		data["methods"] = set(rule.Methods...)
	}
	return data
}
