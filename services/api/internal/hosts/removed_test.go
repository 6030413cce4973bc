package hosts

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/internal/identity"
	"github.com/glovebox-dev/glovebox/internal/replicas"
	"github.com/glovebox-dev/glovebox/internal/rpc"
)

func unheardFleet(peerTLS *tls.Config) *Fleet {
	return &Fleet{view: fleet.NewView(nil), peerTLS: peerTLS, clients: map[string]*Client{}, lines: map[string]*replicas.Lines{}}
}

func serveSocket(t *testing.T, handler http.HandlerFunc) (address string) {
	address = "unix:" + t.TempDir() + "/s"
	listener, err := rpc.Listen(address, nil)
	if err != nil {
		t.Fatal(err)
	}
	go func() { _ = rpc.Serve(t.Context(), listener, handler) }()
	return address
}

func TestAHostOfACellCannotNameASocket(t *testing.T) {
	address := serveSocket(t, func(http.ResponseWriter, *http.Request) { t.Error("the socket was called") })
	f := unheardFleet(&tls.Config{MinVersion: tls.VersionTLS13, ServerName: string(identity.Nobody)})
	if _, err := f.Client("h", address).DialPort(t.Context(), "s", 80); !Undelivered(err) {
		t.Errorf("got %v", err)
	}
}

func TestAHostThatKeepsMovingHasOneClient(t *testing.T) {
	f := unheardFleet(nil)
	for port := range 10 {
		address := fmt.Sprint("h.example:", port)
		if client := f.Client("h", address); client.address != address || f.Client("h", address) != client || len(f.clients) != 1 {
			t.Fatalf("at %s it has the client of %s, among %d", address, client.address, len(f.clients))
		}
	}
}

func TestARemovalCutsTheCallsUnderWay(t *testing.T) {
	f := unheardFleet(nil)
	address := serveSocket(t, func(_ http.ResponseWriter, r *http.Request) {
		f.Exclude(Removed{Joins: map[string]string{"j": "h"}, IDs: map[string]bool{"h": true}})
		<-r.Context().Done()
	})
	ctx, cancel := context.WithTimeout(t.Context(), dialPatience-time.Second)
	defer cancel()
	if _, err := f.Client("h", address).DialPort(ctx, "s", 80); err == nil || Undelivered(err) || ctx.Err() != nil {
		t.Errorf("got %v", err)
	}
}
