package presets

import (
	"cmp"
	"errors"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/policy"
)

// preset is one being filled in. It keeps its first error.
type preset struct {
	origins []*egressv1.PresetOrigin
	env     map[string]string
	err     error
}

// download allows GET and HEAD on a URL's host, since an index may link
// anywhere on it. It returns the URL as a sandbox may see it.
func (p *preset) download(address string, mirror bool) *url.URL {
	return p.allow(address, mirror, []string{http.MethodGet, http.MethodHead}, "")
}

// allow adds an origin. A pattern, if given, is relative to the URL's path.
func (p *preset) allow(address string, mirror bool, methods []string, pattern string) *url.URL {
	u, port, err := cleanURL(address)
	if err != nil {
		p.err = cmp.Or(p.err, err)
		return new(url.URL)
	}
	origin := &egressv1.PresetOrigin{Host: u.Hostname(), Port: uint32(port), Plain: u.Scheme == "http", Methods: methods, Mirror: mirror}
	if pattern != "" {
		folder := policy.PathsFor(strings.TrimRight(u.EscapedPath(), "/") + "/")
		if folder == nil || strings.Contains(u.Path, "..") {
			p.err = cmp.Or(p.err, errors.New("the URL's path cannot be used in a rule"))
			return u
		}
		origin.Paths = []string{folder[0] + pattern}
	}
	if !slices.ContainsFunc(p.origins, func(o *egressv1.PresetOrigin) bool { return proto.Equal(o, origin) }) {
		p.origins = append(p.origins, origin)
	}
	return u
}

// errURL does not quote the URL, which may hold a password.
var errURL = errors.New("expected an http or https URL, such as https://mirror.example/simple")

// cleanURL drops the login, and the query, which is another place for one.
func cleanURL(address string) (*url.URL, uint16, error) {
	u, err := url.Parse(strings.TrimSpace(address))
	// An @ after the host is a password with a slash in it, or else cannot be told from one.
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || strings.Contains(u.Host, "*") ||
		strings.Contains(strings.ReplaceAll(u.Path, "/@", "")+u.RawQuery+u.Fragment, "@") {
		return nil, 0, errURL
	}
	host, err := policy.NormalHost(u.Hostname())
	if err != nil {
		return nil, 0, err
	}
	clean := &url.URL{Scheme: u.Scheme, Host: host, Path: u.Path, RawPath: u.RawPath}
	if u.Port() == "" {
		return clean, map[string]uint16{"http": 80, "https": 443}[u.Scheme], nil
	}
	port, err := strconv.ParseUint(u.Port(), 10, 16)
	if err != nil || port == 0 {
		return nil, 0, errURL
	}
	clean.Host = net.JoinHostPort(host, u.Port())
	return clean, uint16(port), nil
}

func hostOf(address string) string {
	if u, _, err := cleanURL(address); err == nil {
		return u.Hostname()
	}
	return ""
}
