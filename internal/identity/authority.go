package identity

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"net"
	"time"
)

const (
	// ServiceLife is that of a service's certificate, and of the hosts' authority.
	ServiceLife = 365 * 24 * time.Hour
	rootLife    = 10 * ServiceLife
	// backdate allows for clocks that are behind the signer's.
	backdate = 5 * time.Minute
)

var bothWays = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}

// NewRoot returns the root of the cell that key stands for. What an earlier root with that key signed holds under this one too.
func NewRoot(key *ecdsa.PrivateKey, now time.Time) (Bundle, error) {
	template := &x509.Certificate{
		Subject:   pkix.Name{OrganizationalUnit: []string{rootUnit}, CommonName: "root"},
		NotBefore: now.Add(-backdate), NotAfter: now.Add(rootLife),
		KeyUsage: x509.KeyUsageCertSign, IsCA: true, BasicConstraintsValid: true, MaxPathLen: 1,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	if err != nil {
		return Bundle{}, err
	}
	chain, err := parseChain([][]byte{der})
	return Bundle{key, chain}, err
}

// NewService returns a new key and its certificate, signed by the root b.
func (b Bundle) NewService(name Name, now time.Time) (Bundle, error) {
	return b.newBundle(leaf(Holder{Name: name}), now)
}

// NewHostAuthority returns a new key that can sign hosts and nothing else, signed by the root b.
func (b Bundle) NewHostAuthority(now time.Time) (Bundle, error) {
	only := []string{hostDomain}
	return b.newBundle(&x509.Certificate{
		Subject:  pkix.Name{CommonName: "hosts"},
		KeyUsage: x509.KeyUsageCertSign, IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true,
		// Other programs, such as NATS, take a name from any of these.
		PermittedDNSDomainsCritical: true, PermittedDNSDomains: only, PermittedEmailAddresses: only, PermittedURIDomains: only,
		ExcludedIPRanges: []*net.IPNet{
			{IP: net.IPv4zero.To4(), Mask: net.CIDRMask(0, 32)}, {IP: net.IPv6zero, Mask: net.CIDRMask(0, 128)},
		},
	}, now)
}

// SignHost returns the chain of a host's key, signed by the hosts' authority b. It ends no later than b.
func (b Bundle) SignHost(holder Holder, key *ecdsa.PublicKey, now time.Time, life time.Duration) (Bundle, error) {
	chain, err := b.sign(leaf(holder), key, now, life)
	return Bundle{Chain: chain}, err
}

func leaf(holder Holder) *x509.Certificate {
	return &x509.Certificate{
		Subject:  pkix.Name{CommonName: string(holder.Name), SerialNumber: holder.JoinID},
		DNSNames: []string{string(holder.Name)},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: bothWays, BasicConstraintsValid: true,
	}
}

func (b Bundle) newBundle(template *x509.Certificate, now time.Time) (Bundle, error) {
	key, err := NewKey()
	if err != nil {
		return Bundle{}, err
	}
	chain, err := b.sign(template, &key.PublicKey, now, ServiceLife)
	return Bundle{key, chain}, err
}

func (b Bundle) sign(template *x509.Certificate, key *ecdsa.PublicKey, now time.Time, life time.Duration) ([]*x509.Certificate, error) {
	end := b.Expires()
	if !now.Before(end) {
		return nil, fmt.Errorf("the authority expired at %s; run `glovebox cluster renew`", end.Format(time.RFC3339))
	}
	if template.NotBefore, template.NotAfter = now.Add(-backdate), now.Add(life); template.NotAfter.After(end) {
		template.NotAfter = end
	}
	der, err := x509.CreateCertificate(rand.Reader, template, b.Chain[0], key, b.Key)
	if err != nil {
		return nil, err
	}
	return parseChain(append([][]byte{der}, b.DER()...))
}

// Request returns what a host sends to have key certified.
func Request(key *ecdsa.PrivateKey) ([]byte, error) {
	return x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, key)
}

// RequestedKey returns the key of a [Request], whose maker has shown that it holds that key.
func RequestedKey(der []byte) (*ecdsa.PublicKey, error) {
	request, err := x509.ParseCertificateRequest(der)
	if err != nil {
		return nil, errors.New("it is not a certificate request")
	}
	key, ok := request.PublicKey.(*ecdsa.PublicKey)
	if !ok || key.Curve != elliptic.P256() || request.CheckSignature() != nil {
		return nil, errors.New("it must be signed by its own P-256 key")
	}
	return key, nil
}

// Accept checks the answer to a [Request] for key: that it is for name, and under the root that pin stands for.
func Accept(key *ecdsa.PrivateKey, encoded [][]byte, name Name, pin Pin) (Bundle, error) {
	chain, err := parseChain(encoded)
	if err != nil {
		return Bundle{}, err
	}
	b := Bundle{key, chain}
	if len(chain) == 0 || !key.PublicKey.Equal(chain[0].PublicKey) || PinOf(b.Root()) != pin {
		return Bundle{}, errors.New("the certificate is for another key or of another cell")
	}
	if err := verify(chain, name, b.Root()); err != nil {
		return Bundle{}, fmt.Errorf("the new certificate does not hold here; check this machine's clock: %w", err)
	}
	return b, nil
}
