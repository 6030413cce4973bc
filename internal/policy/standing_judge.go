package policy

import (
	"net/http"
	"slices"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/policy/jsonbody"
	"github.com/glovebox-dev/glovebox/internal/policy/urlpath"
)

// Act is what has stopped at the gate.
type Act struct {
	// Kind is request, connection, execution, promotion or call.
	Kind  string
	Risks []string
	// Scopes are a request's one scope, a call's, or those that an execution declares.
	Scopes []string
	// Unscoped is set for an execution that declares a bare risk, whose grant covers every scope and raw TCP.
	Unscoped bool
	// Labels are the task's.
	Labels []string

	Host             string
	Port             uint16
	TLS              bool
	Method, Override string
	// Path and Query are as written. For a promotion, Path is the artifact's plain path.
	Path, Query string
	Header      http.Header
	Body        []byte
	// BodyMissing is set for a body of over 1 MiB, which is not given.
	BodyMissing bool
	// Archive is set for the promotion of a folder, whose Path says nothing of the files in it.
	Archive bool

	// Pack is a call's, and its Body is the arguments.
	Pack string
	// Sends is the request that the tool layer sends for a call, if it sends one.
	Sends *Act
}

// Ruling is what the standing rules say of an act.
type Ruling struct {
	// Deny is the first deny rule that matches. If it is set, Permits is empty.
	Deny *StandingRule
	// Permits are all that match, in the order written. The caller counts their use.
	Permits []*StandingRule
	// Approvers is how many people must approve if no permit does: 1 or 2.
	Approvers int
}

// Judge is pure and safe for concurrent use. Doubt goes against the act: a permit
// must surely match, and a deny rule matches unless it surely does not.
func (s *Standing) Judge(act Act) Ruling {
	ruling := Ruling{Approvers: 1}
	if holdsAny(s.twoApprovers, act.Risks) {
		ruling.Approvers = 2
	}
	if len(s.deny)+len(s.permits) == 0 {
		return ruling
	}
	h := newHearing(act)
	for _, rule := range s.deny {
		if h.denies(rule) {
			ruling.Deny = rule
			return ruling
		}
	}
	for _, rule := range s.permits {
		if h.permits(rule) {
			ruling.Permits = append(ruling.Permits, rule)
		}
	}
	return ruling
}

// maxPathWork bounds the steps spent on one act's path, since the gate serves other tenants too.
const maxPathWork = 1 << 27

// hearing is an act in normal form. What could not be read is empty, and so in doubt.
type hearing struct {
	Act
	host              string
	methods, readings []string
	pathWork          int
	// parsed is made when a rule first asks about the body.
	parsed *jsonbody.Body
	// sends is the hearing of a call's request.
	sends *hearing
}

// asURLPath escapes what a file's name may hold and [urlpath.Literal] leaves alone.
var asURLPath = strings.NewReplacer("%", "%25", "?", "%3F", "#", "%23")

func newHearing(act Act) *hearing {
	h := &hearing{Act: act}
	h.Scopes = slices.DeleteFunc(slices.Clone(act.Scopes), func(scope string) bool { return scope == "" })
	if act.Kind == KindCall {
		return h.ofCall()
	}
	if host, err := NormalHost(act.Host); err == nil && !strings.HasPrefix(host, "*") {
		h.host = host
	}
	method, methodOK := NormalMethod(act.Method)
	if override, ok := NormalMethod(act.Override); methodOK && ok {
		h.methods = []string{method, override}
	} else if methodOK && act.Override == "" {
		h.methods = []string{method}
	}
	if bodyMayOverride(method, act) {
		h.methods = nil
	}
	path := act.Path
	if act.Kind == KindPromotion {
		path = urlpath.Literal(asURLPath.Replace(path))
	}
	if !act.Archive {
		h.readings, _ = urlpath.Readings(path)
	}
	return h
}

func (h *hearing) permits(rule *StandingRule) bool {
	switch {
	case rule.kind != h.Kind,
		slices.ContainsFunc(h.Labels, func(label string) bool { return !holds(rule.accepts, strings.ToLower(label)) }),
		len(rule.risks) > 0 && (len(h.Risks) == 0 || !holdsAll(rule.risks, h.Risks)),
		!h.scopesWithin(rule.scopes),
		(h.Kind == KindRequest || h.Kind == KindCall) && len(rule.scopes) > 0 && len(h.Scopes) == 0:
		return false
	case h.Kind == KindCall:
		return h.permitsCall(rule)
	}
	return h.targetWithin(rule) && h.body(rule.body) == jsonbody.Yes
}

