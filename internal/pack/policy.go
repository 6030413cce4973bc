package pack

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/glovebox-dev/glovebox/internal/document"
	"github.com/glovebox-dev/glovebox/internal/hostname"
)

// rules is a policy by section and key. This package knows enough of one to tell that it narrows
// another, and whether it has a network. The sandbox layer says what it means, and whether it is sound.
type rules map[string]map[string]value

var sections = map[string][]string{
	"egress":   {"default", "presets", "allow", "deny"},
	"files":    {"root", "deny", "read", "write"},
	"syscalls": {"profile", "allow"},
}

const maxPolicyBytes = 32 << 10

func (r *reader) policy(v value) rules {
	policy := rules{}
	if v.isSet() && len(document.JSON(v.Node)) > maxPolicyBytes {
		r.fail(v.atKey(), "is larger than the limit of %d KiB", maxPolicyBytes>>10)
		return policy
	}
	for name, section := range r.keys(v, "egress", "files", "syscalls", "risk", "limits") {
		if sections[name] == nil {
			r.fail(section.atKey(), "belongs to a task's policy; a pack has its own `risk`, and keeps to the limits of its caller's task")
		} else if keys := r.keys(section, sections[name]...); len(keys) > 0 {
			maps.DeleteFunc(keys, func(_ string, list value) bool { return r.isTooLong(list) })
			policy[name] = keys
		}
	}
	for _, rule := range entries(policy["egress"]["allow"]) {
		r.keys(rule, ruleKeys...)
	}
	return policy
}

var ruleKeys = []string{"host", "port", "tls", "protocol", "methods", "paths", "token_scope", "token_env", "accepts", "risk"}

// encode writes keys in lower case, and lists as lists, so that rules can be added to the result.
func (p rules) encode() json.RawMessage {
	if len(p) == 0 {
		return nil
	}
	policy := map[string]map[string]json.RawMessage{}
	for name, section := range p {
		policy[name] = map[string]json.RawMessage{}
		for key, v := range section {
			n := v.Node
			if isList := !slices.Contains([]string{"default", "root", "profile"}, key); isList && !document.IsNull(n) {
				n = joined(v).Node
			}
			policy[name][key] = document.JSON(n)
		}
	}
	encoded, _ := json.Marshal(policy)
	return encoded
}

// joined returns one list with the entries of all.
func joined(lists ...value) value {
	all := value{Node: &yaml.Node{Kind: yaml.SequenceNode}}
	for _, list := range lists {
		for _, entry := range entries(list) {
			all.Content = append(all.Content, entry.Node)
		}
	}
	return all
}

// said returns a fixed value as it is compared.
func said(v value) string {
	if !v.isSet() {
		return ""
	}
	return fold(v.Value)
}

func (p rules) hasNetwork() bool {
	egress := p["egress"]
	return egress["default"].isSet() && said(egress["default"]) != "deny" || len(joined(egress["allow"], egress["presets"]).Content) > 0
}

// narrowPolicy returns the family's policy with what the manifest's says in its place. Denials add up.
func (r *reader) narrowPolicy(own, shared rules, trust string) rules {
	result := rules{}
	for name, section := range shared {
		result[name] = maps.Clone(section)
	}
	for name, section := range own {
		if result[name] == nil {
			result[name] = map[string]value{}
		}
		for key, mine := range section {
			theirs := shared[name][key]
			if result[name][key] = mine; key == "deny" {
				result[name][key] = joined(theirs, mine)
			}
			for _, entry := range entries(mine) {
				if !fits(name+"."+key, entry, theirs, trust) {
					r.fail(entry, "allows what the policy of %s does not; a manifest may only narrow that", FamilyFile)
				}
			}
			// No value would be read as the default, which the family may have narrowed.
			if document.IsNull(mine.Node) {
				r.fail(mine.atKey(), "has no value; write [] for none, or remove the key to keep that of %s", FamilyFile)
			}
		}
	}
	return result
}

