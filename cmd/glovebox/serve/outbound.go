package serve

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/glovebox-dev/glovebox/internal/netguard"
)

// ProxyLoginEnv holds USER:PASSWORD for the proxy of --egress-proxy.
const ProxyLoginEnv = "GLOVEBOX_EGRESS_PROXY_LOGIN"

// OutboundSettings say how to reach the hosts that tenants name. Egress needs them, and the API for token servers.
type OutboundSettings struct {
	routes, authorities []string
	proxy               string
	proxyResolves       bool
	proxyLogin          *secret
}

// Flags returns the flags that fill s.
func (s *OutboundSettings) Flags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("outbound", pflag.ContinueOnError)
	flags.StringArrayVar(&s.routes, "egress-route", nil, "send `HOST:PORT=ADDR:PORT[@TENANT]` past the address guard, for the tenant default unless one is named; repeatable")
	flags.StringArrayVar(&s.authorities, "egress-ca", nil, "also accept upstreams whose certificates the authority in `FILE` signed; repeatable")
	flags.StringVar(&s.proxy, "egress-proxy", "", "reach upstreams through the HTTP proxy at `URL`")
	flags.BoolVar(&s.proxyResolves, "egress-proxy-resolves", false, "give the proxy names, and leave it to the proxy to guard internal addresses")
	s.proxyLogin = newSecret(flags, "egress-proxy-login", ProxyLoginEnv, "proxy's USER:PASSWORD")
	return flags
}

// Check names a flag whose value will not do.
func (s *OutboundSettings) Check() error {
	_, err := s.parse()
	return err
}

func (s *OutboundSettings) parse() (*netguard.Dialer, error) {
	dialer := &netguard.Dialer{ProxyResolves: s.proxyResolves}
	for _, text := range s.routes {
		route, err := netguard.ParseRoute(text)
		if err != nil {
			return nil, fmt.Errorf("--egress-route: %w", err)
		}
		dialer.Routes = append(dialer.Routes, route)
	}
	var err error
	if dialer.Roots, err = x509.SystemCertPool(); err != nil {
		return nil, fmt.Errorf("read the system's authorities: %w", err)
	}
	for _, file := range s.authorities {
		if err := addAuthorities(dialer.Roots, "--egress-ca", file); err != nil {
			return nil, err
		}
	}
	if s.proxy == "" {
		if s.proxyResolves || s.proxyLogin.given() {
			return nil, errors.New("there are settings for a proxy, but --egress-proxy is missing")
		}
		return dialer, nil
	}
	dialer.Proxy, err = url.Parse(s.proxy)
	if err != nil || dialer.Proxy.Scheme != "http" && dialer.Proxy.Scheme != "https" || dialer.Proxy.Hostname() == "" {
		return nil, errors.New("--egress-proxy must be a URL such as http://proxy.corp.example:3128")
	}
	if dialer.Proxy.User != nil {
		return nil, fmt.Errorf("--egress-proxy: every user can read a command line; put the login in --egress-proxy-login-file or %s", ProxyLoginEnv)
	}
	return dialer, nil
}

// addAuthorities adds the certificates of the file that a flag named.
func addAuthorities(pool *x509.CertPool, flag, file string) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return fmt.Errorf("%s: %w", flag, err)
	}
	if !pool.AppendCertsFromPEM(text) {
		return fmt.Errorf("%s: %s holds no certificate in PEM", flag, file)
	}
	return nil
}

// dialer reads the files, which may be root's alone.
func (s *OutboundSettings) dialer() (*netguard.Dialer, error) {
	dialer, err := s.parse()
	if err != nil {
		return nil, err
	}
	login, err := s.proxyLogin.read()
	if login != "" {
		user, password, _ := strings.Cut(login, ":")
		dialer.Proxy.User = url.UserPassword(user, password)
	}
	return dialer, err
}
