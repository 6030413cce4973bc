package pack

import (
	"cmp"
	"regexp"
	"slices"
	"time"

	"github.com/glovebox-dev/glovebox/internal/document"
	"github.com/glovebox-dev/glovebox/internal/hostname"
)

const (
	defaultTimeout = time.Minute
	maxTimeout     = time.Hour
)

var (
	// sandboxKeys and `timeout` are the keys that a family can settle.
	sandboxKeys = []string{"trust", "isolation", "prefer", "template", "memory_mib", "policy", "target"}
	settingKeys = append([]string{"timeout"}, sandboxKeys...)

	isolations = []string{"process", "gvisor", "microvm"}
	// narrower gives the trusts that allow nothing more than each. Only `read-only` bounds methods, so nothing is narrower.
	narrower = map[string][]string{
		"read-only": {"read-only"},
		"api":       {"api", "read-only", "code", "untrusted", "strict"},
		"code":      {"code", "untrusted", "strict"},
		"untrusted": {"untrusted", "strict"},
		"strict":    {"strict"},
	}
	// offline are the built-in families whose names promise that there is no network.
	offline = []string{"code", "files", "documents"}

	templateName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.:/@-]{0,127}$`)
	argumentName = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,64}$`)
)

// settings are those of one file. What it leaves out is zero.
type settings struct {
	trust, isolation, prefer, template string
	memoryMiB                          uint32
	timeout                            time.Duration
	policy                             rules
	target                             *Target
}

// family is family.yaml.
type family struct {
	settings
	name string
	// hosts are those that its `http` packs may call.
	hosts []string
}

// family returns nil for a pack that has none.
func (r *reader) family(files Files) *family {
	if _, has := files[FamilyFile]; !has {
		return nil
	}
	keys := r.keys(r.open(files, FamilyFile), slices.Concat(settingKeys, []string{"name", "description", "hosts"})...)
	r.prose(keys["description"], 8<<10)
	f := &family{settings: r.settings(keys), name: r.word(keys["name"], familyName, expectedFamily), hosts: r.hosts(keys["hosts"])}
	if f.target != nil && f.target.Hosts == nil {
		r.fail(keys["target"].atKey(), "`hosts` is missing; add it, as in `hosts: [\"*.shop.example\"]`")
	}
	return f
}

func (r *reader) settings(keys map[string]value) settings {
	return settings{
		trust:     r.choice(keys["trust"], "read-only", "api", "code", "untrusted", "strict"),
		isolation: r.choice(keys["isolation"], isolations...),
		prefer:    r.choice(keys["prefer"], isolations[1:]...),
		template:  r.word(keys["template"], templateName, "a template's name or digest"),
		memoryMiB: uint32(r.number(keys["memory_mib"], 16, 1<<20)),
		timeout:   r.timeout(keys["timeout"]),
		policy:    r.policy(keys["policy"]),
		target:    r.target(keys["target"]),
	}
}

func (r *reader) timeout(v value) time.Duration {
	const expected = "a time with its unit, from 1s to 1h, such as 60s or 5m"
	text := r.text(v, expected)
	timeout, err := time.ParseDuration(fold(text))
	if text != "" && (err != nil || timeout < time.Second || timeout > maxTimeout) {
		r.fail(v, "expected %s, found %s", expected, document.Quote(text))
		return 0
	}
	return timeout
}

func (r *reader) target(v value) *Target {
	if !v.isSet() {
		return nil
	}
	keys := r.keys(v, "argument", "hosts", "reach", "methods")
	t := &Target{
		Argument: r.word(keys["argument"], argumentName, "an argument's name"),
		Hosts:    r.hosts(keys["hosts"]),
		Reach:    r.choice(keys["reach"], "origin", "path"),
	}
	for _, entry := range r.limit(keys["methods"]) {
		t.Methods = append(t.Methods, r.choice(entry, Methods()...))
	}
	return t
}

