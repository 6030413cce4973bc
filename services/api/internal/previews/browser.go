package previews

import (
	"maps"
	"net/http"
	"slices"
	"strings"
)

// navigates reports whether a browser would show the reply as a page, whose scripts can read its address.
func navigates(r *http.Request) bool {
	if mode := r.Header.Get("Sec-Fetch-Mode"); mode != "" {
		return mode == "navigate"
	}
	// Without TLS a browser does not say.
	return r.Header.Get("Upgrade") == "" && strings.Contains(r.Header.Get("Accept"), "text/html")
}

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

// overreaches reports whether a reply's header would command more than the preview's own pages.
func overreaches(name string) bool {
	switch name {
	case "Alt-Svc", "Clear-Site-Data", "Strict-Transport-Security":
		return true
	case "Nel": // The browser would report later requests' URLs, with their tokens.
		return true
	case "Edge-Control", "Surrogate-Control", "X-Sendfile": // These and the rest are orders to a load balancer or a CDN.
		return true
	}
	return strings.HasSuffix(name, "-Cache-Control") || strings.HasPrefix(name, "X-Accel-") && name != "X-Accel-Buffering"
}

// private returns a Cache-Control that leaves a browser's cache as it was asked, and forbids a shared one.
func private(asked []string) string {
	kept := []string{"private"} // It is first, so that no open quote can swallow it.
	for directive := range strings.SplitSeq(strings.Join(asked, ","), ",") {
		directive = strings.TrimSpace(directive)
		if name, _, _ := strings.Cut(strings.ToLower(directive), "="); !slices.Contains([]string{"", "private", "public", "s-maxage"}, name) {
			kept = append(kept, directive)
		}
	}
	return strings.Join(kept, ", ")
}

// confine keeps a sandbox's reply from acting on other hosts, on the token's cookie, or on caches that others use.
func confine(reply http.Header, request http.Header) {
	maps.DeleteFunc(reply, func(name string, _ []string) bool { return overreaches(name) })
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
	reply.Set("Cache-Control", private(reply["Cache-Control"]))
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
