// Package sessions keeps the sign-ins of browsers.
//
// A session begins as a link that works once. Using the link yields two unrelated secrets,
// and every call needs both. The session then acts as keys, one for each tenant, and so
// has no rights of its own. Only hashes are stored.
package sessions

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/internal/pace"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/revocable"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const (
	defaultLife, defaultIdle = 12 * time.Hour, 2 * time.Hour
	linkLife                 = 5 * time.Minute
	purgeEvery               = 10 * time.Minute
	// maxLookups is how much of the database those without a session can keep busy.
	maxLookups = 4

	// linkPrefix is for secret scanners.
	linkPrefix = "gbl_"
	// secretLength is that of 130 random bits.
	secretLength = 26
)

// CookieStem is in the name of every cookie of the console, none of which may pass into or out of a sandbox.
const CookieStem = "glovebox-console"

// The ways in which a session comes about.
const (
	byLink     = "link"
	byProvider = "oidc"
)

// ErrBadLink and ErrEnded are causes of `unauthenticated` errors.
var (
	ErrBadLink = fmt.Errorf("this link has been used or has expired; a link works once, for %d minutes", int(linkLife.Minutes()))
	ErrEnded   = errors.New("this browser is not signed in, or its sign-in has ended; sign in again")
)

func unauthenticated(cause error) error { return connect.NewError(connect.CodeUnauthenticated, cause) }

// Lifetimes bound a session: Total from its start, and Idle from its last call. Default 12 and 2 hours.
type Lifetimes struct{ Total, Idle time.Duration }

// Session is a sign-in as it was last read. It is shared between calls and never changed.
type Session struct {
	ID string
	// Keys are those that are not revoked. There is at least one.
	Keys      []db.Key
	ExpiresAt time.Time
}

// Halves are the secrets of a session.
type Halves struct{ Cookie, Proof string }

func (h Halves) hash() []byte { return hashOf(h.Cookie + " " + h.Proof) }

// Link lets one browser in.
type Link struct {
	Token     string
	ExpiresAt time.Time
}

// Service is the domain of sessions.
type Service struct {
	store     *store.Store
	keyring   *auth.Keyring
	events    *events.Log
	lifetimes Lifetimes
	lookups   chan struct{}
	cache     *revocable.Cache[Session]
	passes    passes
}

// New returns a service whose cache follows the keyring's.
func New(st *store.Store, keyring *auth.Keyring, log *events.Log, lifetimes Lifetimes) *Service {
	s := &Service{
		store: st, keyring: keyring, events: log, lookups: make(chan struct{}, maxLookups),
		lifetimes: Lifetimes{cmp.Or(lifetimes.Total, defaultLife), cmp.Or(lifetimes.Idle, defaultIdle)},
		passes:    passes{recent: map[passHolder]pass{}},
	}
	s.cache = s.newCache()
	keyring.OnDrop(s.drop)
	return s
}

// Link makes a link for the calling key. One that a session makes ends no later than that session would.
func (s *Service) Link(ctx context.Context, p *auth.Principal) (link Link, err error) {
	ends := time.Now().Add(s.lifetimes.Total)
	details := map[string]string{}
	if maker := From(ctx); maker != nil {
		ends, details["by_session"] = maker.ExpiresAt, maker.ID
	}
	err = s.commit(ctx, func(q *db.Queries) (err error) {
		if link, details["session"], err = begin(ctx, q, byLink, []string{p.KeyID}, ends); err != nil {
			return err
		}
		return q.InsertEvent(ctx, events.OnlyLogged(&v1.Event{Type: "signin.link_created", Tenant: p.Tenant.Name, KeyId: p.KeyID, Details: details}))
	})
	return link, err
}

// LinkMember makes a link for the keys of a person whom the provider has just vouched for.
func (s *Service) LinkMember(ctx context.Context, keyIDs []string) (Link, error) {
	link, _, err := begin(ctx, s.store.Queries, byProvider, keyIDs, time.Now().Add(s.lifetimes.Total))
	return link, err
}

func begin(ctx context.Context, q *db.Queries, method string, keyIDs []string, ends time.Time) (_ Link, id string, _ error) {
	link, id := Link{linkPrefix + newSecret(), time.Now().Add(linkLife)}, ids.Session.New()
	if ends.Before(link.ExpiresAt) {
		link.ExpiresAt = ends
	}
	return link, id, q.InsertSession(ctx, db.InsertSessionParams{
		ID: id, KeyIds: keyIDs, Method: method, LinkHash: hashOf(link.Token), LinkExpiresAt: link.ExpiresAt, ExpiresAt: ends,
	})
}

