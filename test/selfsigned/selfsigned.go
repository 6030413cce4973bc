// Package selfsigned makes certificates for the servers that tests start.
package selfsigned

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"testing"
	"time"
)

// Certificate is its own authority.
type Certificate struct {
	TLS         tls.Certificate
	PEM, KeyPEM []byte
	Roots       *x509.CertPool
}

// New returns a certificate for 127.0.0.1 and the names, which may be addresses.
func New(t testing.TB, names ...string) Certificate {
	t.Helper()
	c, err := Make(names...)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// Make is [New] for a TestMain.
func Make(names ...string) (Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Certificate{}, err
	}
	template := &x509.Certificate{
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
	}
	for _, name := range names {
		if address := net.ParseIP(name); address != nil {
			template.IPAddresses = append(template.IPAddresses, address)
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	der, certErr := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(key)
	c := Certificate{
		PEM:    pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}),
		KeyPEM: pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}),
		Roots:  x509.NewCertPool(),
	}
	c.TLS, err = tls.X509KeyPair(c.PEM, c.KeyPEM)
	if err := errors.Join(certErr, keyErr, err); err != nil {
		return Certificate{}, err
	}
	c.Roots.AddCert(c.TLS.Leaf)
	return c, nil
}
