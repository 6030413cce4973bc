package previews

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strings"
)

// domainShape leaves out addresses, whose last label is a number.
var domainShape = regexp.MustCompile(`^([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.)*[a-z]([a-z0-9-]{0,61}[a-z0-9])?$`)

// maxDomain leaves room in a name for a preview's label.
const maxDomain = 200

// Site is where previews are served. The zero Site is nowhere.
type Site struct {
	direct       url.URL
	domain, port string
}

// NewSite checks the URL that reaches the preview port, and the domain that has a name for each preview.
func NewSite(direct, domain string) (Site, error) {
	parsed, err := url.Parse(strings.TrimSuffix(direct, "/"))
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" ||
		*parsed != (url.URL{Scheme: parsed.Scheme, Host: parsed.Host}) {
		return Site{}, fmt.Errorf("--preview-url: %q must be a scheme and a host, such as https://previews.example", direct)
	}
	site := Site{direct: *parsed, domain: strings.ToLower(domain), port: parsed.Port()}
	if len(domain) > maxDomain || !domainShape.MatchString(site.domain) {
		return Site{}, fmt.Errorf("--preview-domain: %q must be a name of at most %d characters without a port, such as previews.example", domain, maxDomain)
	}
	// A browser leaves these out of an origin.
	if parsed.Scheme == "http" && site.port == "80" || parsed.Scheme == "https" && site.port == "443" {
		site.port = ""
	}
	return site, nil
}

// URL reaches the preview port without the name of any preview.
func (s Site) URL() string { return s.direct.String() }

// Domain is what follows the label in a preview's host, with the port if the scheme does not imply it.
func (s Site) Domain() string {
	if s.port == "" {
		return s.domain
	}
	return net.JoinHostPort(s.domain, s.port)
}

// labelShape is that of every label from newLabel.
var labelShape = regexp.MustCompile(`^[0-9]{1,5}-[a-z2-7]{24}$`)

func newLabel(port uint32) string {
	return fmt.Sprintf("%d-%s", port, strings.ToLower(rand.Text()[:24]))
}

// Origin is that of the preview with this label.
func (s Site) Origin(label string) string { return s.direct.Scheme + "://" + label + "." + s.Domain() }

// Link is what a browser opens.
func (s Site) Link(label, token string) string {
	return s.Origin(label) + "/?" + tokenParameter + "=" + token
}

// labelOf returns the label of a Host that is shaped like a preview's, else "".
func (s Site) labelOf(host string) string {
	name, _, _ := strings.Cut(strings.ToLower(host), ":")
	if label, domain, _ := strings.Cut(strings.TrimSuffix(name, "."), "."); domain == s.domain && labelShape.MatchString(label) {
		return label
	}
	return ""
}

func (s Site) secure() bool { return s.direct.Scheme == "https" }
