package connector

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/glovebox-dev/glovebox/internal/pack"
)

// wholeRequest builds the request of http.request, from arguments that fit its schema.
func wholeRequest(arguments map[string]any) (*pack.Request, []pack.Problem) {
	var problems []pack.Problem
	refuse := func(expected string, at ...string) {
		problems = append(problems, pack.Problem{Pointer: pack.Pointer(at...), Expected: expected})
	}
	r := &pack.Request{Header: http.Header{}}
	r.Method, _ = arguments["method"].(string)
	address, _ := arguments["url"].(string)
	var err error
	if r.URL, err = parseURL(nil, address); err != nil {
		refuse("a URL such as https://api.shop.example/v1/items; this one "+err.Error(), "url")
	}

	text, hasText := arguments["body"].(string)
	value, hasJSON := arguments["json"]
	switch {
	case hasText && hasJSON:
		refuse("either body or json, not both", "json")
	case (hasText || hasJSON) && pack.IsSafe(r.Method):
		refuse("a method that has a body, such as POST", "method")
	case hasText:
		r.Body = []byte(text)
		r.Header.Set("Content-Type", "text/plain; charset=utf-8")
	case hasJSON:
		r.Body = pack.Encode(value)
		r.Header.Set("Content-Type", "application/json")
	}

	headers, _ := arguments["headers"].(map[string]any)
	seen := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		switch value, _ := headers[name].(string); {
		case !pack.IsSettable(name):
			refuse("no such header; it is malformed, or routes, frames or encodes the request", "headers", name)
		case seen[pack.HeaderKey(name)]:
			refuse("each header once", "headers", name)
		case !pack.IsHeaderText(value):
			refuse(pack.ExpectedInHeader, "headers", name)
		default:
			r.Header.Set(name, strings.TrimSpace(value))
		}
		seen[pack.HeaderKey(name)] = true
	}
	return r, problems
}

// parseURL returns a URL in the one form that is both judged and sent. It may be relative to
// from, if that is set. The error reads on from the URL.
func parseURL(from *url.URL, written string) (*url.URL, error) {
	written, _, _ = strings.Cut(strings.TrimSpace(written), "#")
	u, err := url.Parse(written)
	if err != nil || strings.ContainsFunc(written, unicode.IsControl) {
		return nil, errMalformed
	}
	if from != nil {
		u = from.ResolveReference(u)
	}
	origin, _, err := pack.Origin(u)
	if err != nil {
		return nil, err
	}
	// net/url would write a whole path anew for one raw byte, and so turn %2F into a slash. It leaves a query's spaces.
	target := u.RawPath
	if target == "" {
		target = u.EscapedPath()
	}
	if target = "/" + strings.TrimPrefix(target, "/"); u.RawQuery != "" {
		target += "?" + u.RawQuery
	}
	written = origin + escapeRaw(target)
	if len(written) > pack.MaxURLBytes {
		return nil, fmt.Errorf("is longer than %d bytes", pack.MaxURLBytes)
	} else if u, err = url.Parse(written); err != nil {
		return nil, errMalformed
	}
	return u, nil
}

var errMalformed = errors.New("is malformed")

// escapeRaw escapes the bytes that cannot stand in a URL.
func escapeRaw(target string) string {
	var escaped strings.Builder
	for _, c := range []byte(target) {
		if c <= ' ' || c > '~' || strings.IndexByte("\"<>\\^`{|}", c) >= 0 {
			fmt.Fprintf(&escaped, "%%%02X", c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}
