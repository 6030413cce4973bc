package identity

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"sync/atomic"
	"time"
)

// Identity is the certificate that a process shows. It is safe for concurrent use.
type Identity struct{ current atomic.Pointer[Bundle] }

// Load reads the identity in a folder, and refuses one that has expired.
func Load(dir string) (*Identity, error) {
	b, err := Read(filepath.Join(dir, File))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s has no %s; `glovebox cluster init` makes a service's folder, and `glovebox join` a host's", dir, File)
	} else if err != nil {
		return nil, err
	}
	id := New(b)
	return id, id.Check(time.Now())
}

// New returns the identity of b.
func New(b Bundle) *Identity {
	id := new(Identity)
	id.Replace(b)
	return id
}

// Current returns what new connections show.
func (id *Identity) Current() Bundle { return *id.current.Load() }

// Replace has new connections show b. They trust the root that they did before.
func (id *Identity) Replace(b Bundle) { id.current.Store(&b) }

// Expires returns when the current certificate does.
func (id *Identity) Expires() time.Time { return id.Current().Expires() }

// Check says what to do if the certificate has expired.
func (id *Identity) Check(now time.Time) error {
	b := id.Current()
	if now.Before(b.Expires()) {
		return nil
	}
	name, end := b.Holder().Name, b.Expires().Format(time.RFC3339)
	if host, isHost := name.HostID(); isHost {
		return fmt.Errorf("the certificate of host %s expired at %s; make a token with `glovebox host token`, and run `glovebox join` again", host, end)
	}
	return fmt.Errorf("the certificate of %s expired at %s; run `glovebox cluster renew`, and copy its folder here again", name.Short(), end)
}

// TLS returns the settings for both ends of a connection. A client must set ServerName to the [Name] that it expects.
func (id *Identity) TLS() *tls.Config {
	shown := func() (*tls.Certificate, error) {
		b := id.Current()
		return &tls.Certificate{Certificate: b.DER(), PrivateKey: b.Key, Leaf: b.Chain[0]}, nil
	}
	root := poolOf(id.Current().Root())
	return &tls.Config{
		MinVersion: tls.VersionTLS13, ServerName: string(Nobody),
		RootCAs: root, ClientCAs: root, ClientAuth: tls.RequireAndVerifyClientCert,
		GetCertificate:       func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return shown() },
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return shown() },
	}
}
