// Package policy reads a task's policy, which docs/policy.md describes.
//
// Text becomes one tree of YAML nodes (package document), and each
// top-level key hands its node to a section. A new section is a type with a
// read method, built on [reader], and an entry in [parse].
// Package engine, which links OPA, decides by what is read here.
package policy

import (
	"slices"

	"github.com/glovebox-dev/glovebox/internal/document"
)

const (
	// MaxBytes is the size of the largest policy.
	MaxBytes = 256 << 10
	// MaxRules is the most rules that a policy may have in all. The lists inside an egress rule do not count.
	MaxRules = 1000
	// maxPatterns is the most path patterns that a policy's egress rules may have in all.
	maxPatterns = 4000
)

// Policy is a checked policy. It never changes, and its zero value is the empty policy.
type Policy struct {
	files    files
	syscalls syscalls
	egress   Egress
	declared []string
	limits   limits
}

// Parse reads a policy from YAML or JSON. Its error is always an [Errors].
func Parse(text string) (*Policy, error) { return parse(text, reader{}) }

func parse(text string, r reader) (*Policy, error) {
	root, fault := policyKind.Read(text)
	if fault != nil {
		return nil, Errors{*fault}
	}
	var p Policy
	risk := value{Node: document.Nothing()}
	known := fields{
		"files":    func(v value) { p.files.read(&r, v) },
		"syscalls": func(v value) { p.syscalls.read(&r, v) },
		"egress":   func(v value) { p.egress.read(&r, v) },
		"risk":     func(v value) { risk = v },
		"limits":   func(v value) { p.limits.read(&r, v) },
	}
	if r.ceiling {
		known["risk"] = func(v value) {
			r.fail(v.atKey(), "belongs in a task's policy; a ceiling states a risk on a rule, as in {host: pay.example, risk: billing}")
		}
		known["limits"] = func(v value) { r.fail(v.atKey(), "belongs in a task's policy; a ceiling cannot set limits") }
	}
	r.mapping(value{Node: root}, known)
	p.declared = r.declared(risk, p.egress)
	if faults := r.faults(); faults != nil {
		return nil, faults
	}
	return &p, nil
}

func sortedSet(items []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(items)))
}
