package hosts

import (
	"crypto/tls"
	"errors"
	"log/slog"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/identity"
	"github.com/glovebox-dev/glovebox/internal/rpc"
)

// Removed are the hosts that were removed, and whose certificates have yet to expire.
type Removed struct {
	// Joins has the host's id for the id of each such join.
	Joins map[string]string
	// IDs is true for a host's id that no later join has taken.
	IDs map[string]bool
}

// Exclude has this replica place nothing on some hosts, cut its calls to them, and make no more. It replaces the last list.
func (f *Fleet) Exclude(removed Removed) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for join, hostID := range removed.Joins {
		if f.removed.Joins[join] != "" {
			continue
		}
		f.dropClient(hostID)
		if lines := f.lines[hostID]; lines != nil && removed.IDs[hostID] {
			lines.Cut()
		}
	}
	f.removed = removed
}

func (f *Fleet) excluded() Removed {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.removed
}

// provable returns the address that a host gave, or none if the host could not be told from another there.
// A Unix socket has no TLS, so a host of a cell could name any on this machine.
func (f *Fleet) provable(hostID, address string) string {
	if inCell := f.peerTLS != nil && f.peerTLS.ServerName != ""; inCell && strings.HasPrefix(address, "unix:") {
		slog.Warn("a host gave a Unix socket as its address, and is not called; in a cell it needs HOST:PORT", "host", hostID)
		return ""
	}
	return address
}

// toward returns the settings that reach one host and no other, whatever address its heartbeat gives.
func (f *Fleet) toward(hostID string) *tls.Config {
	config := rpc.Toward(f.peerTLS, identity.Host(hostID)).Clone()
	if config != nil {
		config.VerifyConnection = func(state tls.ConnectionState) error {
			if holder, _ := identity.HolderOf(state.VerifiedChains[0]); f.excluded().Joins[holder.JoinID] != "" {
				return errors.New("the host was removed")
			}
			return nil
		}
	}
	return config
}
