package secretstore

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

const defaultHeader = "Authorization: Bearer {}"

// reservedHeaders route or frame a request, or end at the next hop.
var reservedHeaders = []string{
	"Host", "Connection", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization", "Proxy-Connection", "Te", "Trailer",
	"Upgrade", "Http2-Settings", "Content-Length", "Content-Encoding", "Transfer-Encoding", "Expect",
}

// SplitHeader reads the header that carries a value, which has {} in the value's place and may
// be empty for a bearer token. No error quotes it, since a value is easily pasted into it.
func SplitHeader(header string) (name, value string, err error) {
	name, value, _ = strings.Cut(cmp.Or(header, defaultHeader), ":")
	name, value = http.CanonicalHeaderKey(name), strings.Trim(value, " ")
	switch {
	case !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) || strings.Count(value, "{}") != 1:
		return "", "", fmt.Errorf("write one line with {} once, where the value goes, such as '%s'", defaultHeader)
	case slices.Contains(reservedHeaders, name):
		return "", "", fmt.Errorf("%s routes or frames a request, and cannot carry a secret", name)
	}
	return name, value, nil
}
