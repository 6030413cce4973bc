package rpc

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"slices"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/identity"
)

// Toward returns the settings with which to dial one member of a cell, at whatever address.
// Those of [MutualTLS] stay as they are, and check the name that is dialed.
func Toward(peerTLS *tls.Config, name identity.Name) *tls.Config {
	if peerTLS == nil || peerTLS.ServerName == "" {
		return peerTLS
	}
	toward := peerTLS.Clone()
	toward.ServerName = string(name)
	return toward
}

// Peer is what a connection proves of its caller. The zero Peer is nobody.
type Peer struct {
	// Holder is set under a cell's authority.
	identity.Holder
	// names are a certificate's under any other: its common name and its DNS names. A wildcard is no name.
	names []string
	// local is a Unix socket, whose file permissions are its guard.
	local bool
}

// PeerOf returns the caller of a request.
func PeerOf(r *http.Request) Peer {
	if r.TLS != nil && len(r.TLS.VerifiedChains) > 0 {
		chain := r.TLS.VerifiedChains[0]
		if holder, inCell := identity.HolderOf(chain); inCell {
			return Peer{Holder: holder}
		}
		return Peer{names: append([]string{chain[0].Subject.CommonName}, chain[0].DNSNames...)}
	}
	_, local := r.Context().Value(http.LocalAddrContextKey).(*net.UnixAddr)
	return Peer{local: local}
}

// Anonymous reports whether the caller has proved nothing.
func (p Peer) Anonymous() bool { return !p.local && p.Name == "" && p.names == nil }

// IsHost reports whether the caller may act as a host.
func (p Peer) IsHost(id string) bool { return p.is(identity.Host(id), id) }

func (p Peer) is(inCell identity.Name, elsewhere string) bool {
	return p.local || p.Name == inCell || elsewhere != "" && slices.Contains(p.names, elsewhere)
}

// OnlyFor serves the API alone, and so keeps out the hosts, whose certificates have the same authority.
// apiName is the name in its certificate, unless that is of a cell.
func OnlyFor(apiName string, next http.Handler) http.Handler {
	refusals := connect.NewErrorWriter()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if PeerOf(r).is(identity.API, apiName) {
			next.ServeHTTP(w, r)
			return
		}
		reason := fmt.Errorf("this service serves only a client whose certificate has the name %q; see its --api-name", apiName)
		_ = refusals.Write(w, r, connect.NewError(connect.CodePermissionDenied, reason))
	})
}
