package secrets

import (
	"fmt"
	"regexp"
	"strings"
)

var hostPattern = regexp.MustCompile(`^(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)

func normalHost(pattern string) (string, error) {
	host := strings.TrimSuffix(strings.ToLower(pattern), ".")
	if !hostPattern.MatchString(host) {
		return "", fmt.Errorf("%q is not a host; write a name such as api.example, or *.example", pattern)
	}
	return host, nil
}

func hostMatches(pattern, host string) bool {
	suffix, wild := strings.CutPrefix(pattern, "*")
	return pattern == host || wild && strings.HasSuffix(host, suffix)
}
