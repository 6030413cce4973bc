package serve

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/pflag"

	"github.com/glovebox-dev/glovebox/internal/identity"
	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/internal/rpc"
)

// The files of the services' folders, besides those of [identity].
const (
	OperatorKeyFile = "operator.key"
	SecretKeyFile   = "secret.key"
	SigningKeyFile  = "signing.key"
	TokenFile       = "token"
	TokenHashFile   = "tools-token.sha256"
	// EgressAuthorityFile is the API's, and each host gets it as it joins. A process that has moved still trusts what it first read.
	EgressAuthorityFile = "egress-authority.pem"
)

// expiryNotice is how long before its certificate ends a service begins to warn of it.
const expiryNotice = 30 * 24 * time.Hour

// credentials are the flags that say who a service is: a folder, or certificates of the operator's own.
type credentials struct{ folder, cert, key, ca string }

func (c *credentials) addFlags(service string, flags *pflag.FlagSet) {
	flags.StringVar(&c.folder, "identity", "", "`DIR` of this service's credentials, from 'glovebox cluster init', or a host's from 'glovebox join'")
	if service == "tools" || service == "nats" { // One has no peers, and the other knows its own only by a cell's names.
		return
	}
	flags.StringVar(&c.cert, "peer-cert", "", "certificate `FILE` that this service shows to the others, in place of --identity")
	flags.StringVar(&c.key, "peer-key", "", "key `FILE` of --peer-cert")
	flags.StringVar(&c.ca, "peer-ca", "", "authority `FILE` that signs the other services' certificates")
}

func (c *credentials) check() error {
	if c.folder != "" && c.cert+c.key+c.ca != "" {
		return errors.New("pass --identity, or --peer-cert, --peer-key and --peer-ca, not both")
	}
	return nil
}

// load gives p the credentials of a service, and refuses those of another.
func (c *credentials) load(service string, p *process) (err error) {
	if c.folder == "" {
		p.peerTLS, err = rpc.MutualTLS(c.cert, c.key, c.ca)
		return err
	}
	if p.folder = c.folder; service == "tools" { // It is a client of the public port, and has no certificate.
		if _, err := os.Stat(p.file(TokenFile)); err != nil {
			return fmt.Errorf("--identity needs the folder tools of `glovebox cluster init`: %w", err)
		}
		return nil
	}
	if p.identity, err = identity.Load(c.folder); err != nil {
		return fmt.Errorf("--identity: %w", err)
	}
	name := p.identity.Current().Holder().Name
	_, isHost := name.HostID()
	if onHost := service == "hostagent" || service == "egress"; isHost != onHost || !isHost && name != identity.Service(service) {
		return fmt.Errorf("--identity: %s is the folder of %s, which cannot serve as %s", c.folder, name.Short(), service)
	}
	p.peerTLS = p.identity.TLS()
	return nil
}

func (p process) file(name string) string { return filepath.Join(p.folder, name) }

// supply has a secret that nothing names come from a file of the folder, if that is there.
func (p process) supply(s *secret, name string) {
	if p.folder == "" || s.given() {
		return
	}
	if _, err := os.Stat(p.file(name)); !errors.Is(err, fs.ErrNotExist) {
		s.file = p.file(name)
	}
}

// warnOfExpiry says each day, until ctx ends, if a service's certificate is near its end. Nothing renews those by itself.
func warnOfExpiry(ctx context.Context, id *identity.Identity) {
	for {
		if time.Until(id.Expires()) < expiryNotice {
			slog.Warn("this service's certificate is near its end; run `glovebox cluster renew`, copy the folder here, and restart", "expires", id.Expires())
		}
		if pace.Pause(ctx, 24*time.Hour) != nil {
			return
		}
	}
}
