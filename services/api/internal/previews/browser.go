package previews

import (
	"net/http"
	"slices"
	"strings"
)

// framed reports whether a request loads a page inside another.
func framed(r *http.Request) bool {
	return r.Header.Get("Sec-Fetch-Mode") == "navigate" && r.Header.Get("Sec-Fetch-Dest") != "document"
}

func reads(r *http.Request) bool {
	return (r.Method == http.MethodGet || r.Method == http.MethodHead) && r.Header.Get("Upgrade") == ""
}

// ownRequest reports whether a request that came with a preview's cookie is the user's or that preview's own.
// Previews under one domain are one site to a browser, which sends the cookie whichever of them asks.
func ownRequest(r *http.Request, origin, cookie string) bool {
	switch from := r.Header.Get("Origin"); r.Header.Get("Sec-Fetch-Site") {
	case "same-origin", "none":
		return true
	case "":
		// A WebSocket's handshake has only this, and so has a request without TLS.
		return from == "" || from == origin
	}
	// Any page may link to a preview. Only a site that was given its URL may frame it.
	return reads(r) && r.Header.Get("Sec-Fetch-Mode") == "navigate" && (!framed(r) || cookie == frameCookie)
}

// confine keeps a sandbox's reply from acting on other hosts, on the token's cookie, or on caches that others use.
func confine(reply http.Header, request http.Header) {
	for _, name := range []string{"Alt-Svc", "Clear-Site-Data", "Strict-Transport-Security"} {
		reply.Del(name)
	}
	cookies := slices.DeleteFunc(reply["Set-Cookie"], isTokenCookie)
	for i, cookie := range cookies {
		pair, attributes, _ := strings.Cut(cookie, ";")
		cookies[i] = pair
		for attribute := range strings.SplitSeq(attributes, ";") {
			if name, _, _ := strings.Cut(attribute, "="); attribute != "" && !strings.EqualFold(strings.TrimSpace(name), "domain") {
				cookies[i] += ";" + attribute
			}
		}
	}
	reply["Set-Cookie"] = cookies
	if !strings.Contains(reply.Get("Cache-Control"), "private") {
		reply.Add("Cache-Control", "private")
	}
	// Previews of one site share a browser's cache, which must not answer what would have been refused.
	reply.Add("Vary", "Origin, Sec-Fetch-Site, "+tokenHeader)
	// This turns off document.domain.
	reply.Set("Origin-Agent-Cluster", "?1")
	if request.Get("Sec-Fetch-Site") == "" {
		// The browser has not said who asks, so it must do the refusing itself.
		reply.Set("Cross-Origin-Resource-Policy", "same-origin")
		reply.Add("Content-Security-Policy", "frame-ancestors 'self'")
	}
}
