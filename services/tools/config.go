package tools

import (
	"crypto/tls"
	"crypto/x509"
	"net"

	"github.com/glovebox-dev/glovebox/internal/netguard"
)

// Config is what [Run] needs.
type Config struct {
	// Listener is the tool layer's port. Run closes it once it has begun to serve.
	Listener net.Listener
	// TLS secures it. Without it, HTTP/2 is served in the clear.
	TLS *tls.Config

	// APIURL is the API's public port, or a comma-separated list of its replicas', and APITLS says which certificate to expect there. Nil means one that the system trusts.
	APIURL string
	APITLS *tls.Config
	// Token goes to the API beside each caller's key. The API has its hash.
	Token string

	// DatabaseURL names a database that no other service can open.
	DatabaseURL string
	// SecretKey seals the embedded store. Without a store, no credential can be put.
	SecretKey string
	// Vault, if set, takes the embedded store's place.
	Vault *VaultConfig

	// Dialer reaches the hosts that packs name. Default: public addresses, directly.
	Dialer *netguard.Dialer
	// Version is what MCP clients are told.
	Version string
	// Ready, if set, is called once calls are being served.
	Ready func()
}

// VaultConfig puts the values of credentials in the mount `tools` of HashiCorp Vault.
type VaultConfig struct {
	Address string
	// Roots are the authorities that Vault's certificate is checked against. Nil means the system's.
	Roots *x509.CertPool
	// RoleID and SecretID are those of an AppRole other than the API's.
	RoleID, SecretID string
}
