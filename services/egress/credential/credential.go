// Package credential finds where a request's secret belongs, and puts it there.
//
// A token is swapped only where it stands alone in a place that an admin named.
// Anywhere else an agent could have the secret stored as text, and read it back.
package credential

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/policy"
	"github.com/glovebox-dev/glovebox/internal/token"
)

// Secret is a credential with the hosts that it may go to. It prints as redacted.
type Secret struct {
	hosts  []string
	reveal func() *egressv1.Credential
}

// NewSecret ties a leased credential to its binding's hosts.
func NewSecret(binding *egressv1.Binding, leased *egressv1.Credential) *Secret {
	return &Secret{binding.Hosts, func() *egressv1.Credential { return leased }}
}

// Format implements [fmt.Formatter].
func (Secret) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "[redacted]") }

func (s *Secret) forURL(to *url.URL) (*egressv1.Credential, error) {
	for _, pattern := range s.hosts {
		if to.Scheme == "https" && policy.HostMatches(pattern, to.Hostname()) {
			return s.reveal(), nil
		}
	}
	return nil, fmt.Errorf("the secret is not bound to %s://%s", to.Scheme, to.Hostname())
}

// Slot is the places in one request that get a secret.
type Slot struct {
	Binding *egressv1.Binding
	edits   []edit
}

// edit puts a secret's value in one place of the request that is sent.
type edit func(out *http.Request, value string)

// Add returns the slot of a secret that egress adds by itself, in place of whatever its header held.
func Add(binding *egressv1.Binding) *Slot {
	return &Slot{binding, []edit{func(out *http.Request, value string) {
		out.Header.Set(binding.Header, strings.Replace(binding.HeaderValue, "{}", value, 1))
	}}}
}

// Find returns the places where the request presents a binding's token, or nil.
func (m *Message) Find(binding *egressv1.Binding, own string) *Slot {
	slot := &Slot{Binding: binding}
	if binding.Aws != nil {
		// An AWS client names its key at the start of the signature's scope.
		if strings.Contains(m.request.Header.Get("Authorization"), "Credential="+own+"/") {
			return slot
		}
		return nil
	}
	found := func(e edit) {
		if e != nil {
			slot.edits = append(slot.edits, e)
		}
	}
	found(m.inHeader(binding, own))
	found(m.inBasic(own))
	for _, place := range binding.SwapIn {
		switch kind, name, _ := strings.Cut(place, ":"); kind {
		case "query":
			found(m.inQuery(name, own))
		case "body":
			found(m.inBody(name, own))
		}
	}
	if len(slot.edits) == 0 {
		return nil
	}
	return slot
}

// inHeader takes the token as the admin's template has it, alone, or after one word such as `token`.
func (m *Message) inHeader(binding *egressv1.Binding, own string) edit {
	values := m.request.Header.Values(binding.Header)
	if len(values) != 1 {
		return nil
	}
	before, after, found := strings.Cut(values[0], own)
	scheme, spaced := strings.CutSuffix(before, " ")
	afterWord := before == "" || spaced && len(scheme) <= 32 && !strings.ContainsAny(scheme, " \t,;=\"") && !strings.EqualFold(scheme, "Basic")
	if !found || before+"{}"+after != binding.HeaderValue && (after != "" || !afterWord) {
		return nil
	}
	return func(out *http.Request, value string) { out.Header.Set(binding.Header, before+value+after) }
}

func (m *Message) inBasic(own string) edit {
	user, password, ok := m.request.BasicAuth()
	if !ok || user != own && password != own {
		return nil
	}
	return func(out *http.Request, value string) {
		// Servers repeat a user's name more readily than a password, so the name gets it only where it is alone.
		pair := user + ":" + value
		if password != own {
			pair = value + ":" + password
		}
		out.Header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(pair)))
	}
}

func (m *Message) inQuery(name, own string) edit {
	if findPair(m.request.URL.RawQuery, name, own) < 0 {
		return nil
	}
	return func(out *http.Request, value string) {
		if at := findPair(out.URL.RawQuery, name, own); at >= 0 {
			out.URL.RawQuery = out.URL.RawQuery[:at] + url.QueryEscape(value) + out.URL.RawQuery[at+len(own):]
		}
	}
}

// findPair returns where the token stands as the whole value of a query's or a form's field, or -1.
func findPair(pairs, name, own string) int {
	at := 0
	for pair := range strings.SplitSeq(pairs, "&") {
		written, value, _ := strings.Cut(pair, "=")
		if field, _ := url.QueryUnescape(written); field == name && value == own {
			return at + len(written) + 1
		}
		at += len(pair) + 1
	}
	return -1
}

// Tokens returns the tokens, of any sandbox, in the headers that carry credentials.
func (m *Message) Tokens(bindings []*egressv1.Binding) (tokens []string) {
	search := func(text string) {
		if strings.Contains(text, token.Prefix) {
			tokens = append(tokens, token.Pattern.FindAllString(text, -1)...)
		}
	}
	search(m.request.Header.Get("Authorization"))
	if user, password, ok := m.request.BasicAuth(); ok {
		search(user + ":" + password)
	}
	for _, binding := range bindings {
		search(m.request.Header.Get(binding.Header))
	}
	return tokens
}

// Fill puts the secret in its slot of out, the request that is about to be sent.
func (m *Message) Fill(out *http.Request, slot *Slot, secret *Secret) error {
	leased, err := secret.forURL(out.URL)
	if err != nil {
		return err
	}
	if slot.Binding.Aws != nil {
		return m.sign(out, slot.Binding.Aws, leased)
	}
	for _, e := range slot.edits {
		e(out, leased.Value)
	}
	return nil
}
