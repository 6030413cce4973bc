package api

import (
	"crypto/tls"
	"net"
	"time"

	"github.com/glovebox-dev/glovebox/internal/identity"
	"github.com/glovebox-dev/glovebox/internal/netguard"
	"github.com/glovebox-dev/glovebox/services/api/internal/accounts"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
	"github.com/glovebox-dev/glovebox/services/api/internal/previews"
	"github.com/glovebox-dev/glovebox/services/api/internal/snapshots"
)

// ErrOperatorKeyRevoked is returned by [Run] when Config.OperatorKey was revoked.
var ErrOperatorKeyRevoked = accounts.ErrRevoked

// DefaultHostLease is how long a host may be out of touch before its sandboxes are lost.
const DefaultHostLease = hosts.DefaultLease

// SnapshotLimits bound what is kept of snapshots and paused sandboxes.
type SnapshotLimits = snapshots.Limits

// PreviewSite is where previews are served.
type PreviewSite = previews.Site

// NewPreviewSite checks the URL of the preview port, and the domain under which previews get their names.
func NewPreviewSite(url, domain string) (PreviewSite, error) { return previews.NewSite(url, domain) }

// Config is what [Run] needs.
type Config struct {
	// Listener is the public port. Run closes it once it has begun to serve;
	// after an error before that, the caller may use it again.
	Listener net.Listener
	// TLS secures the public port. Without it, HTTP/2 is served in the clear.
	TLS *tls.Config

	// PreviewListener, if set, serves what sandboxes chose, under TLS too. Run closes it as it does Listener.
	PreviewListener net.Listener
	// PreviewSite is where clients find PreviewListener.
	PreviewSite PreviewSite

	// PeerListener, if set, serves the hosts' egress. It comes from rpc.Listen, and Run closes it as it does Listener.
	PeerListener net.Listener

	DatabaseURL string
	NATSURL     string
	// NATSTLS, if set, has the certificate that is its login to NATS.
	NATSTLS *tls.Config
	// Each of these is a comma-separated list of replicas.
	SchedulerAddress string
	GateAddress      string
	LedgerAddress    string
	// PeerTLS is needed to reach a scheduler, a gate, a ledger or a host over TCP.
	PeerTLS *tls.Config
	// EgressAuthority is given to each host that joins.
	EgressAuthority []byte
	// HostAuthority, if set, signs the hosts that join. HostCertLife is for how long, by default [DefaultHostCertLife].
	HostAuthority *identity.Bundle
	HostCertLife  time.Duration

	// HostLease replaces [DefaultHostLease].
	HostLease time.Duration

	// OperatorKey, if set, becomes an operator's key and an admin's of the tenant `default`.
	OperatorKey string
	// ToolTokenHashes are the SHA-256 hashes, in hex, of the tokens with which the tool layer may act for a key.
	ToolTokenHashes []string
	// SecretKey seals the embedded secret store. Without a store, no secret can be put.
	SecretKey string
	// Vault, if set, takes the embedded store's place.
	Vault *VaultConfig
	// Staging keeps artifacts until they are promoted, and Published from then on.
	Staging, Published Bucket
	ArtifactLimits     ArtifactLimits
	// Templates keeps the layers of tenants' templates.
	Templates      Bucket
	TemplateLimits TemplateLimits
	// SnapshotLimits bound the snapshots, which Staging keeps too.
	SnapshotLimits SnapshotLimits
	// VolumeLimits bound the volumes, which Staging keeps as well.
	VolumeLimits VolumeLimits
	Console      ConsoleConfig
	// Dialer reaches the hosts that tenants name, such as an OAuth token URL. Default: public addresses, directly.
	Dialer *netguard.Dialer
	// MaxRequestBytes bounds a request, other than a streamed file. Default 16 MiB, at most 256 MiB.
	MaxRequestBytes int
	// Ready, if set, is called once calls are being served.
	Ready func()
}

// NewKey returns a new secret, for use as Config.OperatorKey.
func NewKey() string { return auth.NewSecret() }
