package identity

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/glovebox-dev/glovebox/internal/keyfile"
)

// The files of a folder that hold a [Bundle].
const (
	File              = "identity.pem"
	HostAuthorityFile = "host-authority.pem"
)

// Bundle is a key, its certificate, and the chain from there to the root. It is one file, so it is replaced as a whole.
type Bundle struct {
	Key   *ecdsa.PrivateKey
	Chain []*x509.Certificate
}

// NewKey returns a key of the one kind that a cell uses.
func NewKey() (*ecdsa.PrivateKey, error) { return ecdsa.GenerateKey(elliptic.P256(), rand.Reader) }

// Read reads what [Bundle.Write] wrote.
func Read(path string) (Bundle, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return Bundle{}, err
	}
	b, err := Decode(text)
	if err == nil && (len(b.Chain) == 0 || !b.Key.PublicKey.Equal(b.Chain[0].PublicKey)) {
		err = errors.New("it holds no certificate for its key")
	}
	if err == nil && b.Root().CheckSignatureFrom(b.Root()) != nil {
		err = errors.New("it does not end with the cell's root")
	}
	if err != nil {
		return Bundle{}, fmt.Errorf("%s is damaged: %w", path, err)
	}
	return b, nil
}

// Decode reads a key and any certificates from PEM.
func Decode(text []byte) (b Bundle, err error) {
	var chain [][]byte
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			chain = append(chain, block.Bytes)
		} else if key, err := x509.ParsePKCS8PrivateKey(block.Bytes); err == nil {
			b.Key, _ = key.(*ecdsa.PrivateKey)
		}
	}
	if b.Key == nil {
		return b, errors.New("it holds no key")
	}
	b.Chain, err = parseChain(chain)
	return b, err
}

func parseChain(encoded [][]byte) (chain []*x509.Certificate, err error) {
	for _, der := range encoded {
		certificate, err := x509.ParseCertificate(der)
		if err != nil {
			return nil, err
		}
		chain = append(chain, certificate)
	}
	return chain, nil
}

// Encode is the reverse of [Decode].
func (b Bundle) Encode() ([]byte, error) {
	key, err := x509.MarshalPKCS8PrivateKey(b.Key)
	text := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
	for _, der := range b.DER() {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...)
	}
	return text, err
}

// Write replaces the file at path, for its owner alone.
func (b Bundle) Write(path string) error {
	text, err := b.Encode()
	if err != nil {
		return err
	}
	const unchanged = -1
	return keyfile.Replace(path, text, unchanged, unchanged)
}

// DER returns the chain as it is sent.
func (b Bundle) DER() (chain [][]byte) {
	for _, certificate := range b.Chain {
		chain = append(chain, certificate.Raw)
	}
	return chain
}

// Root returns the cell's root.
func (b Bundle) Root() *x509.Certificate { return b.Chain[len(b.Chain)-1] }

// Holder returns whom the bundle stands for.
func (b Bundle) Holder() Holder {
	holder, _ := HolderOf(b.Chain)
	return holder
}

// Expires returns when the first certificate of the chain does.
func (b Bundle) Expires() time.Time {
	end := b.Root().NotAfter
	for _, certificate := range b.Chain {
		if certificate.NotAfter.Before(end) {
			end = certificate.NotAfter
		}
	}
	return end
}

// RenewAt returns when a third of the certificate's life has passed, which leaves the rest for an outage.
func (b Bundle) RenewAt() time.Time {
	issued := b.Chain[0].NotBefore.Add(backdate)
	return issued.Add(b.Expires().Sub(issued) / 3)
}

func poolOf(certificates ...*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, certificate := range certificates {
		pool.AddCert(certificate)
	}
	return pool
}

// verify checks that chain leads from name to root.
func verify(chain []*x509.Certificate, name Name, root *x509.Certificate) error {
	_, err := chain[0].Verify(x509.VerifyOptions{DNSName: string(name), Roots: poolOf(root), Intermediates: poolOf(chain[1:]...)})
	return err
}
