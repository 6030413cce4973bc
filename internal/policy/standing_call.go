package policy

import (
	"net/http"
	"slices"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/policy/jsonbody"
)

// ofCall completes the hearing of a call.
func (h *hearing) ofCall() *hearing {
	h.Header, h.Query = http.Header{"Content-Type": {"application/json"}}, ""
	if h.Sends != nil {
		h.sends = newHearing(*h.Sends)
	}
	return h
}

func (h *hearing) permitsCall(rule *StandingRule) bool {
	switch {
	case len(rule.packs) > 0 && !h.packAmong(rule.packs),
		h.sends == nil && rule.hasTarget(),
		h.sends != nil && !h.sends.targetWithin(rule):
		return false
	}
	return h.body(rule.body) == jsonbody.Yes
}

func (h *hearing) deniesCall(rule *StandingRule) bool {
	// An admin may have written the name that an MCP client shows, or a family without its `.*`. Such a rule must not stop nothing.
	family, _, _ := strings.Cut(h.Pack, ".")
	otherNames := []string{strings.ReplaceAll(h.Pack, ".", "_"), family}
	switch {
	case len(rule.packs) > 0 && h.Pack != "" && !h.packAmong(rule.packs) && !holdsAny(rule.packs, otherNames),
		// What a call's sandbox sends comes to the gate by itself.
		h.sends == nil && rule.hasTarget(),
		h.sends != nil && !h.sends.targetTouches(rule):
		return false
	}
	return h.body(rule.body) != jsonbody.No
}

// hasTarget reports whether the rule says where a request goes.
func (rule *StandingRule) hasTarget() bool {
	return rule.host != "" || rule.port != 0 || len(rule.methods)+len(rule.paths) > 0
}

func (h *hearing) packAmong(patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		family, isFamily := strings.CutSuffix(pattern, Any)
		return pattern == h.Pack || isFamily && strings.HasPrefix(h.Pack, family)
	})
}