// Peek returns the session that a link would begin, and leaves the link unused.
func (s *Service) Peek(ctx context.Context, token string) (session *Session, err error) {
	if !isSecret(token, linkPrefix) {
		return nil, unauthenticated(ErrBadLink)
	}
	err = s.lookUp(ctx, func() error {
		row, err := s.store.GetLinkedSession(ctx, hashOf(token))
		session, err = withKeys(ctx, s.store.Queries, row, err, ErrBadLink)
		return err
	})
	return session, err
}

// Redeem uses up a link, for the browser at address.
func (s *Service) Redeem(ctx context.Context, token, address string) (session *Session, halves Halves, err error) {
	if !isSecret(token, linkPrefix) {
		return nil, halves, unauthenticated(ErrBadLink)
	}
	halves = Halves{newSecret(), newSecret()}
	err = s.lookUp(ctx, func() error {
		return s.store.Tx(ctx, func(q *db.Queries) error {
			row, err := q.RedeemSession(ctx, halves.hash(), hashOf(token))
			if session, err = withKeys(ctx, q, row, err, ErrBadLink); err != nil {
				return err
			}
			return announce(ctx, q, "signin.succeeded", session, map[string]string{"method": row.Method, "address": address})
		})
	})
	if err != nil {
		return nil, Halves{}, err
	}
	s.events.Nudge()
	return session, halves, nil
}

// End signs a session out, and ends its open calls on every replica.
func (s *Service) End(ctx context.Context, session *Session, address string) error {
	// Also after an error, since a commit can succeed without saying so.
	defer s.keyring.Invalidate(session.Keys[0].Tenant)
	ctx = context.WithoutCancel(ctx)
	return s.commit(ctx, func(q *db.Queries) error {
		if deleted, err := q.DeleteSession(ctx, session.ID); err != nil || deleted == 0 {
			return err
		}
		return announce(ctx, q, "signin.ended", session, map[string]string{"address": address})
	})
}

// Purge removes what has expired, until ctx ends.
func (s *Service) Purge(ctx context.Context) {
	pace.Repeat(ctx, purgeEvery, "could not remove expired sign-ins, and will try again", func(ctx context.Context) error {
		s.passes.forgetOld()
		return s.store.PurgeSessions(ctx, time.Now().Add(-s.lifetimes.Idle))
	})
}

// withKeys completes the result of a statement. A session that is missing, or has no key left, is refused with cause.
func withKeys(ctx context.Context, q *db.Queries, row db.Session, err, cause error) (*Session, error) {
	var keys []db.Key
	if err == nil {
		keys, err = q.ListLiveKeys(ctx, row.KeyIds)
	}
	switch {
	case err != nil && !store.NoRow(err):
		return nil, fmt.Errorf("look up a sign-in: %w", err)
	case len(keys) == 0:
		return nil, unauthenticated(cause)
	}
	return &Session{ID: row.ID, Keys: keys, ExpiresAt: row.ExpiresAt}, nil
}

// lookUp takes a turn at the database for a request that has shown nothing valid yet.
func (s *Service) lookUp(ctx context.Context, do func() error) error {
	select {
	case s.lookups <- struct{}{}:
		defer func() { <-s.lookups }()
		return do()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Service) commit(ctx context.Context, do func(*db.Queries) error) error {
	defer s.events.Nudge()
	return s.store.Tx(ctx, do)
}

// announce writes to the log of each of a session's tenants.
func announce(ctx context.Context, q *db.Queries, what string, session *Session, details map[string]string) error {
	for _, key := range session.Keys {
		details["session"], details["owner"], details["role"] = session.ID, key.Owner, key.Role
		if err := q.InsertEvent(ctx, events.OnlyLogged(&v1.Event{Type: what, Tenant: key.Tenant, KeyId: key.ID, Details: details})); err != nil {
			return err
		}
	}
	return nil
}

// Key returns the key for a tenant or, if none is named, the first.
func (s *Session) Key(tenant string) (db.Key, error) {
	for _, key := range s.Keys {
		if tenant == "" || key.Tenant == tenant {
			return key, nil
		}
	}
	return db.Key{}, fault.Denied("this browser is not signed in to tenant %.64q", tenant)
}

// Tenants returns those that the session has a key for, by name.
func (s *Session) Tenants() (names []string) {
	for _, key := range s.Keys {
		names = append(names, key.Tenant)
	}
	slices.Sort(names)
	return names
}

func newSecret() string { return strings.ToLower(rand.Text()[:secretLength]) }

func isSecret(text, prefix string) bool {
	return len(text) == len(prefix)+secretLength && strings.HasPrefix(text, prefix)
}

func hashOf(secret string) []byte {
	hash := auth.Hash(secret)
	return hash[:]
}
