package serve

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/glovebox-dev/glovebox/services/api"
)

const shortestSignin, longestSignin = 5 * time.Minute, 30 * 24 * time.Hour

// consoleSettings say how browsers are let in.
type consoleSettings struct {
	url         string
	total, idle time.Duration
	oidc        oidcSettings
}

func (s *consoleSettings) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.url, "console-url", "", "the `URL` at which browsers reach --listen, such as a load balancer's (default: the one that each request names)")
	flags.DurationVar(&s.total, "console-ttl", 0, "how long a sign-in to the console lasts (default 12h)")
	flags.DurationVar(&s.idle, "console-idle", 0, "how long a sign-in lasts with no console open (default 2h)")
	s.oidc.addFlags(flags)
}

func (s *consoleSettings) check() error {
	_, err := parseOrigin("--console-url", s.url)
	return errors.Join(err, checkSignin("--console-ttl", s.total), checkSignin("--console-idle", s.idle), s.oidc.check())
}

func checkSignin(flag string, life time.Duration) error {
	if life != 0 && (life < shortestSignin || life > longestSignin) {
		return fmt.Errorf("%s must be between 5m and 720h", flag)
	}
	return nil
}

func (s *consoleSettings) fill(config *api.ConsoleConfig) (err error) {
	config.Lifetimes.Total, config.Lifetimes.Idle = s.total, s.idle
	config.URL, err = parseOrigin("--console-url", s.url)
	return errors.Join(err, s.oidc.fill(config))
}

// toolsLink is how the API reaches the tool layer, for the console.
type toolsLink struct{ url, publicURL, caFile string }

func (l *toolsLink) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&l.url, "tools-url", "", "the tool layer's `URL`, to which the console's calls about packs go (default: none, so the console has no packs)")
	flags.StringVar(&l.publicURL, "tools-public-url", "", "the `URL` at which clients reach the tool layer, for the console's snippets (default --tools-url)")
	flags.StringVar(&l.caFile, "tools-ca", "", "check the tool layer's certificate against the authorities in `FILE` (default: the system's)")
}

func (l *toolsLink) check() error {
	_, err := parseOrigin("--tools-url", l.url)
	_, publicErr := parseOrigin("--tools-public-url", l.publicURL)
	return errors.Join(err, publicErr)
}

func (l *toolsLink) fill(config *api.ConsoleConfig, supervised bool) (err error) {
	tools := &config.Tools
	if tools.URL, err = parseOrigin("--tools-url", l.url); err != nil {
		return err
	}
	tools.PublicURL = strings.TrimSuffix(cmp.Or(l.publicURL, l.url), "/")
	// A supervisor holds the socket that its URL names, so there is no identity left to verify.
	tools.TLS = &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: supervised}
	tools.TLS.RootCAs, err = onlyAuthorities("--tools-ca", l.caFile)
	return err
}

// parseOrigin returns a URL as a browser writes its origin, or nil for none.
func parseOrigin(flag, text string) (*url.URL, error) {
	if text == "" {
		return nil, nil
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "" {
		return nil, fmt.Errorf("%s must be a scheme and a host without a path, such as https://glovebox.corp.example", flag)
	}
	usualPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return &url.URL{Scheme: u.Scheme, Host: strings.TrimSuffix(strings.ToLower(u.Host), usualPort)}, nil
}
