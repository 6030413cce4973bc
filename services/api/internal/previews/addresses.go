package previews

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"
)

// addresses let a server believe that its client is on its own machine, which is all that a dev server accepts unconfigured.
type addresses struct {
	// public is the origin that the client sees.
	public, port string
	// host, if set, takes the place of localhost and the port.
	host string
	// token is set for a program that gave it in the query.
	token string
}

func (a addresses) inward(r *http.Request) {
	r.URL.Scheme, r.URL.Host, r.URL.User = "http", "localhost:"+a.port, nil
	r.Host = cmp.Or(a.host, r.URL.Host)
	for _, name := range []string{"Origin", "Referer"} {
		if rest, ok := cutOrigin(r.Header.Get(name), a.public); ok {
			r.Header.Set(name, "http://"+r.Host+rest)
		}
	}
}

func (a addresses) outward(reply http.Header) {
	for _, host := range []string{"localhost", "127.0.0.1", "[::1]", "0.0.0.0"} {
		if rest, ok := cutOrigin(reply.Get("Location"), "http://"+host+":"+a.port); ok {
			reply.Set("Location", a.public+rest)
			return
		}
	}
}

// keepToken lets a program follow the server's redirect within the preview. No other address gets the token.
func (a addresses) keepToken(reply *http.Response) {
	// A browser must not later open this address from its cache, as a page.
	reply.Header.Set("Cache-Control", "no-store")
	location := reply.Header.Get("Location")
	asked, err := url.Parse(a.public + reply.Request.URL.RequestURI())
	if err != nil || location == "" || reply.StatusCode/100 != 3 {
		return
	}
	if next, err := asked.Parse(location); err == nil && next.User == nil && next.Scheme+"://"+next.Host == a.public {
		next.RawQuery = strings.TrimPrefix(next.RawQuery+"&"+tokenParameter+"="+a.token, "&")
		reply.Header.Set("Location", next.String())
	}
}

// cutOrigin returns what follows the origin of a URL, if it has this one.
func cutOrigin(address, origin string) (rest string, ok bool) {
	rest, ok = strings.CutPrefix(address, origin)
	return rest, ok && (rest == "" || strings.ContainsAny(rest[:1], "/?#"))
}
