package identity

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newCell(now time.Time) (root, hosts Bundle) {
	root = must(NewRoot(must(NewKey()), now))
	return root, must(root.NewHostAuthority(now))
}

func newHost(hosts Bundle, id string) Bundle {
	key := must(NewKey())
	return Bundle{key, must(hosts.SignHost(Holder{Host(id), "join"}, &key.PublicKey, time.Now(), time.Hour)).Chain}
}

func toward(own Bundle, name Name) *tls.Config {
	config := New(own).TLS()
	config.ServerName = string(name)
	return config
}

// shake returns whom the server takes the client for.
func shake(t *testing.T, client, server *tls.Config) (Holder, error) {
	listener := must(tls.Listen("tcp", "127.0.0.1:0", server))
	defer listener.Close()
	dialed := make(chan error, 1)
	go func() {
		conn, err := tls.Dial("tcp", listener.Addr().String(), client)
		if err == nil {
			t.Cleanup(func() { _ = conn.Close() })
		}
		dialed <- err
	}()
	conn := must(listener.Accept()).(*tls.Conn)
	defer conn.Close()
	if err := errors.Join(conn.Handshake(), <-dialed); err != nil || len(conn.ConnectionState().VerifiedChains) == 0 {
		return Holder{}, err
	}
	holder, _ := HolderOf(conn.ConnectionState().VerifiedChains[0])
	return holder, nil
}

func TestTheHostsAuthoritySignsNothingButHosts(t *testing.T) {
	now := time.Now()
	root, hosts := newCell(now)
	gate := must(root.NewService(Gate, now))
	if holder, err := shake(t, toward(newHost(hosts, "api"), Gate), New(gate).TLS()); err != nil || holder != (Holder{"api.host.glovebox.invalid", "join"}) {
		t.Fatalf("a host passes as %v: %v", holder, err)
	}
	below := must(hosts.newBundle(&x509.Certificate{Subject: pkix.Name{CommonName: "below"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}, now))
	named := func(names ...string) Bundle { return must(hosts.newBundle(&x509.Certificate{DNSNames: names}, now)) }
	for name, signed := range map[string]Bundle{
		"a service":         must(hosts.NewService(API, now)),
		"a wildcard":        named("*" + domain),
		"a second name":     named(string(Host("a")), string(API)),
		"two hosts":         named(string(Host("a")), string(Host("b"))),
		"a common name":     must(hosts.newBundle(&x509.Certificate{Subject: pkix.Name{CommonName: string(API)}}, now)),
		"a further signer":  newHost(below, "a"),
		"a host with a URI": must(hosts.newBundle(&x509.Certificate{DNSNames: []string{string(Host("a"))}, URIs: []*url.URL{{Path: string(API)}}}, now)),
		"a host with an IP": must(hosts.newBundle(&x509.Certificate{DNSNames: []string{string(Host("a"))}, IPAddresses: []net.IP{net.IPv6loopback}}, now)),
	} {
		if holder, _ := shake(t, toward(signed, Gate), New(gate).TLS()); holder.Name != "" {
			t.Errorf("%s passes as the client %s", name, holder.Name)
		}
		if _, err := shake(t, toward(gate, API), New(signed).TLS()); err == nil {
			t.Errorf("%s passes as the API", name)
		}
	}
}

func TestATokenIsOnlyForItsCellsAPI(t *testing.T) {
	now := time.Now()
	root, hosts := newCell(now)
	otherRoot, _ := newCell(now)
	token := must(ParseToken(NewToken(root.Root()).Text()))
	borrowed := must(otherRoot.NewService(API, now))
	borrowed.Chain = append(borrowed.Chain, root.Root())
	for name, server := range map[string]Bundle{
		"the API": must(root.NewService(API, now)), "the gate": must(root.NewService(Gate, now)), "a host": newHost(hosts, "api"),
		"another cell's API": must(otherRoot.NewService(API, now)), "one that shows this cell's root": borrowed,
	} {
		config := New(server).TLS()
		config.ClientAuth = tls.NoClientCert
		if _, err := shake(t, token.TLS(), config); name == "the API" && err != nil || name != "the API" && !errors.Is(err, ErrOtherCell) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestARootThatWasExtendedKeepsItsCell(t *testing.T) {
	old, hosts := newCell(time.Now().Add(-ServiceLife / 2))
	renewed := must(NewRoot(old.Key, time.Now()))
	if !renewed.Expires().After(old.Expires()) || PinOf(renewed.Root()) != PinOf(old.Root()) {
		t.Error("it lasts no longer, or has another pin")
	}
	if _, err := shake(t, toward(newHost(hosts, "a"), API), New(must(renewed.NewService(API, time.Now()))).TLS()); err != nil {
		t.Error(err)
	}
}

func TestAHostEndsWithItsAuthority(t *testing.T) {
	_, hosts := newCell(time.Now().Add(time.Minute - ServiceLife))
	host := newHost(hosts, "a")
	if !host.Chain[0].NotAfter.Equal(hosts.Expires()) {
		t.Errorf("it lasts until %v", host.Chain[0].NotAfter)
	}
	if _, err := hosts.SignHost(host.Holder(), &host.Key.PublicKey, hosts.Expires(), time.Hour); err == nil {
		t.Error("an authority signs after its end")
	}
}

func TestAFileThatIsCutShortIsRefused(t *testing.T) {
	_, hosts := newCell(time.Now())
	dir, text := t.TempDir(), must(newHost(hosts, "a").Encode())
	for size := 0; size < len(text)-1; size += 50 {
		if err := os.WriteFile(filepath.Join(dir, File), text[:size], 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Load(dir); err == nil || !strings.Contains(err.Error(), "is damaged") {
			t.Fatalf("at %d bytes: %v", size, err)
		}
	}
}
