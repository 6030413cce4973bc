package accounts

import (
	"fmt"
	"slices"

	"golang.org/x/text/cases"
	"golang.org/x/text/secure/precis"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/services/api/internal/admit"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
)

// operatorOwner is the person whom the operator's key belongs to.
const operatorOwner = "operator"

// comparedOwner returns an owner as it is stored. That is the form in which RFC 8266
// compares nicknames, so that case, spaces and wide letters do not make two people of one.
func comparedOwner(name string) (string, error) {
	return precis.Nickname.CompareKey(cases.Fold().String(name))
}

// ownerFor returns the owner of a key that p creates.
func ownerFor(p *auth.Principal, named string) (string, error) {
	if named == "" {
		return p.Owner, nil
	}
	owner, err := comparedOwner(named)
	switch {
	case err != nil:
		return "", fault.Invalid("owner", "%+q must be a name or an address in visible characters, such as ada@corp.example", named)
	case owner != p.Owner && !p.Operator:
		return "", fault.Denied("owner: only an operator names another owner; keys that this key creates belong to %s", p.Owner)
	}
	return owner, nil
}

// clearance checks the labels that a key is to be cleared for, and returns them sorted and never nil.
func clearance(labels []string) ([]string, error) {
	for i, label := range labels {
		field := fmt.Sprintf("cleared[%d]", i)
		if label == "" {
			return nil, fault.Invalid(field, "is empty; give a label such as confidential, or * for all")
		}
		if err := admit.Label(field, label); err != nil && label != auth.AllLabels {
			return nil, err
		}
	}
	return distinctLabels(labels), nil
}

func distinctLabels(labels []string) []string {
	if slices.Contains(labels, auth.AllLabels) {
		return []string{auth.AllLabels}
	}
	return append([]string{}, slices.Compact(slices.Sorted(slices.Values(labels)))...)
}
