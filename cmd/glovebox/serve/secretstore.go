package serve

import (
	"github.com/spf13/pflag"

	"github.com/glovebox-dev/glovebox/services/api"
)

// SecretKeyEnv holds the key of the embedded secret store.
const SecretKeyEnv = "GLOVEBOX_SECRET_KEY"

// SecretStoreEnvs are the variables that only the API may inherit.
var SecretStoreEnvs = []string{SecretKeyEnv}

// SecretStoreSettings say where the API keeps the values of secrets.
type SecretStoreSettings struct {
	key *secret
}

func (s *SecretStoreSettings) addFlags(flags *pflag.FlagSet) {
	s.key = newSecret(flags, "secret-key", SecretKeyEnv, "key of the embedded secret store, 32 bytes in base64")
}

// NeedsKey reports whether the embedded store is to be used, and nothing names its key.
func (s *SecretStoreSettings) NeedsKey() bool { return !s.key.given() }

// fill reads the files, which may be root's alone.
func (s *SecretStoreSettings) fill(config *api.Config) (err error) {
	config.SecretKey, err = s.key.read()
	return err
}
