package engine

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// overrideHeaders make many servers act as if the request had another method.
var overrideHeaders = []string{"x-http-method-override", "x-http-method", "x-method-override"}

// MethodOverride returns the method that a request asks to be taken for, and whether all such wishes agree. The query is as written.
func MethodOverride(header http.Header, query string) (method string, agree bool) {
	var wishes []string
	for name, values := range header {
		// Servers in the manner of CGI do not tell an underscore from a hyphen.
		if slices.Contains(overrideHeaders, strings.ToLower(strings.ReplaceAll(name, "_", "-"))) {
			wishes = append(wishes, values...)
		}
	}
	for pair := range strings.FieldsFuncSeq(query, func(c rune) bool { return c == '&' || c == ';' }) {
		written, value, _ := strings.Cut(pair, "=")
		if name, _ := url.QueryUnescape(written); strings.EqualFold(name, "_method") || strings.EqualFold(name, "$httpMethod") {
			value, _ = url.QueryUnescape(value)
			wishes = append(wishes, value)
		}
	}
	for _, wish := range wishes {
		switch wish = strings.ToUpper(strings.TrimSpace(wish)); {
		case wish == "":
		case method != "" && wish != method:
			return method, false
		default:
			method = wish
		}
	}
	return method, true
}
