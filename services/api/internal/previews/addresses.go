package previews

import (
	"cmp"
	"net/http"
	"strings"
)

// addresses let a server believe that its client is on its own machine, which is all that a dev server accepts unconfigured.
type addresses struct {
	// public is the origin that the client sees.
	public, port string
	// host, if set, takes the place of localhost and the port.
	host string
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

// cutOrigin returns what follows the origin of a URL, if it has this one.
func cutOrigin(url, origin string) (rest string, ok bool) {
	rest, ok = strings.CutPrefix(url, origin)
	return rest, ok && (rest == "" || strings.ContainsAny(rest[:1], "/?#"))
}
