// Package authority is the certificate authority that the sandboxes of one host or one cell trust, and nothing else should.
package authority

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/glovebox-dev/glovebox/internal/keyfile"
)

const (
	authorityLife = 20 * 365 * 24 * time.Hour
	leafLife      = 7 * 24 * time.Hour
	maxLeaves     = 4096
)

// Authority issues a certificate for any name. It is safe for concurrent use.
type Authority struct {
	own tls.Certificate
	// leafKey is in every certificate that it issues, and never leaves memory.
	leafKey *ecdsa.PrivateKey

	mu     sync.Mutex
	leaves map[leafName]*tls.Certificate
}

type leafName struct{ tenant, host string }

// Open reads the authority in a file, and makes one there if there is none.
// Live sandboxes trust it, so it must outlast a restart.
func Open(path string) (*Authority, error) {
	text, err := keyfile.Open(path, generate)
	if err != nil {
		return nil, fmt.Errorf("open the egress authority: %w", err)
	}
	a := &Authority{leaves: map[leafName]*tls.Certificate{}}
	if a.own, err = tls.X509KeyPair(text, text); err != nil {
		return nil, fmt.Errorf("%s is not an authority and its key; remove it to have a new one made: %w", path, err)
	}
	a.leafKey, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	return a, err
}

func generate() ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	own := &x509.Certificate{
		Subject:   pkix.Name{Organization: []string{"Glovebox"}, CommonName: "Glovebox egress " + rand.Text()[:8]},
		NotBefore: time.Now().Add(-24 * time.Hour), NotAfter: time.Now().Add(authorityLife),
		KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageCRLSign, BasicConstraintsValid: true, IsCA: true, MaxPathLenZero: true,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, own, own, key.Public(), key)
	if err != nil {
		return nil, err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	return slices.Concat(encode("CERTIFICATE", certificate), encode("PRIVATE KEY", private)), err
}

func encode(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

// PEM returns the authority's certificate.
func (a *Authority) PEM() []byte { return encode("CERTIFICATE", a.own.Certificate[0]) }

// Certificate returns one for a host name or an address. Tenants share none,
// since its dates would tell one of them when another had connected to that host.
func (a *Authority) Certificate(tenant, host string) (*tls.Certificate, error) {
	a.mu.Lock()
	leaf := a.leaves[leafName{tenant, host}]
	a.mu.Unlock()
	if leaf != nil && time.Until(leaf.Leaf.NotAfter) > leafLife/2 {
		return leaf, nil
	}
	leaf, err := a.issue(host)
	if err != nil {
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.leaves) >= maxLeaves {
		clear(a.leaves)
	}
	a.leaves[leafName{tenant, host}] = leaf
	return leaf, nil
}

// Forget drops the certificates that it has issued, which tell whom each tenant called.
func (a *Authority) Forget() {
	a.mu.Lock()
	defer a.mu.Unlock()
	clear(a.leaves)
}

// issue gives strict verifiers all that they ask for: both key identifiers, a key usage and a subject.
func (a *Authority) issue(host string) (*tls.Certificate, error) {
	public, err := a.leafKey.PublicKey.Bytes()
	if err != nil {
		return nil, err
	}
	keyID := sha256.Sum256(public)
	leaf := &x509.Certificate{
		Subject:   pkix.Name{Organization: []string{"Glovebox egress"}},
		NotBefore: time.Now().Add(-24 * time.Hour), NotAfter: time.Now().Add(leafLife),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		BasicConstraintsValid: true, SubjectKeyId: keyID[:20],
	}
	if address := net.ParseIP(host); address != nil {
		leaf.IPAddresses = []net.IP{address}
	} else {
		leaf.DNSNames = []string{host}
	}
	if len(host) <= 64 { // The limit of a common name.
		leaf.Subject.CommonName = host
	}
	der, err := x509.CreateCertificate(rand.Reader, leaf, a.own.Leaf, a.leafKey.Public(), a.own.PrivateKey)
	if err != nil {
		return nil, err
	}
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: a.leafKey, Leaf: leaf}, nil
}
