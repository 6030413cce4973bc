package engine

import (
	"net/http"
	"slices"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/policy/urlpath"
)

// Request is one inspected HTTP request.
type Request struct {
	Host string
	Port uint16
	TLS  bool
	// Override comes from a method-override header or `_method`. One rule must allow both.
	Method, Override string
	// Path is as written, percent-encoded and without the query. It begins with / or is *.
	Path    string
	Upgrade bool
}

// Safe reports whether the request only reads: GET, HEAD, OPTIONS or a git
// fetch, with no upgrade and no unsafe override.
func (r Request) Safe() bool {
	if r.Upgrade || r.Override != "" && unsafeMethod(strings.ToUpper(r.Override)) {
		return false
	}
	if r.Method != http.MethodPost {
		return !unsafeMethod(r.Method)
	}
	notFetch := func(path string) bool { return !strings.HasSuffix(path, "/git-upload-pack") }
	if notFetch(r.Path) {
		return false
	}
	readings, err := urlpath.Readings(r.Path)
	return err == nil && !slices.ContainsFunc(readings, notFetch)
}

func unsafeMethod(method string) bool {
	return method != http.MethodGet && method != http.MethodHead && method != http.MethodOptions
}

// Mode is how a connection is carried.
type Mode int

const (
	// Inspect ends TLS and decides on each request.
	Inspect Mode = iota
	// Passthrough carries TLS without opening it.
	Passthrough
	// TCP carries any bytes.
	TCP
)

func (m Mode) String() string {
	return [...]string{Inspect: "inspect", Passthrough: passthrough, TCP: tcp}[m]
}

// Scope is a rule's `token_scope` and `token_env`.
type Scope struct{ Name, Env string }

// Decision is the answer for a connection or a request. Its zero value refuses.
type Decision struct {
	Allow bool
	// Mode is set by [Engine.Connect]. It is Inspect for a refusal.
	Mode Mode
	// Reason says why not. A deny rule's own reason appears verbatim.
	Reason string
	// Fix is a one-line entry for `egress.allow` that would allow it, or empty if none could.
	Fix string
	// Scopes are those of all the rules that allow it, in the policy's order and
	// without repeats. The slice is shared and must not be changed.
	Scopes []Scope
	// Risk is the highest that the ceilings or the policy state: read, write, billing, deploy or pii.
	// It is empty for a refusal.
	Risk string
	// CeilingRisk is what the ceilings alone state. The gate must be told both: otherwise a task could
	// call a billing request `deploy`, and so pass the standing rules for billing.
	CeilingRisk string
	// Mirror is whether the operator named the origin, so that it may have a private address.
	Mirror bool
	// Cause is what decides. It is empty for a request that cannot be read.
	Cause string
	// Source is the text that decides, if one does, and Lines are those of its rules that do: the deny rule,
	// or the allow rules that match, whether or not they suffice. The slice is shared and must not be changed.
	Source string
	Lines  []int
}

// The causes of a decision.
const (
	CauseRule     = "rule"
	CausePreset   = "preset"
	CauseDefault  = "default"
	CauseUnlisted = "unlisted"
	CauseDenyRule = "deny_rule"
	CauseCeiling  = "ceiling"
	CauseLabel    = "label"
	CauseTrust    = "trust"
	CauseRego     = "rego"
)

// The texts that rules come from.
const (
	SourcePolicy        = "policy"
	SourceTenantCeiling = "tenant_ceiling"
	SourceKeyCeiling    = "key_ceiling"
	SourceRego          = "rego"
)
