package policy

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/document"
	"github.com/glovebox-dev/glovebox/internal/hostname"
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
	return "", fmt.Errorf("%s %w", document.Quote(withoutLogin(written)), err)
}

func normalName(written string) (string, error) {
	if written == "*" {
		return "", errors.New("is not a host; name each host, or write `default: public` for any public one")
	}
	return hostname.Normal(written)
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
	if errors.Is(err, hostname.ErrAddress) || net.ParseIP(u.Hostname()) != nil {
		return hostname.ErrAddress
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
		keys += ", paths: [" + scalar(document.Shorten(path, 80)+"/**") + "]"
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
func HostMatches(pattern, host string) bool { return hostname.Matches(pattern, host) }
