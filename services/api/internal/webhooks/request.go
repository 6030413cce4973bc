package webhooks

import (
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/policy"
)

// checkURL leaves addresses to the guard, since what a name stands for can change before each post.
func checkURL(text string) error {
	address, err := url.Parse(text)
	switch {
	case err != nil || address.Scheme != "https" || address.Hostname() == "":
		return fault.Invalid("url", "write an https URL, such as https://hooks.example/glovebox")
	case address.User != nil || strings.Contains(text, "#"):
		return fault.Invalid("url", "it cannot have a login or a fragment")
	case strings.ContainsFunc(text, func(c rune) bool { return c == ' ' || !unicode.IsPrint(c) }):
		return fault.Invalid("url", "it holds a space or an invisible character; remove it, or write it with %%")
	}
	if host, err := policy.NormalHost(address.Hostname()); err != nil || strings.HasPrefix(host, "*") {
		return fault.Invalid("url", "its host must be a name such as hooks.example, not an IP address or a pattern")
	}
	if port, err := strconv.ParseUint(address.Port(), 10, 16); address.Port() != "" && (err != nil || port == 0) {
		return fault.Invalid("url", "its port must be from 1 to 65535")
	}
	return nil
}

func hostOf(text string) string {
	address, err := url.Parse(text)
	if err != nil {
		return ""
	}
	return address.Host
}

var eventType = regexp.MustCompile(`^(\*|([a-z][a-z0-9_]{0,31}\.){1,3}([a-z][a-z0-9_]{0,31}|\*))$`)

// eventTypes returns the types as a sorted set, which is never nil.
func eventTypes(written []string) ([]string, error) {
	types := make([]string, len(written))
	for i, text := range written {
		if types[i] = strings.ToLower(strings.TrimSpace(text)); !eventType.MatchString(types[i]) {
			return nil, fault.Invalid("events", "%.80q is not one type of event, such as approval.requested, or a family, such as sandbox.*", text)
		}
	}
	slices.Sort(types)
	return slices.Compact(types), nil
}

func wants(types []string, eventType string) bool {
	return len(types) == 0 || slices.ContainsFunc(types, func(wanted string) bool {
		family, isFamily := strings.CutSuffix(wanted, "*")
		return wanted == eventType || isFamily && strings.HasPrefix(eventType, family)
	})
}
