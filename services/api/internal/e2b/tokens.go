package e2b

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"sync/atomic"

	"github.com/glovebox-dev/glovebox/internal/fault"
)

// A token is KIND.SANDBOX_ID.KEY_ID.MAC. So it is stored nowhere,
// and stands for one key in one sandbox. What that key may do there is the API's to say.
type tokenKind string

const (
	// accessToken opens all of a sandbox.
	accessToken tokenKind = "gbxa"
	// trafficToken opens its ports, and runs no command.
	trafficToken tokenKind = "gbxt"
)

// isToken goes only by a text's beginning.
func isToken(text string) bool {
	kind, _, _ := strings.Cut(text, ".")
	return tokenKind(kind) == accessToken || tokenKind(kind) == trafficToken
}

// holder is a key that has the tokens of a sandbox.
type holder struct{ sandboxID, keyID string }

// stamp is the secret, once it is known.
type stamp []byte

func (s stamp) token(kind tokenKind, h holder) string {
	head := string(kind) + "." + h.sandboxID + "." + h.keyID + "."
	mac := hmac.New(sha256.New, s)
	mac.Write([]byte(head))
	return head + hex.EncodeToString(mac.Sum(nil))
}

// open returns a token's holder, if it is of this kind and for this sandbox. Some older clients name no sandbox.
func (s stamp) open(kind tokenKind, sandboxID, token string) (_ holder, ok bool) {
	parts := strings.SplitN(token, ".", 4)
	if len(parts) < 4 {
		return holder{}, false
	}
	h := holder{cmp.Or(sandboxID, parts[1]), parts[2]}
	return h, hmac.Equal([]byte(token), []byte(s.token(kind, h)))
}

// mint reads the secret when it is first needed, since its store may be down when the API starts.
type mint struct {
	source Secret
	known  atomic.Pointer[stamp]
}

func (m *mint) stamp(ctx context.Context) (stamp, error) {
	if known := m.known.Load(); known != nil {
		return *known, nil
	}
	if m.source == nil {
		return nil, fault.Precondition("E2B's clients need tokens, and this API has no secret store to make them from; its operator passes --secret-key-file or --vault-address")
	}
	secret, err := m.source(ctx)
	if err == nil {
		m.known.Store(new(stamp(secret)))
	}
	return secret, err
}
