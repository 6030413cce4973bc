// Package hostname has the one form in which host names and *.suffix patterns are compared.
package hostname

import (
	"errors"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/idna"
)

// names lets through the underscores and hyphens that real names have; [labels] is the strict check.
var names = idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false), idna.BidiRule())

var (
	labels = regexp.MustCompile(`^[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*$`)
	// endsInNumber matches what resolvers take for an address, such as 127.1 and 0x7f000001.
	endsInNumber = regexp.MustCompile(`(^|\.)([0-9]+|0x[0-9a-f]*)$`)
)

// ErrAddress is what [Normal] returns for an IP address in any spelling.
var ErrAddress = errors.New("is an IP address; rules match names, so write the host's name")

// Normal returns a name or a *.suffix pattern in lower case and punycode, without
// a final dot. Its error is the rest of a sentence that begins with what was written.
func Normal(written string) (string, error) {
	if isPlain(written) {
		return written, nil
	}
	return convert(written)
}

// isPlain is a quick test, which most names pass, that [convert] would change nothing.
func isPlain(name string) bool {
	last := ""
	for last = range strings.SplitSeq(name, ".") {
		odd := strings.ContainsFunc(last, func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '-' })
		if odd || last == "" || len(last) > 63 || strings.HasPrefix(last, "xn--") {
			return false
		}
	}
	return len(name) <= 253 && last[0] >= 'a'
}

func convert(written string) (string, error) {
	suffix, isPattern := strings.CutPrefix(written, "*.")
	name, err := names.ToASCII(suffix)
	name = strings.TrimSuffix(name, ".")
	_, notAddress := netip.ParseAddr(strings.Trim(written, "[]"))
	switch {
	case notAddress == nil, endsInNumber.MatchString(name):
		return "", ErrAddress
	case strings.Contains(suffix, "*"):
		return "", errors.New("has a * that is not its first label; write it as in *.shop.example")
	case err != nil || len(name) > 253 || !labels.MatchString(name):
		return "", errors.New("is not a host name, such as api.shop.example or *.shop.example")
	case isPattern:
		return "*." + name, nil
	}
	return name, nil
}

// Matches reports whether pattern covers host, which may itself be a
// *.suffix pattern. Both are in normal form, and "*" covers all.
func Matches(pattern, host string) bool {
	suffix, isPattern := strings.CutPrefix(pattern, "*")
	return pattern == host || isPattern && len(host) > len(suffix) && strings.HasSuffix(host, suffix)
}

// Among reports whether one of patterns covers host.
func Among(patterns []string, host string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return Matches(pattern, host) })
}
