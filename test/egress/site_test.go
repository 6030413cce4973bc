package egress

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// authority is a private one, with the certificate that it gave the tests' servers.
type authority struct {
	pem    []byte
	server tls.Certificate
}

// The instance is told of the first, and not of the second.
var corporate, unknown = newAuthority("Corporate"), newAuthority("Unknown")

func newAuthority(name string) authority {
	key, serverKey := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	from, until := time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	root := &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotBefore: from, NotAfter: until, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	root = must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, root, root, key.Public(), key))))
	leaf := &x509.Certificate{Subject: pkix.Name{CommonName: "server"}, NotBefore: from, NotAfter: until, DNSNames: []string{"*.shop.example", "other.example", "stranger.example"}}
	return authority{
		pem:    pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Raw}),
		server: tls.Certificate{Certificate: [][]byte{must(x509.CreateCertificate(rand.Reader, leaf, root, serverKey.Public(), key))}, PrivateKey: serverKey},
	}
}

// site is where one tenant's routes lead. What a test does not handle is answered with its method and target.
type site struct {
	*http.ServeMux
	tenant             string
	secure, plain, raw net.Listener

	mu       sync.Mutex
	arrivals []*http.Request
}

func newSite() *site {
	listen := func() net.Listener { return must(net.Listen("tcp", "127.0.0.1:0")) }
	return &site{ServeMux: http.NewServeMux(), tenant: "t-" + strings.ToLower(rand.Text()[:10]), secure: listen(), plain: listen(), raw: listen()}
}

func (s *site) routes() (flags []string) {
	route := func(from string, to net.Listener) {
		flags = append(flags, fmt.Sprintf("--egress-route=%s=%s@%s", from, to.Addr(), s.tenant))
	}
	for _, host := range []string{"api.shop", "pip.shop", "npm.shop", "other", "stranger", "misnamed"} {
		route(host+".example:443", s.secure)
	}
	route("api.shop.example:80", s.plain)
	route("db.shop.example:5432", s.raw)
	return flags
}

func (s *site) serve(t testing.TB) {
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true)
	server := &http.Server{Handler: http.HandlerFunc(s.answer), Protocols: &protocols, ErrorLog: log.New(io.Discard, "", 0)}
	config := &tls.Config{NextProtos: []string{"h2", "http/1.1"}, GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		if hello.ServerName == "stranger.example" {
			return &unknown.server, nil
		}
		return &corporate.server, nil
	}}
	go func() { _ = server.Serve(tls.NewListener(s.secure, config)) }()
	go func() { _ = server.Serve(s.plain) }()
	t.Cleanup(func() { _, _ = server.Close(), s.raw.Close() })
}

func (s *site) answer(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.arrivals = append(s.arrivals, r.Clone(r.Context()))
	s.mu.Unlock()
	if _, pattern := s.Handler(r); pattern != "" {
		s.ServeHTTP(w, r)
	} else {
		say(w, "%s %s\n", r.Method, r.RequestURI)
	}
}

// say sends text at once.
func say(w http.ResponseWriter, format string, args ...any) {
	_, _ = fmt.Fprintf(w, format, args...)
	_ = http.NewResponseController(w).Flush()
}

func (s *site) arrived() []*http.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.arrivals)
}

// seen joins one fact of each request that has arrived.
func (s *site) seen(fact func(*http.Request) string) string {
	var facts []string
	for _, r := range s.arrived() {
		facts = append(facts, fact(r))
	}
	return strings.Join(facts, " | ")
}

func target(r *http.Request) string        { return r.RequestURI }
func authorization(r *http.Request) string { return r.Header.Get("Authorization") }

// serveRaw serves db.shop.example:5432.
func (s *site) serveRaw(handle func(*net.TCPConn)) {
	go func() {
		for {
			conn, err := s.raw.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				handle(conn.(*net.TCPConn))
			}()
		}
	}()
}
