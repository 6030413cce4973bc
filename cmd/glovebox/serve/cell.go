package serve

import (
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/glovebox-dev/glovebox/internal/identity"
	"github.com/glovebox-dev/glovebox/services/api"
)

// cellSettings are what the API needs to let hosts join.
type cellSettings struct{ hostCertTTL time.Duration }

func (s *cellSettings) addFlags(flags *pflag.FlagSet) {
	flags.DurationVar(&s.hostCertTTL, "host-cert-ttl", api.DefaultHostCertLife, "how long a host's certificate lasts; the host renews it after a third of that")
}

func (s *cellSettings) check() error {
	if s.hostCertTTL < 5*time.Second || s.hostCertTTL > api.MaxHostCertLife {
		return errors.New("--host-cert-ttl must be between 5s and 720h")
	}
	return nil
}

// fill reads the rest of the API's folder, if it has one.
func (s *cellSettings) fill(config *api.Config, p process) error {
	if p.identity == nil {
		return nil
	}
	authority, err := identity.Read(p.file(identity.HostAuthorityFile))
	if err != nil {
		return fmt.Errorf("--identity: %w", err)
	}
	if len(authority.Chain) != 2 || !authority.Chain[0].IsCA || identity.PinOf(authority.Root()) != identity.PinOf(p.identity.Current().Root()) {
		return fmt.Errorf("--identity: %s is not the hosts' authority of this cell", identity.HostAuthorityFile)
	}
	config.HostAuthority, config.HostCertLife = &authority, s.hostCertTTL
	if config.EgressAuthority, err = os.ReadFile(p.file(EgressAuthorityFile)); err != nil {
		return fmt.Errorf("--identity: %w", err)
	} else if _, err := tls.X509KeyPair(config.EgressAuthority, config.EgressAuthority); err != nil {
		return fmt.Errorf("--identity: %s is not an authority and its key: %w", EgressAuthorityFile, err)
	}
	if len(config.ToolTokenHashes) == 0 {
		hashes, err := os.ReadFile(p.file(TokenHashFile))
		if err != nil {
			return fmt.Errorf("--identity: %w", err)
		}
		config.ToolTokenHashes = strings.Fields(string(hashes))
	}
	return nil
}

// openToJoins returns the settings of the API's peer port. In a cell it also hears a host that has no certificate yet.
func (p process) openToJoins() *tls.Config {
	if p.identity == nil {
		return p.peerTLS
	}
	config := p.peerTLS.Clone()
	config.ClientAuth = tls.VerifyClientCertIfGiven
	return config
}