// settle gives a manifest its own settings and those of its family, which may be nil.
func (r *reader) settle(m *Manifest, keys map[string]value, kin *family) {
	own := r.settings(keys)
	var shared settings
	if kin != nil {
		shared = kin.settings
		r.narrows(own, shared, keys)
	}
	m.Timeout = cmp.Or(own.timeout, shared.timeout, defaultTimeout)
	if m.HTTP != nil {
		r.settleHTTP(m, keys, kin)
		return
	}
	m.Trust, m.Isolation, m.Prefer = cmp.Or(own.trust, shared.trust), cmp.Or(own.isolation, shared.isolation), cmp.Or(own.prefer, shared.prefer)
	m.Template, m.MemoryMiB = cmp.Or(own.template, shared.template), cmp.Or(own.memoryMiB, shared.memoryMiB)
	if kin != nil {
		own.policy = r.narrowPolicy(own.policy, shared.policy, m.Trust)
	}
	m.Policy = own.policy.encode()
	m.Target = r.settleTarget(own.target, shared.target, m.Input, keys["target"])
	if r.faults == nil {
		r.keepsRisks(own.policy, shared.policy, m.Target)
	}
	if (own.policy.hasNetwork() || m.Target != nil) && !r.builtIn {
		r.mayHaveNetwork(m, cmp.Or(keys["target"], keys["policy"], keys["family"], keys["name"]))
	}
}

func (r *reader) settleHTTP(m *Manifest, keys map[string]value, kin *family) {
	for _, key := range sandboxKeys {
		if keys[key].isSet() {
			r.fail(keys[key].atKey(), "an `http` pack has no sandbox, and reaches only its `url`; remove this key")
		}
	}
	r.mayHaveNetwork(m, keys["http"])
	if kin != nil && m.HTTP.Host != "" && !hostname.Among(kin.hosts, m.HTTP.Host) {
		r.fail(keys["http"].atKey(), "%s is not among the `hosts` of %s", m.HTTP.Host, FamilyFile)
	}
}

func (r *reader) mayHaveNetwork(m *Manifest, at value) {
	if slices.Contains(offline, m.Family) && at.isSet() {
		r.fail(at.atKey(), "no pack of the family %q has a network; choose another family", m.Family)
	}
}

// narrows notes each setting that allows more than the family's.
func (r *reader) narrows(own, shared settings, keys map[string]value) {
	rank := func(isolation string) int { return slices.Index(isolations, isolation) }
	check := func(key string, allowed any, wider bool) {
		if wider {
			r.fail(keys[key], "%s says %v, which a manifest may only narrow", FamilyFile, allowed)
		}
	}
	check("trust", shared.trust, own.trust != "" && shared.trust != "" && !slices.Contains(narrower[shared.trust], own.trust))
	check("isolation", shared.isolation, own.isolation != "" && rank(own.isolation) < rank(shared.isolation))
	check("prefer", shared.prefer, own.prefer != "" && rank(own.prefer) < rank(shared.prefer))
	check("template", shared.template, own.template != "" && shared.template != "" && own.template != shared.template)
	check("memory_mib", shared.memoryMiB, shared.memoryMiB != 0 && own.memoryMiB > shared.memoryMiB)
	check("timeout", shared.timeout, shared.timeout != 0 && own.timeout > shared.timeout)
	switch mine, theirs := own.target, shared.target; {
	case mine == nil:
	case theirs == nil:
		check("target", "no `target`", true)
	default:
		check("target", theirs.Hosts, slices.ContainsFunc(mine.Hosts, func(host string) bool { return !hostname.Among(theirs.Hosts, host) }))
		check("target", "reach: path", mine.Reach == "origin" && theirs.Reach == "path")
		check("target", theirs.Methods, theirs.Methods != nil && !isSubset(mine.Methods, theirs.Methods))
	}
}

// settleTarget gives the family's target to a pack that has its argument, and none to the others.
func (r *reader) settleTarget(own, shared *Target, input *Schema, at value) *Target {
	if own == nil && shared == nil || input == nil {
		return nil
	}
	mine, theirs := cmp.Or(own, &Target{}), cmp.Or(shared, &Target{})
	t := &Target{Argument: cmp.Or(mine.Argument, theirs.Argument), Reach: cmp.Or(mine.Reach, theirs.Reach, "origin"), Hosts: mine.Hosts, Methods: mine.Methods}
	if t.Hosts == nil {
		t.Hosts = theirs.Hosts
	}
	if t.Methods == nil {
		t.Methods = theirs.Methods
	}
	switch argument, has := input.argument(t.Argument); {
	case own == nil && (!has || !argument.mayBe("string")):
		return nil
	case own == nil:
	case !has || !argument.mayBe("string"):
		r.fail(at.atKey(), "`argument` must name a string among the properties of `input`, as in `argument: url`")
	case t.Hosts == nil:
		r.fail(at.atKey(), "`hosts` is missing; add it, as in `hosts: [\"*.shop.example\"]`")
	}
	return t
}

func isSubset(some, all []string) bool {
	return !slices.ContainsFunc(some, func(one string) bool { return !slices.Contains(all, one) })
}
