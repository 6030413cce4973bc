package sandboxed

import (
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/glovebox-dev/glovebox/internal/hostname"
	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
)

const (
	reachPath = "path"
	// maxPathBytes leaves room for a suffix within what a policy's pattern may have.
	maxPathBytes = 960
)

var usualPorts = map[string]int{"http": 80, "https": 443}

// target is where an argument sends a sandbox. No part of it can be read as a pattern.
type target struct {
	scheme, host string
	port         int
	// path is escaped, and has no final slash. It is empty for reach `origin`.
	path string
}

func (t *target) String() string {
	if t.port == usualPorts[t.scheme] {
		return t.scheme + "://" + t.host + t.path
	}
	return t.scheme + "://" + net.JoinHostPort(t.host, strconv.Itoa(t.port)) + t.path
}

// targetOf returns nil for a call that names none.
func targetOf(c *call.Call) (*target, error) {
	bounds := c.Pack.Target
	if bounds == nil || c.Arguments[bounds.Argument] == nil {
		return nil, nil
	}
	t, expected := parseTarget(text(c, bounds.Argument), bounds.Reach)
	if expected != "" {
		return nil, badArgument(bounds.Argument, expected)
	}
	if !among(bounds.Hosts, t.host) {
		return nil, badArgument(bounds.Argument, "a URL at "+strings.Join(bounds.Hosts, " or "))
	}
	if allowed := c.Pack.Terms.GetHosts(); bounds.Reach == reachPath && len(allowed) > 0 && !among(allowed, t.host) {
		return nil, call.Errorf(call.Denied, "an admin has approved %s for %s, and not for %s", c.Pack.Name, strings.Join(allowed, ", "), t.host).With(call.None)
	}
	return t, nil
}

// parseTarget returns either a target or what it expected.
func parseTarget(written, reach string) (_ *target, expected string) {
	u, err := url.Parse(written)
	switch {
	case err != nil, usualPorts[u.Scheme] == 0, u.Host == "":
		return nil, "an http or https URL, such as https://shop.example/"
	case u.User != nil:
		return nil, "a URL without a user or a password"
	}
	t := &target{scheme: u.Scheme, port: usualPorts[u.Scheme]}
	if t.host, err = hostname.Normal(u.Hostname()); err != nil || strings.Contains(t.host, "*") {
		return nil, "a URL with a host's name, not an IP address or a pattern"
	}
	if u.Port() != "" {
		if t.port, err = strconv.Atoi(u.Port()); err != nil || t.port < 1 || t.port > 65535 {
			return nil, "a URL with a port from 1 to 65535"
		}
	}
	if reach != reachPath {
		return t, ""
	}
	for _, escaped := range strings.Split(strings.TrimSuffix(u.EscapedPath(), "/"), "/")[1:] {
		segment, err := url.PathUnescape(escaped)
		if err != nil || !plainSegment(segment) {
			return nil, `a URL whose path has no empty part, no . or .., and none of * ? # ; , % \ [ ] { }`
		}
		t.path += "/" + url.PathEscape(segment)
	}
	if len(t.path) > maxPathBytes {
		return nil, "a URL whose path has at most " + strconv.Itoa(maxPathBytes) + " bytes"
	}
	return t, ""
}

// plainSegment reports whether a policy and every server take a decoded segment for one name.
func plainSegment(segment string) bool {
	return strings.Trim(segment, ".") != "" && !strings.ContainsAny(segment, `*?#;,%\/[]{}`) &&
		!strings.ContainsFunc(segment, func(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar })
}

func among(patterns []string, host string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return hostname.Matches(pattern, host) })
}
