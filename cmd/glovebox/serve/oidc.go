package serve

import (
	"cmp"
	"errors"
	"strings"

	"github.com/spf13/pflag"

	"github.com/glovebox-dev/glovebox/internal/secretstore"
	"github.com/glovebox-dev/glovebox/services/api"
)

// OIDCSecretEnv is a variable that only the API may inherit.
const OIDCSecretEnv = "GLOVEBOX_OIDC_CLIENT_SECRET"

// oidcSettings name the OpenID provider through which people sign in to the console.
type oidcSettings struct {
	issuer, clientID, caFile        string
	secret                          *secret
	scopes, groupsClaim, ownerClaim string
	operatorGroup                   string
}

func (s *oidcSettings) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.issuer, "oidc-issuer", "", "let people sign in to the console through the OpenID provider at `URL`")
	flags.StringVar(&s.clientID, "oidc-client-id", "", "the `ID` that the provider gave Glovebox")
	s.secret = newSecret(flags, "oidc-client-secret", OIDCSecretEnv, "secret of --oidc-client-id, if it has one")
	flags.StringVar(&s.caFile, "oidc-ca", "", "check the provider's certificate against the authorities in `FILE` (default: the system's)")
	flags.StringVar(&s.scopes, "oidc-scopes", "", "ask for these `SCOPES`, separated by commas, beside openid (default email,profile)")
	flags.StringVar(&s.groupsClaim, "oidc-groups-claim", "", "the `CLAIM` that lists a person's groups (default groups)")
	flags.StringVar(&s.ownerClaim, "oidc-owner-claim", "", "the `CLAIM` that names a person, which they must not be able to choose (default email, if verified)")
	flags.StringVar(&s.operatorGroup, "oidc-operator-group", "", "make operators of those in the provider's group `NAME`")
}

func (s *oidcSettings) check() error {
	switch {
	case s.issuer == "" && s.secret.file+s.clientID+s.caFile+s.scopes+s.groupsClaim+s.ownerClaim+s.operatorGroup != "":
		return errors.New("there are settings for OpenID Connect, but --oidc-issuer is missing")
	case s.issuer == "":
		return nil
	case !api.IsIssuer(s.issuer):
		return errors.New("--oidc-issuer must be the provider's https URL, without /.well-known/…; only one on loopback may be http")
	case s.clientID == "":
		return errors.New("--oidc-issuer needs --oidc-client-id")
	}
	return nil
}

// fill reads the files, which may be root's alone.
func (s *oidcSettings) fill(config *api.ConsoleConfig) error {
	if s.issuer == "" {
		return nil
	}
	secret, err := s.secret.read()
	if err != nil {
		return err
	}
	provider := &api.ProviderConfig{
		Issuer: s.issuer, ClientID: s.clientID, ClientSecret: secretstore.NewValue(secret),
		Scopes: strings.FieldsFunc(cmp.Or(s.scopes, "email,profile"), func(r rune) bool { return r == ',' || r == ' ' }),
	}
	provider.Claims.Groups, provider.Claims.Owner = cmp.Or(s.groupsClaim, "groups"), cmp.Or(s.ownerClaim, "email")
	config.Provider, config.OperatorGroup = provider, s.operatorGroup
	provider.Roots, err = onlyAuthorities("--oidc-ca", s.caFile)
	return err
}
