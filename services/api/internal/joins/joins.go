// Package joins lets hosts into a cell, renews their certificates, and removes them.
//
// The database has the last word: a host's certificate counts on the peer port only while its join is in force there.
package joins

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/identity"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const defaultTokenLife = 15 * time.Minute

// Service is the domain of hosts' identities.
type Service struct {
	Store  *store.Store
	Events *events.Log
	Fleet  *hosts.Fleet
	Bus    *nats.Conn
	// Authority signs the hosts. Without one, none can join.
	Authority *identity.Bundle
	// Life is that of a host's certificate.
	Life time.Duration
	// EgressAuthority is given to each host that joins.
	EgressAuthority []byte

	spreading sync.Mutex
}

func errNoAuthority() error {
	return fault.Precondition("hosts cannot join this instance: its API was not started with --identity, from `glovebox cluster init`")
}

// CreateToken returns a token this once.
func (s *Service) CreateToken(ctx context.Context, p *auth.Principal, req *v1.CreateHostTokenRequest) (*v1.HostToken, error) {
	if s.Authority == nil {
		return nil, errNoAuthority()
	}
	if req.Host != "" {
		if err := checkName("host", req.Host); err != nil {
			return nil, err
		}
	}
	token := identity.NewToken(s.Authority.Root())
	var expires time.Time
	err := s.commit(ctx, func(q *db.Queries) (_ *v1.Event, err error) {
		expires, err = q.InsertHostToken(ctx, db.InsertHostTokenParams{
			Hash: token.Hash(), HostID: req.Host, KeyTenant: p.Tenant.Name, KeyID: p.KeyID,
			Seconds: cmp.Or(req.Ttl.AsDuration(), defaultTokenLife).Seconds(),
		})
		return &v1.Event{Type: "host.token_created", Tenant: p.Tenant.Name, KeyId: p.KeyID, Details: map[string]string{
			"host": req.Host, "join": token.JoinID(), "expires": formatTime(expires),
		}}, err
	})
	if err != nil {
		return nil, err
	}
	return &v1.HostToken{Token: token.Text(), Host: req.Host, ExpiresAt: timestamppb.New(expires)}, nil
}

// commit makes a change together with its event, if it has one.
func (s *Service) commit(ctx context.Context, change func(*db.Queries) (*v1.Event, error)) error {
	err := s.Store.Tx(ctx, func(q *db.Queries) error {
		event, err := change(q)
		if err != nil || event == nil {
			return err
		}
		return q.InsertEvent(ctx, events.Encode(event))
	})
	if err == nil {
		s.Events.Nudge()
	}
	return err
}

func formatTime(t time.Time) string { return t.UTC().Format(time.RFC3339) }
