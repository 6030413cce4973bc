package sessions

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	api "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1/gloveboxv1connect"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const (
	passPrefix = "gbs_"
	// reusePassFor is how long one pass is handed out.
	reusePassFor = 5 * time.Minute
	// passLife covers a call that waits as long as an approval lives, runs for an hour, and is then recorded.
	passLife = 90 * time.Minute
)

// openings are the tool layer's procedures that start something. The others only
// finish what is under way, which a sign-out must not leave half done or unrecorded.
var openings = []string{api.CallServiceGetCallerProcedure, api.CallServiceBeginCallProcedure, api.CallServiceRecordToolChangeProcedure}

// passes are those that this replica has made lately.
type passes struct {
	mu     sync.Mutex
	recent map[passHolder]pass
}

type passHolder struct{ sessionID, keyID string }

type pass struct {
	secret string
	madeAt time.Time
}

// Pass returns what the tool layer takes in place of the secret of a session's key. It must never reach the browser.
func (s *Service) Pass(ctx context.Context, session *Session, keyID string) (string, error) {
	holder := passHolder{session.ID, keyID}
	s.passes.mu.Lock()
	last := s.passes.recent[holder]
	s.passes.mu.Unlock()
	if time.Since(last.madeAt) < reusePassFor {
		return last.secret, nil
	}
	made := pass{passPrefix + newSecret(), time.Now()}
	err := s.store.InsertSessionPass(ctx, db.InsertSessionPassParams{
		Hash: hashOf(made.secret), SessionID: session.ID, KeyID: keyID, ExpiresAt: made.madeAt.Add(passLife),
	})
	if err != nil {
		return "", fmt.Errorf("store a pass: %w", err)
	}
	s.passes.mu.Lock()
	defer s.passes.mu.Unlock()
	s.passes.recent[holder] = made
	return made.secret, nil
}

// IsPass reports whether a secret has the form of a pass.
func IsPass(secret string) bool { return isSecret(secret, passPrefix) }

// KeyOfPass returns the key as which the tool layer calls procedure with a pass. The caller has checked the tool layer's token.
func (s *Service) KeyOfPass(ctx context.Context, secret, procedure string) (keyID string, _ error) {
	row, err := s.store.GetSessionPass(ctx, hashOf(secret))
	switch {
	case store.NoRow(err), err == nil && !row.SignedIn && slices.Contains(openings, procedure):
		return "", unauthenticated(ErrEnded)
	case err != nil:
		return "", fmt.Errorf("look up a pass: %w", err)
	}
	return row.KeyID, nil
}

func (p *passes) forgetOld() {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.recent, func(_ passHolder, old pass) bool { return time.Since(old.madeAt) >= reusePassFor })
}
