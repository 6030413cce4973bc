package pack

import (
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

var (
	// framingHeaders say where a request goes, where it ends, or how its reply is encoded.
	framingHeaders = []string{
		"host", "content-length", "transfer-encoding", "connection", "keep-alive", "upgrade", "te", "trailer", "expect",
		"accept-encoding", "content-encoding", "http2-settings",
	}
	// reroutingHeaders make some servers serve another host or path than the one that was judged.
	reroutingHeaders = []string{"forwarded", "x-original-url", "x-rewrite-url", "x-host", "x-http-host-override"}
	overrideHeaders  = []string{"x-http-method-override", "x-http-method", "x-method-override"}
)

// HeaderKey is the form in which names are compared. Servers in the manner of CGI do not tell an underscore or a dot from a hyphen.
func HeaderKey(name string) string { return hyphens.Replace(strings.ToLower(name)) }

var hyphens = strings.NewReplacer("_", "-", ".", "-")

// IsSettable reports whether name is a header's, and one that a pack or its caller may set.
func IsSettable(name string) bool {
	key := HeaderKey(name)
	return httpguts.ValidHeaderFieldName(name) && len(name) <= 128 && !slices.Contains(framingHeaders, key) && !slices.Contains(reroutingHeaders, key) &&
		!strings.HasPrefix(key, "proxy-") && !strings.HasPrefix(key, "x-forwarded-")
}

// OverridesMethod reports whether a header makes many servers act as if the request had another method.
func OverridesMethod(name string) bool { return slices.Contains(overrideHeaders, HeaderKey(name)) }

// TakesArgument reports whether a manifest may put an argument into a header. These would let it
// change the method, add a cookie, change how the body is read, or fetch an echoed credential in pieces.
func TakesArgument(name string) bool {
	return IsSettable(name) && !OverridesMethod(name) && !slices.Contains([]string{"cookie", "content-type", "range", "request-range"}, HeaderKey(name))
}
