package console

import (
	"cmp"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/services/api/internal/sessions"
)

// site is where the browser of a request finds this port.
func (c *Console) site(r *http.Request) *url.URL {
	switch {
	case c.URL != nil:
		return c.URL
	case r.TLS != nil:
		return &url.URL{Scheme: "https", Host: r.Host}
	}
	return &url.URL{Scheme: "http", Host: r.Host}
}

func (c *Console) origin(r *http.Request) string { return c.site(r).String() }

// cookie returns one that no script reads. Its name has the port, since a browser keeps one set of cookies for
// all ports of a host. With the prefix, which needs TLS, no other host can set it.
func (c *Console) cookie(r *http.Request, purpose string) *http.Cookie {
	site := c.site(r)
	cookie := &http.Cookie{Name: sessions.CookieStem + purpose, Path: "/", HttpOnly: true, SameSite: http.SameSiteStrictMode}
	if port, err := strconv.ParseUint(site.Port(), 10, 16); err == nil {
		cookie.Name += "-" + strconv.FormatUint(port, 10)
	}
	if site.Scheme == "https" || r.TLS != nil {
		cookie.Name, cookie.Secure = "__Host-"+cookie.Name, true
	}
	return cookie
}

// lastCookies returns those of one name that are worth trying. A server on another port can add its own, and those with a longer path come first.
func lastCookies(r *http.Request, name string) []*http.Cookie {
	cookies := r.CookiesNamed(name)
	return cookies[max(0, len(cookies)-3):]
}

// keep sets a cookie. One with no time left is removed.
func keep(w http.ResponseWriter, cookie *http.Cookie, value string, life time.Duration) {
	cookie.Value, cookie.MaxAge = value, cmp.Or(int(life.Seconds()), -1)
	http.SetCookie(w, cookie)
}

// checkOrigin refuses a request that a page of another origin has caused. Another port of this host is one.
func (c *Console) checkOrigin(r *http.Request) error {
	if fromElsewhere(r.Header, r.Host, c.origin(r)) {
		return fault.Denied("this request comes from a page that is not the console's; behind a proxy, an operator gives the console's address with --console-url")
	}
	return nil
}

func fromElsewhere(h http.Header, host, origin string) bool {
	if site := h.Get("Sec-Fetch-Site"); site != "" {
		return site != "same-origin"
	}
	// Without TLS a browser says only this, and not for a read within one origin.
	from := h.Get("Origin")
	_, fromHost, _ := strings.Cut(from, "://")
	return from != "" && from != origin && fromHost != host
}

func addressOf(r *http.Request) string {
	address, _, _ := net.SplitHostPort(r.RemoteAddr) // A Unix socket has none.
	return address
}
