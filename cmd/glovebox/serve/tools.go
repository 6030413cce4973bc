package serve

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/glovebox-dev/glovebox/services/tools"
)

// DefaultToolsListen is where the tool layer listens unless told otherwise.
const DefaultToolsListen = "127.0.0.1:7590"

// The variables that hold the tool layer's secrets.
const (
	ToolsTokenEnv         = "GLOVEBOX_TOOLS_TOKEN"
	ToolsSecretKeyEnv     = "GLOVEBOX_TOOLS_SECRET_KEY"
	ToolsVaultRoleIDEnv   = "GLOVEBOX_TOOLS_VAULT_ROLE_ID"
	ToolsVaultSecretIDEnv = "GLOVEBOX_TOOLS_VAULT_SECRET_ID"
)

// ToolsStoreEnvs are the variables that only the tool layer may inherit.
var ToolsStoreEnvs = []string{ToolsSecretKeyEnv, ToolsVaultRoleIDEnv, ToolsVaultSecretIDEnv}

// ToolsSharedFlags are those of [APISettings] that the tool layer has too.
var ToolsSharedFlags = []string{"tls-cert", "tls-key", "vault-address", "vault-ca"}

// minTokenBytes keeps the token beyond guessing, since the API stores a fast hash of it.
const minTokenBytes = 24

// ToolsSettings are the tool layer's flags that `glovebox up` has too.
type ToolsSettings struct{ key, roleID, secretID *secret }

// Flags returns the flags that fill s.
func (s *ToolsSettings) Flags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("tools", pflag.ContinueOnError)
	s.key = newSecret(flags, "tools-secret-key", ToolsSecretKeyEnv, "key of the tool layer's embedded secret store, 32 bytes in base64")
	s.roleID = newSecret(flags, "tools-vault-role-id", ToolsVaultRoleIDEnv, "role id of the tool layer's AppRole in Vault")
	s.secretID = newSecret(flags, "tools-vault-secret-id", ToolsVaultSecretIDEnv, "secret id of the tool layer's AppRole in Vault")
	return flags
}

// UsesVault reports whether the tool layer has been given a login.
func (s *ToolsSettings) UsesVault() bool { return s.roleID.given() || s.secretID.given() }

// NeedsKey reports whether the embedded store is to be used, and nothing names its key.
func (s *ToolsSettings) NeedsKey() bool { return !s.UsesVault() && !s.key.given() }

func (s *ToolsSettings) check(vaultAddress string) error {
	switch {
	case !s.UsesVault():
		return nil
	case vaultAddress == "":
		return errors.New("the tool layer has a login for Vault, but --vault-address is missing")
	case s.key.file != "":
		return errors.New("pass --tools-secret-key-file for the embedded store or the tool layer's login for Vault, not both")
	case !s.roleID.given() || !s.secretID.given():
		return errToolsLogin
	}
	return nil
}

var errToolsLogin = fmt.Errorf("the tool layer's login for Vault needs --tools-vault-role-id-file and --tools-vault-secret-id-file, or %s and %s",
	ToolsVaultRoleIDEnv, ToolsVaultSecretIDEnv)

// CheckBeside also refuses a key or a login that the API has too, with which either layer could open the other's secrets.
func (s *ToolsSettings) CheckBeside(api *SecretStoreSettings) error {
	for ours, theirs := range map[*secret]*secret{s.key: api.key, s.roleID: api.roleID} {
		value, err := ours.peek()
		if err != nil {
			return err
		}
		if other, _ := theirs.peek(); value != "" && value == other { // The API reports its own errors.
			return fmt.Errorf("--%s and --%s, or their variables, hold the same; each layer needs its own", ours.flag, theirs.flag)
		}
	}
	return s.check(api.address)
}

// fill reads the files, which may be root's alone.
func (s *ToolsSettings) fill(config *tools.Config, vaultAddress, vaultCA string) (err error) {
	if err := s.check(vaultAddress); err != nil {
		return err
	}
	if config.SecretKey, err = s.key.read(); err != nil || vaultAddress == "" && vaultCA == "" {
		return err
	}
	if !s.UsesVault() {
		return errToolsLogin
	}
	vault := &tools.VaultConfig{Address: vaultAddress}
	if vault.RoleID, err = s.roleID.require(); err != nil {
		return err
	}
	if vault.SecretID, err = s.secretID.require(); err != nil {
		return err
	}
	config.Vault = vault
	vault.Roots, err = onlyAuthorities("--vault-ca", vaultCA)
	return err
}

func toolsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "tools", Short: "Serve packs over MCP and REST"}
	flags := cmd.Flags()
	var settings ToolsSettings
	flags.AddFlagSet(settings.Flags())
	var outbound OutboundSettings
	flags.AddFlagSet(outbound.Flags())
	var public APISettings
	shared := public.Flags()
	for _, name := range ToolsSharedFlags {
		flags.AddFlag(shared.Lookup(name))
	}
	listen := flags.String("listen", DefaultToolsListen, "`ADDR` for clients: HOST:PORT, or fd:N for an inherited socket")
	apiURL := flags.StringSlice("api-url", nil, "the `URL` of the API's public port, or a list of its replicas'")
	apiCA := flags.String("api-ca", "", "check the API's certificate against the authorities in `FILE` (default: the system's)")
	token := newSecret(flags, "token", ToolsTokenEnv, "token whose hash is the API's --tools-token-sha256")
	databaseURL := newSecret(flags, "database-url", DatabaseURLEnv, "PostgreSQL URL of the tool layer's own database")
	runAs, groups := runAsFlag(flags), groupsFlag(flags)

	addChecks(cmd, outbound.Check, public.checkTLS, func() error {
		err := errors.Join(settings.check(public.Secrets.address), CheckListen("--listen", *listen))
		supervised, _ := flags.GetBool(SupervisedFlag)
		for _, one := range *apiURL {
			err = errors.Join(err, checkAPIURL(one, !supervised))
		}
		return err
	})
	return service(cmd, func(ctx context.Context, p process) (err error) {
		config := tools.Config{APIURL: strings.Join(*apiURL, ","), Version: cmd.Root().Version}
		if config.APIURL == "" {
			return errAPIURL
		}
		if p.supply(token, TokenFile); settings.NeedsKey() {
			p.supply(settings.key, SecretKeyFile)
		}
		if config.Token, err = token.require(); err != nil {
			return err
		} else if len(config.Token) < minTokenBytes {
			return fmt.Errorf("the token must have at least %d random characters, as `openssl rand -hex 32` prints them", minTokenBytes)
		}
		if config.DatabaseURL, err = databaseURL.require(); err != nil {
			return err
		}
		if err := settings.fill(&config, public.Secrets.address, public.Secrets.caFile); err != nil {
			return err
		}
		// A supervisor holds the socket that its URL names, so there is no identity left to verify.
		config.APITLS = &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: p.link != nil}
		if config.APITLS.RootCAs, err = onlyAuthorities("--api-ca", *apiCA); err != nil {
			return err
		}
		if config.TLS, err = public.TLS(); err != nil {
			return err
		}
		monitorCertificate(ctx, "public", config.TLS)
		if config.Dialer, err = outbound.dialer(); err != nil {
			return err
		}
		if config.Listener, err = ListenPublic(*listen); err != nil {
			return err
		}
		defer config.Listener.Close()
		if address, ok := config.Listener.Addr().(*net.TCPAddr); ok && !address.IP.IsLoopback() && config.TLS == nil {
			slog.Warn("listening beyond loopback without TLS: keys and data cross the network in the clear; pass --tls-cert and --tls-key", "address", address)
		}
		if err := dropPrivileges(*runAs, *groups...); err != nil {
			return err
		}
		config.Ready = p.ready(config.Listener.Addr().String())
		return tools.Run(ctx, config)
	})
}

var errAPIURL = errors.New("pass --api-url with the API's URL, such as https://glovebox.example")

// checkAPIURL keeps the callers' keys off a network in the clear, unless the API is known to be on this machine.
func checkAPIURL(text string, elsewhere bool) error {
	address, err := url.Parse(text)
	if err != nil || strings.Contains(text, ",") || address.Hostname() == "" || address.User != nil || address.RawQuery != "" || address.Scheme != "https" && address.Scheme != "http" {
		return errAPIURL
	}
	if elsewhere && address.Scheme == "http" && address.Hostname() != "localhost" && !net.ParseIP(address.Hostname()).IsLoopback() {
		return errors.New("--api-url must be https, unless it is on loopback")
	}
	return nil
}

// onlyAuthorities returns those of the file that a flag named, or nil for the system's.
func onlyAuthorities(flag, file string) (*x509.CertPool, error) {
	if file == "" {
		return nil, nil
	}
	pool := x509.NewCertPool()
	return pool, addAuthorities(pool, flag, file)
}
