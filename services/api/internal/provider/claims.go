package provider

import (
	"fmt"
	"strings"

	"github.com/glovebox-dev/glovebox/services/api/internal/accounts"
)

const maxSubjectBytes, maxNameLength = 255, 200

// ClaimNames say where an ID token has a person's groups, and what their keys' owner is.
type ClaimNames struct{ Groups, Owner string }

// personOf reads the claims of a token that has been verified.
func (n ClaimNames) personOf(issuer string, claims map[string]any) (accounts.Person, error) {
	subject, _ := claims["sub"].(string)
	name, _ := claims["name"].(string)
	owner, _ := claimAt(claims, n.Owner).(string)
	// Some providers write the flag as text.
	verified := claims["email_verified"] == true || claims["email_verified"] == "true"
	switch {
	case subject == "" || len(subject) > maxSubjectBytes || strings.ContainsRune(subject, 0):
		return accounts.Person{}, fmt.Errorf("%w: the ID token's subject is missing or malformed", ErrRejected)
	case owner == "":
		return accounts.Person{}, fmt.Errorf("%w: the ID token has no claim %s; see --oidc-scopes and --oidc-owner-claim", ErrUnverified, n.Owner)
	case n.Owner == "email" && !verified:
		return accounts.Person{}, fmt.Errorf("%w: email_verified is not true; if it never is, see --oidc-owner-claim", ErrUnverified)
	}
	name = fmt.Sprintf("%.*s", maxNameLength, strings.ReplaceAll(name, "\x00", ""))
	return accounts.Person{Issuer: issuer, Subject: subject, Owner: owner, Name: name, Groups: groupsIn(claimAt(claims, n.Groups))}, nil
}

// claimAt takes a name as it is or else, as with `realm_access.roles`, as a path.
func claimAt(claims map[string]any, name string) any {
	if value, ok := claims[name]; ok {
		return value
	}
	first, rest, _ := strings.Cut(name, ".")
	if inner, ok := claims[first].(map[string]any); ok {
		return claimAt(inner, rest)
	}
	return nil
}

// groupsIn takes a list or a single name, and leaves out what cannot be a group's.
func groupsIn(claim any) (groups []string) {
	list, isList := claim.([]any)
	if !isList {
		list = []any{claim}
	}
	for _, item := range list {
		if name, _ := item.(string); name != "" && !strings.ContainsRune(name, 0) {
			groups = append(groups, name)
		}
	}
	return groups
}
