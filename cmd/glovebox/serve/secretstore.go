package serve

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/glovebox-dev/glovebox/services/api"
)

// The variables that open a secret store.
const (
	SecretKeyEnv     = "GLOVEBOX_SECRET_KEY"
	VaultRoleIDEnv   = "GLOVEBOX_VAULT_ROLE_ID"
	VaultSecretIDEnv = "GLOVEBOX_VAULT_SECRET_ID"
)

// SecretStoreEnvs are the variables that only the API may inherit.
var SecretStoreEnvs = []string{SecretKeyEnv, VaultRoleIDEnv, VaultSecretIDEnv}

// SecretStoreSettings say where the API keeps the values of secrets.
type SecretStoreSettings struct {
	key, roleID, secretID       *secret
	address, caFile, leasePaths string
}

func (s *SecretStoreSettings) addFlags(flags *pflag.FlagSet) {
	s.key = newSecret(flags, "secret-key", SecretKeyEnv, "key of the embedded secret store, 32 bytes in base64")
	flags.StringVar(&s.address, "vault-address", "", "keep secrets in the Vault at `URL`, and not in the embedded store")
	flags.StringVar(&s.caFile, "vault-ca", "", "check Vault's certificate against the authorities in `FILE` (default: the system's)")
	s.roleID = newSecret(flags, "vault-role-id", VaultRoleIDEnv, "role id of Vault's AppRole")
	s.secretID = newSecret(flags, "vault-secret-id", VaultSecretIDEnv, "secret id of Vault's AppRole")
	flags.StringVar(&s.leasePaths, "vault-lease-paths", "",
		"tenants may lease from Vault's paths that begin with one of these `STARTS`, separated by commas, such as database/creds/{tenant}_")
}

// check refuses half a set-up, with which secrets would go to another store than the operator meant.
func (s *SecretStoreSettings) check() error {
	switch {
	case s.address == "" && (s.caFile != "" || s.leasePaths != "" || s.roleID.given() || s.secretID.given()):
		return errors.New("there are settings for Vault, but --vault-address is missing")
	case s.address == "":
		return nil
	case s.key.file != "":
		return errors.New("pass --secret-key-file for the embedded store or --vault-address for Vault, not both")
	case !s.roleID.given() || !s.secretID.given():
		return fmt.Errorf("--vault-address needs --vault-role-id-file and --vault-secret-id-file, or %s and %s", VaultRoleIDEnv, VaultSecretIDEnv)
	}
	return nil
}

// NeedsKey reports whether the embedded store is to be used, and nothing names its key.
func (s *SecretStoreSettings) NeedsKey() bool { return s.address == "" && !s.key.given() }

// fill reads the files, which may be root's alone.
func (s *SecretStoreSettings) fill(config *api.Config) (err error) {
	if config.SecretKey, err = s.key.read(); err != nil || s.address == "" {
		return err
	}
	vault := &api.VaultConfig{
		Address: s.address, LeasePaths: strings.FieldsFunc(s.leasePaths, func(r rune) bool { return r == ',' || r == ' ' }),
	}
	if vault.RoleID, err = s.roleID.require(); err != nil {
		return err
	}
	if vault.SecretID, err = s.secretID.require(); err != nil {
		return err
	}
	config.Vault = vault
	vault.Roots, err = onlyAuthorities("--vault-ca", s.caFile)
	return err
}
