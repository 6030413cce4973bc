package provider

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestClaimsAsProvidersWriteThem(t *testing.T) {
	const verified = `"sub": "1", "email": "a@corp.example", "email_verified": true, `
	for _, c := range []struct{ owner, groups, claims, want string }{
		{"email", "groups", verified + `"groups": ["eng", 7, "", "a\u0000", "ops"]`, "a@corp.example [eng ops] <nil>"},
		{"email", "groups", verified + `"groups": "eng"`, "[eng] <nil>"},
		{"email", "groups", verified + `"groups": {"eng": true}`, "[] <nil>"},
		{"email", "realm_access.roles", verified + `"realm_access": {"roles": ["eng"]}`, "[eng] <nil>"},
		{"email", "https://corp.example/groups", verified + `"https://corp.example/groups": ["eng"]`, "[eng] <nil>"},
		{"email", "groups", `"sub": "1", "email": "a@corp.example", "email_verified": "true"`, "<nil>"},
		{"email", "groups", `"sub": "1", "email": "a@corp.example", "email_verified": "false"`, "email_verified is not true"},
		{"email", "groups", `"sub": "1", "email": "a@corp.example", "email_verified": [true]`, "email_verified is not true"},
		{"email", "groups", `"sub": "1", "email": "a@corp.example"`, "email_verified is not true"},
		{"upn", "groups", `"sub": "1", "upn": "a@corp.example"`, "a@corp.example [] <nil>"},
		{"upn", "groups", verified + `"upn": 7`, "no claim upn"},
		{"upn", "groups", `"upn": "a@corp.example"`, "subject is missing"},
	} {
		var claims map[string]any
		if err := json.Unmarshal([]byte("{"+c.claims+"}"), &claims); err != nil {
			t.Fatal(err)
		}
		person, err := ClaimNames{Owner: c.owner, Groups: c.groups}.personOf("https://id.example", claims)
		if got := fmt.Sprintln(person.Owner, person.Groups, err); !strings.Contains(got, c.want) {
			t.Errorf("%s gave %s, want %s", c.claims, got, c.want)
		}
	}
}
