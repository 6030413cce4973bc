package stake

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// GitFetchType is the content type of the one POST that only reads.
const GitFetchType = "application/x-git-upload-pack-request"

// mayWrite reports that a request whose method and path look like a read could
// still be a write to its server. signed is whether it gets an AWS signature.
func mayWrite(r *http.Request, signed bool) bool {
	if r.Method == http.MethodPost {
		// Only a git fetch reads by POST. Many an RPC server ignores the path, so the rest must be git's too.
		return signed || !IsGit(r, GitFetchType)
	}
	if !signed {
		return false
	}
	// AWS's query and JSON protocols name the operation themselves, and take it with GET as well.
	query, _ := url.ParseQuery(r.URL.RawQuery)
	for name := range query {
		if strings.EqualFold(name, "Action") || strings.EqualFold(name, "Operation") {
			return true
		}
	}
	return r.ContentLength != 0 || len(r.Header["X-Amz-Target"]) > 0
}

// IsGit reports whether a request has no query, and arrives with just this content type.
func IsGit(r *http.Request, contentType string) bool {
	dropsType := strings.Contains(strings.ToLower(strings.Join(r.Header["Connection"], ",")), "content-type")
	return !dropsType && r.URL.RawQuery == "" && slices.Equal(r.Header["Content-Type"], []string{contentType})
}