// targetWithin reports whether a permit's conditions on where the act goes surely hold.
func (h *hearing) targetWithin(rule *StandingRule) bool {
	switch {
	case h.Kind == KindRequest && !h.TLS && !rule.plainHTTP,
		rule.host != "" && (h.host == "" || !HostMatches(rule.host, h.host)),
		rule.port != 0 && rule.port != h.Port,
		len(rule.methods) > 0 && (len(h.methods) == 0 || !holdsAll(rule.methods, h.methods)):
		return false
	}
	return h.pathWithin(rule.paths)
}

func (h *hearing) denies(rule *StandingRule) bool {
	switch {
	case h.sends != nil && h.sends.denies(rule):
		// A tool must be no way around a rule for the request that it sends.
		return true
	case rule.kind != "" && rule.kind != h.Kind,
		len(rule.packs) > 0 && h.Kind != KindCall,
		(h.Kind == KindExecution || h.Kind == KindPromotion) && rule.conditionBeyond(h.Kind) != "",
		len(rule.risks) > 0 && len(h.Risks) > 0 && !holdsAny(rule.risks, h.Risks),
		len(rule.scopes) > 0 && !h.Unscoped && !holdsAny(rule.scopes, h.Scopes):
		return false
	case h.Kind == KindCall:
		return h.deniesCall(rule)
	}
	return h.targetTouches(rule) && (h.Kind == KindConnection || h.body(rule.body) != jsonbody.No)
}

// targetTouches reports whether a deny rule's conditions on where the act goes may hold.
func (h *hearing) targetTouches(rule *StandingRule) bool {
	switch {
	case rule.host != "" && h.host != "" && !HostMatches(rule.host, h.host),
		rule.port != 0 && h.Port != 0 && rule.port != h.Port:
		return false
	case h.Kind == KindConnection:
		// It could carry any request.
		return true
	case len(rule.methods) > 0 && len(h.methods) > 0 && !holdsAny(rule.methods, h.methods):
		return false
	}
	return h.pathTouches(rule.paths)
}

func (h *hearing) scopesWithin(scopes []string) bool {
	if h.Unscoped {
		return len(scopes) == 0 || slices.Contains(scopes, Any)
	}
	// An execution is granted all that it declares, so its permit must list all of it.
	return len(scopes) == 0 && h.Kind != KindExecution || holdsAll(scopes, h.Scopes)
}

func (h *hearing) pathWithin(patterns []string) bool {
	outside := func(reading string) bool { return h.matchPath(patterns, reading, urlpath.Match) != jsonbody.Yes }
	return len(patterns) == 0 || len(h.readings) > 0 && !slices.ContainsFunc(h.readings, outside)
}

func (h *hearing) pathTouches(patterns []string) bool {
	touches := func(reading string) bool { return h.matchPath(patterns, reading, urlpath.Resembles) != jsonbody.No }
	return len(patterns) == 0 || len(h.readings) == 0 || slices.ContainsFunc(h.readings, touches)
}

func (h *hearing) matchPath(patterns []string, reading string, match func(pattern, reading string) bool) jsonbody.Answer {
	const overhead = 16
	for _, pattern := range patterns {
		if h.pathWork += (len(pattern) + overhead) * (len(reading) + overhead); h.pathWork > maxPathWork {
			return jsonbody.Doubt
		}
		if match(pattern, reading) {
			return jsonbody.Yes
		}
	}
	return jsonbody.No
}

func (h *hearing) body(conditions []jsonbody.Condition) jsonbody.Answer {
	switch {
	case len(conditions) == 0:
		return jsonbody.Yes
	case h.BodyMissing:
		return jsonbody.Doubt
	case h.parsed == nil:
		h.parsed = jsonbody.Read(h.Header, h.Query, h.Body)
	}
	answer := jsonbody.Yes
	for _, c := range conditions {
		answer = min(answer, h.parsed.Meets(c))
	}
	return answer
}

// holds reports whether a set has the item, or [Any].
func holds(set []string, item string) bool {
	return slices.Contains(set, item) || slices.Contains(set, Any)
}

func holdsAny(set, items []string) bool {
	return slices.ContainsFunc(items, func(item string) bool { return holds(set, item) })
}

func holdsAll(set, items []string) bool {
	return !slices.ContainsFunc(items, func(item string) bool { return !holds(set, item) })
}
