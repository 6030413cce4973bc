package sessions

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/glovebox-dev/glovebox/services/api/internal/revocable"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

type sessionKey struct{}

// From returns the session of a context that [Service.Enter] made, else nil.
func From(ctx context.Context) *Session {
	session, _ := ctx.Value(sessionKey{}).(*Session)
	return session
}

// Enter admits one call. Its context holds the [Session], and ends with an
// `unauthenticated` cause when that does. Call leave when the call is over.
func (s *Service) Enter(ctx context.Context, halves Halves) (_ context.Context, leave func(), _ error) {
	if !isSecret(halves.Cookie, "") || !isSecret(halves.Proof, "") {
		return nil, nil, unauthenticated(ErrEnded)
	}
	ctx, session, leave, err := s.cache.Enter(ctx, string(halves.hash()))
	if err != nil {
		return nil, nil, err
	}
	return context.WithValue(ctx, sessionKey{}, session), leave, nil
}

func (s *Service) newCache() *revocable.Cache[Session] {
	return revocable.New(revocable.Source[Session]{
		Read: func(ctx context.Context, hash string, cached bool) (session *Session, err error) {
			if cached {
				return s.read(ctx, []byte(hash))
			}
			err = s.lookUp(ctx, func() (err error) {
				session, err = s.read(ctx, []byte(hash))
				return err
			})
			return session, err
		},
		Revoked: func(err error) error {
			if !errors.Is(err, ErrEnded) {
				return nil
			}
			return unauthenticated(ErrEnded)
		},
		Expiry: func(session *Session) time.Time { return session.ExpiresAt },
	})
}

// read also counts as a use of the session.
func (s *Service) read(ctx context.Context, hash []byte) (*Session, error) {
	row, err := s.store.GetSession(ctx, hash, time.Now().Add(-s.lifetimes.Idle))
	if err == nil && time.Since(row.UsedAt) > time.Minute {
		err = s.store.TouchSession(ctx, row.ID)
	}
	return withKeys(ctx, s.store.Queries, row, err, ErrEnded)
}

// drop marks the sessions in a tenant as stale, or all if tenant is empty.
func (s *Service) drop(tenant string) {
	s.cache.Drop(func(session *Session) bool {
		return tenant == "" || slices.ContainsFunc(session.Keys, func(key db.Key) bool { return key.Tenant == tenant })
	})
}

// Run checks stale sessions that have open calls, and forgets the others, until ctx ends.
func (s *Service) Run(ctx context.Context) { s.cache.Run(ctx) }