// fits reports whether one entry under a key allows no more than the family's value for that key.
func fits(key string, entry, theirs value, trust string) bool {
	anyOfTheirs := func(covers func(value) bool) bool { return slices.ContainsFunc(entries(theirs), covers) }
	switch key {
	case "egress.deny", "files.deny":
		return true
	case "egress.default":
		return said(entry) == "deny" || said(entry) == said(theirs)
	case "files.root":
		return said(entry) == "read-only" || said(entry) == said(theirs)
	case "syscalls.profile":
		return said(entry) == "tool" || said(entry) == said(theirs) || !theirs.isSet() && trust != "read-only"
	case "egress.presets":
		return anyOfTheirs(func(preset value) bool { return said(preset) == said(entry) })
	case "files.read", "files.write":
		return !theirs.isSet() || anyOfTheirs(func(tree value) bool { return strings.HasPrefix(asTree(entry), asTree(tree)) })
	case "syscalls.allow":
		return anyOfTheirs(func(call value) bool { return slices.Equal(fieldsOf(call)["name"], fieldsOf(entry)["name"]) })
	}
	mine := fieldsOf(entry)
	return anyOfTheirs(func(rule value) bool { return covers(fieldsOf(rule), mine) }) &&
		!anyOfTheirs(func(rule value) bool { return losesRisk(fieldsOf(rule), mine) })
}

func asTree(v value) string {
	return strings.TrimSuffix(path.Clean(strings.TrimSuffix(v.Value, "/**")), "/") + "/"
}

// fields are a rule's values, each as a list.
type fields map[string][]string

func fieldsOf(rule value) fields {
	found := fields{}
	for key, n := range document.Pairs(rule.Node) {
		name := fold(key.Value)
		found[name] = []string{}
		for _, entry := range entries(value{Node: n}) {
			text := entry.Value
			if !slices.Contains([]string{"paths", "token_scope", "token_env"}, name) {
				text = fold(text)
			}
			found[name] = append(found[name], text)
		}
	}
	return found
}

// host is empty if it is faulty.
func (f fields) host() string {
	host, _ := hostname.Normal(strings.Join(f["host"], " "))
	return host
}

func covers(theirs, mine fields) bool {
	for _, key := range ruleKeys {
		ok := slices.Equal(mine[key], theirs[key])
		switch key {
		case "host":
			ok = mine.host() != "" && hostname.Matches(theirs.host(), mine.host())
		case "methods", "paths":
			ok = theirs[key] == nil || len(mine[key]) > 0 && isSubset(mine[key], theirs[key])
		case "accepts", "token_scope", "token_env":
			ok = isSubset(mine[key], theirs[key])
		case "risk":
			ok = true
		}
		if !ok {
			return false
		}
	}
	return true
}

// losesRisk reports whether a rule leaves out a risk that one of the family's gives to requests for its hosts.
func losesRisk(theirs, mine fields) bool {
	return mine.risk() < theirs.risk() && overlap(theirs.host(), mine.host())
}

// risk is a place among [Risks].
func (f fields) risk() int { return max(0, slices.Index(Risks(), strings.Join(f["risk"], " "))) }

func overlap(a, b string) bool { return hostname.Matches(a, b) || hostname.Matches(b, a) }

// keepsRisks notes each of the family's rules with a risk that a pack has left out or narrowed,
// though the default or its target still leads to that host. Those requests would no longer stop at the gate.
func (r *reader) keepsRisks(settled, shared rules, target *Target) {
	egress := settled["egress"]
	for _, rule := range entries(shared["egress"]["allow"]) {
		theirs := fieldsOf(rule)
		// A pack may do without these.
		theirs["token_scope"], theirs["token_env"], theirs["accepts"] = nil, nil, nil
		reached := said(egress["default"]) == "public" ||
			target != nil && slices.ContainsFunc(target.Hosts, func(host string) bool { return overlap(host, theirs.host()) })
		kept := func(v value) bool {
			mine := fieldsOf(v)
			return v.Node == rule.Node || mine.risk() >= theirs.risk() && covers(mine, theirs)
		}
		if theirs.risk() > 0 && reached && !slices.ContainsFunc(entries(egress["allow"]), kept) {
			r.fail(egress["allow"].atKey(), "drops the risk that %s gives to %s, which the pack still reaches; a manifest may only narrow that, so repeat the rule", FamilyFile, theirs.host())
		}
	}
}

// WrittenPolicy returns the `policy` of one of the pack's files as JSON, on the lines that it has there. It is empty if there is none.
func (p *Pack) WrittenPolicy(file string) string {
	root, _ := manifestKind.Read(string(p.Files[file]))
	for key, policy := range document.Pairs(root) {
		if fold(key.Value) == "policy" {
			return string(document.JSONInPlace(policy))
		}
	}
	return ""
}
