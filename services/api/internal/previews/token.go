package previews

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/glovebox-dev/glovebox/services/api/internal/sessions"
)

// The places of a token in a request.
const (
	tokenHeader    = "Glovebox-Preview-Token"
	tokenParameter = "glovebox_token"
	// cookieStem is in the name of every cookie that holds a token.
	cookieStem = "glovebox-preview"
	// frameCookie is a frame's, and is kept for the site that has the frame.
	frameCookie = "__Host-" + cookieStem + "-frame"
)

// pageCookie is that of a preview in a tab of its own. With the prefix, which needs TLS, no other host's script can set it.
func (s Site) pageCookie() string {
	if s.secure() {
		return "__Host-" + cookieStem
	}
	return cookieStem
}

// cookie admits the later requests of the page or frame that r loads.
func (s Site) cookie(r *http.Request, token string, expires time.Time) *http.Cookie {
	cookie := &http.Cookie{
		Name: s.pageCookie(), Value: token, Path: "/", HttpOnly: true, Secure: s.secure(), SameSite: http.SameSiteLaxMode,
		// It outlasts the preview, so that its holder is told why that stopped.
		MaxAge: int((time.Until(expires) + keepExpired).Seconds()),
	}
	if framed(r) {
		cookie.Name, cookie.Secure, cookie.SameSite, cookie.Partitioned = frameCookie, true, http.SameSiteNoneMode, true
	}
	return cookie
}

// cutParameter returns a query without its tokens, and the first of those. It leaves the rest as it was written.
func cutParameter(query string) (rest, token string) {
	pairs := slices.DeleteFunc(strings.Split(query, "&"), func(pair string) bool {
		name, value, _ := strings.Cut(pair, "=")
		if name, _ = url.QueryUnescape(name); name == tokenParameter && token == "" {
			token = value
		}
		return name == tokenParameter
	})
	return strings.Join(pairs, "&"), token
}

// isTokenCookie holds for the console's cookies too, which a browser sends to every port of their host.
// It also holds for a cookie without a name, whose value a browser sends as if it were both.
func isTokenCookie(cookie string) bool {
	name, _, _ := strings.Cut(strings.TrimLeft(cookie, "= \t"), "=")
	name = strings.ToLower(name)
	return strings.Contains(name, cookieStem) || strings.Contains(name, sessions.CookieStem)
}

// stripTokens removes all that admits a request, and an API key that was sent along by mistake.
func stripTokens(r *http.Request) {
	r.Header.Del(tokenHeader)
	if strings.Contains(r.Header.Get("Authorization"), " gbx_") {
		r.Header.Del("Authorization")
	}
	r.URL.RawQuery, _ = cutParameter(r.URL.RawQuery)
	if page, query, ok := strings.Cut(r.Referer(), "?"); ok {
		query, _ = cutParameter(query)
		r.Header.Set("Referer", strings.TrimSuffix(page+"?"+query, "?"))
	}
	var cookies []string
	for cookie := range strings.SplitSeq(strings.Join(r.Header.Values("Cookie"), ";"), ";") {
		if cookie = strings.TrimSpace(cookie); cookie != "" && !isTokenCookie(cookie) {
			cookies = append(cookies, cookie)
		}
	}
	if r.Header.Del("Cookie"); len(cookies) > 0 {
		r.Header.Set("Cookie", strings.Join(cookies, "; "))
	}
}
