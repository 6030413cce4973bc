package console

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"
)

func get(t *testing.T, files fstest.MapFS, path, encodings string) *httptest.ResponseRecorder {
	t.Helper()
	c, err := New(Config{Files: files})
	if err != nil {
		t.Fatal(err)
	}
	reply, request := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, path, nil)
	request.Header.Set("Accept-Encoding", encodings)
	c.Beside(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) })).ServeHTTP(reply, request)
	return reply
}

var script = strings.Repeat("export {};\n", 100)

var built = fstest.MapFS{
	"index.html":          {Data: []byte(`<meta nonce="__NONCE__">`)},
	"_/assets/main-1a.js": {Data: []byte(script)},
	"_/logo.svg":          {Data: []byte("<svg/>")},
}

func TestEachAddressGetsItsAnswer(t *testing.T) {
	const forGood = "public, max-age=31536000, immutable"
	for _, c := range []struct {
		path        string
		status      int
		kind, cache string
	}{
		{"/", http.StatusFound, "text/html", "no-store"},
		{"/console/", http.StatusOK, "text/html", "no-store"},
		{"/console/acme/policies/a.js", http.StatusOK, "text/html", "no-store"},
		{"/console/_/signin", http.StatusOK, "text/html", "no-store"},
		{"/console/_/assets/main-1a.js", http.StatusOK, "text/javascript", forGood},
		{"/console/_/logo.svg", http.StatusOK, "image/svg+xml", "public, max-age=3600"},
		{"/console/_/assets/main-2b.js", http.StatusNotFound, "text/plain", "no-store"},
		{"/console/_/assets/", http.StatusNotFound, "text/plain", "no-store"},
		{"/console/_/%2e%2e/index.html", http.StatusNotFound, "text/plain", "no-store"},
		{"/consoles", http.StatusTeapot, "", ""},
	} {
		reply := get(t, built, c.path, "gzip")
		if h := reply.Header(); reply.Code != c.status || !strings.HasPrefix(h.Get("Content-Type"), c.kind) || h.Get("Cache-Control") != c.cache {
			t.Errorf("%s gave %d with %v", c.path, reply.Code, h)
		}
	}
	if reply := get(t, fstest.MapFS{}, "/console/", ""); reply.Code != http.StatusServiceUnavailable || !strings.Contains(reply.Body.String(), "make build") {
		t.Errorf("without a build: %d %s", reply.Code, reply.Body)
	}
}

func TestEachPageHasAStrictPolicyWithItsOwnNonce(t *testing.T) {
	seen := map[string]bool{}
	for range 2 {
		reply := get(t, built, "/console/acme", "")
		policy, nonce := reply.Header().Get("Content-Security-Policy"), regexp.MustCompile(`"(\w+)"`).FindStringSubmatch(reply.Body.String())[1]
		for _, part := range []string{"default-src 'none'", "script-src 'self';", "'nonce-" + nonce + "'", "frame-ancestors 'none'", "trusted-types 'none'"} {
			if !strings.Contains(policy, part) || strings.Contains(policy, "unsafe") || seen[nonce] {
				t.Errorf("the policy is %s; want %s, and a new nonce", policy, part)
			}
		}
		seen[nonce] = true
	}
}

func TestAnAssetIsCompressedOnlyIfAsked(t *testing.T) {
	for encodings, want := range map[string]bool{"gzip, br": true, "br, GZIP;q=0.5": true, "gzip; q=0.0": false, "br": false, "": false} {
		reply := get(t, built, "/console/_/assets/main-1a.js", encodings)
		body, zipped := io.Reader(reply.Body), reply.Header().Get("Content-Encoding") == "gzip"
		if zipped {
			var err error
			if body, err = gzip.NewReader(body); err != nil {
				t.Fatal(err)
			}
		}
		if text, err := io.ReadAll(body); err != nil || string(text) != script || zipped != want {
			t.Errorf("%q gave %d bytes, compressed: %v, %v", encodings, len(text), zipped, err)
		}
	}
}
