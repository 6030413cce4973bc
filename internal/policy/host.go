package policy

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	"golang.org/x/net/idna"
)

// hostNames lets through the underscores and hyphens that real names have; [hostLabels] is the strict check.
var hostNames = idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false), idna.BidiRule())

var (
	hostLabels = regexp.MustCompile(`^[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*$`)
	// endsInNumber matches what resolvers take for an address, such as 127.1 and 0x7f000001.
	endsInNumber = regexp.MustCompile(`(^|\.)([0-9]+|0x[0-9a-f]*)$`)
)

// NormalHost returns a name or a *.suffix pattern in lower case and punycode,
// without a final dot. Its error says what to write instead.
func NormalHost(pattern string) (string, error) {
	written := strings.TrimSpace(pattern)
	host, err := normalName(written)
	if err == nil {
		return host, nil
	}
	if advice := hostAdvice(written); advice != nil {
		err = advice
	}
	return "", fmt.Errorf("%s %w", quote(withoutLogin(written)), err)
}

var errAddress = errors.New("is an IP address; rules match names, so write the host's name")

func normalName(written string) (string, error) {
	suffix, isPattern := strings.CutPrefix(written, "*.")
	name, err := hostNames.ToASCII(suffix)
	name = strings.TrimSuffix(name, ".")
	_, notAddress := netip.ParseAddr(strings.Trim(written, "[]"))
	switch {
	case notAddress == nil, endsInNumber.MatchString(name):
		return "", errAddress
	case written == "*":
		return "", errors.New("is not a host; name each host, or write `default: public` for any public one")
	case strings.Contains(suffix, "*"):
		return "", errors.New("has a * that is not its first label; write it as in *.shop.example")
	case err != nil || len(name) > 253 || !hostLabels.MatchString(name):
		return "", errors.New("is not a host name, such as api.shop.example or *.shop.example")
	case isPattern:
		return "*." + name, nil
	}
	return name, nil
}

// hostAdvice recognizes what people write for a host, or returns nil.
func hostAdvice(written string) error {
	if strings.ContainsAny(written, ", ") {
		return errors.New("looks like several hosts; give each a rule of its own")
	}
	if suffix, err := normalName("*" + written); err == nil && strings.HasPrefix(written, ".") {
		return fmt.Errorf("starts with a dot; write `host: %q`", suffix)
	}
	if !strings.Contains(written, "://") {
		written = "//" + written
	}
	u, err := url.Parse(written)
	if err != nil {
		return nil
	}
	host, err := normalName(u.Hostname())
	if errors.Is(err, errAddress) || net.ParseIP(u.Hostname()) != nil {
		return errAddress
	} else if err != nil {
		return nil
	}
	keys := "host: " + scalar(host)
	if u.Port() != "" {
		keys += ", port: " + u.Port()
	}
	if u.Scheme == "http" {
		keys += ", tls: optional"
	}
	if path := strings.TrimRight(u.EscapedPath(), "/*"); path != "" {
		keys += ", paths: [" + scalar(shorten(path, 80)+"/**") + "]"
	}
	return fmt.Errorf("is more than a host name; write `{%s}`", keys)
}

// withoutLogin keeps a password that was pasted with a URL out of messages.
func withoutLogin(written string) string {
	if at := strings.LastIndexByte(written, '@'); at >= 0 {
		return "…" + written[at:]
	}
	return written
}

// HostMatches reports whether pattern covers host, which may itself be a
// *.suffix pattern. Both are in normal form, and "*" covers all.
func HostMatches(pattern, host string) bool {
	suffix, isPattern := strings.CutPrefix(pattern, "*")
	return pattern == host || isPattern && len(host) > len(suffix) && strings.HasSuffix(host, suffix)
}
