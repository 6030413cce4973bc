package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/glovebox-dev/glovebox/internal/document"
	"github.com/glovebox-dev/glovebox/internal/pack"
)

// Schemes returns the names of the security schemes.
func (a *API) Schemes() (names []string) {
	for name := range document.Pairs(document.Get(a.root, "components", "securitySchemes")) {
		names = append(names, name.Value)
	}
	return names
}

// security adds the headers of the first way to sign in that a pack can take.
func (m *importer) security() error {
	ways := cmp.Or(document.Get(m.op.node, "security"), document.Get(m.root, "security"))
	if name := m.Secrets[""]; ways == nil && name != "" {
		m.notes = append(m.notes, "the description names no security scheme for it, so the credential goes as a bearer token")
		set(m.headers, "Authorization", str("Bearer ${vault:"+name+"}"))
	}
	// A way whose schemes were given a credential comes first.
	var named, others []*yaml.Node
	optional := len(items(ways)) == 0
	for _, way := range items(ways) {
		switch {
		case len(way.Content) == 0:
			optional = true
		case m.Secrets[way.Content[0].Value] != "":
			named = append(named, way)
		default:
			others = append(others, way)
		}
	}
	var refusal error
	for _, way := range append(named, others...) {
		headers, err := m.signIn(way)
		if err == nil {
			m.headers = headers
			return nil
		}
		refusal = cmp.Or(refusal, err)
	}
	if optional && refusal != nil {
		m.notes = append(m.notes, "it sends no credential, since "+refusal.Error())
		return nil
	}
	return refusal
}

func (m *importer) signIn(way *yaml.Node) (*yaml.Node, error) {
	headers := mapping()
	for key := range document.Pairs(way) {
		scheme, err := m.resolve(document.Get(m.root, "components", "securitySchemes", key.Value))
		var name, value string
		if err == nil {
			name, value, err = m.header(scheme, m.secretFor(key.Value, len(way.Content) == 2))
		}
		if earlier := text(headers, name); err == nil && earlier != "" && name == "Cookie" {
			value = earlier + "; " + value
		} else if err == nil && earlier != "" {
			err = errors.New("needs the same header as another")
		}
		if err != nil {
			return nil, fmt.Errorf("the security scheme %s %w", document.Quote(key.Value), err)
		}
		set(headers, name, str(value))
	}
	return headers, nil
}

func (m *importer) secretFor(scheme string, alone bool) string {
	name := m.Family
	if len(m.Schemes()) > 1 {
		name += "_" + snake(scheme)
	}
	if alone {
		name = cmp.Or(m.Secrets[""], name)
	}
	return cmp.Or(m.Secrets[scheme], name[:min(len(name), 64)])
}

func (m *importer) header(scheme *yaml.Node, secret string) (name, value string, err error) {
	reference, key := "${vault:"+secret+"}", text(scheme, "name")
	switch kind := text(scheme, "type"); strings.ToLower(kind + " " + text(scheme, "scheme") + text(scheme, "in")) {
	case "http bearer":
		return "Authorization", "Bearer " + reference, nil
	case "oauth2 ", "openidconnect ":
		m.notes = append(m.notes, "the credential "+secret+" is an access token, which the tool layer does not renew")
		return "Authorization", "Bearer " + reference, nil
	case "http basic":
		m.notes = append(m.notes, "store the credential "+secret+" as USER:PASSWORD")
		return "Authorization", "Basic ${vault:" + secret + ":base64}", nil
	case "apikey header":
		return key, reference, nil
	case "apikey cookie":
		return "Cookie", pack.Literal(key) + "=" + reference, nil
	case "apikey query":
		return "", "", errors.New("puts its key into the URL, where a credential never goes")
	case " ":
		return "", "", errors.New("is not among the description's components")
	default:
		return "", "", fmt.Errorf("is %s, which a pack cannot do", document.Quote(strings.TrimSpace(kind+" "+text(scheme, "scheme"))))
	}
}
