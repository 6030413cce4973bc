package e2b

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"hash"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"time"

	"connectrpc.com/connect"
	"golang.org/x/time/rate"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
)

const (
	// maxSigners is how many tokens a signature is tried against.
	maxSigners = 20_000
	// A peer may send wrong signatures at this rate, after a burst.
	missesPerSecond, missBurst = 2, 20
	// maxPeers is how many peers' misses are remembered.
	maxPeers = 4096
)

// signature is what a signed URL of /files says: a hash over these fields and an access token.
type signature struct{ value, before, after string }

func isSigned(r *http.Request) bool { return r.URL.Path == "/files" && r.URL.Query().Has("signature") }

func readSignature(r *http.Request) (signature, error) {
	query, operation := r.URL.Query(), "write"
	if r.Method == http.MethodGet || r.Method == http.MethodHead {
		operation = "read"
	}
	path, user := query.Get("path"), query.Get("username")
	s := signature{value: query.Get("signature"), before: path + ":" + operation + ":" + user + ":"}
	// A colon in the user would let one text stand for two requests.
	if strings.Contains(user, ":") {
		return s, errSignature()
	}
	if query.Has("signature_expiration") {
		until, err := strconv.ParseInt(query.Get("signature_expiration"), 10, 64)
		if err != nil {
			return s, fault.Invalid("signature_expiration", "must be a Unix time in seconds")
		}
		if until < time.Now().Unix() {
			return s, fault.New(connect.CodeUnauthenticated, "signature is already expired")
		}
		s.after = ":" + strconv.FormatInt(until, 10)
	}
	return s, nil
}

func errSignature() error {
	return fault.New(connect.CodeUnauthenticated, "the signature is not that of a live sandbox for this path, user and method")
}

// among finds the holder whose token made the signature.
func (s signature) among(tokens map[holder]string) (holder, bool) {
	digits, versioned := strings.CutPrefix(s.value, "v1_")
	presented, err := base64.RawStdEncoding.DecodeString(digits)
	if !versioned || err != nil {
		return holder{}, false
	}
	// The path is hashed once, so a long one makes no search slower.
	begun := sha256.New().(hash.Cloner)
	begun.Write([]byte(s.before))
	for h, token := range tokens {
		whole, err := begun.Clone()
		if err != nil {
			break
		}
		whole.Write([]byte(token + s.after))
		if hmac.Equal(whole.Sum(nil), presented) {
			return h, true
		}
	}
	return holder{}, false
}

// signers is what a replica remembers, to place a signed URL that names no sandbox.
type signers struct {
	// searching lets one search run at a time, and guards the next two fields.
	searching sync.Mutex
	tokens    map[holder]string
	readAt    time.Time

	mu     sync.Mutex
	misses map[netip.Prefix]*rate.Limiter
}

// signer returns the holder who signed a request. sandboxID may be empty.
func (a *Adapter) signer(r *http.Request, stamp stamp, sandboxID string) (holder, error) {
	signed, err := readSignature(r)
	if err != nil {
		return holder{}, err
	}
	misses := a.signers.missesOf(r.RemoteAddr)
	admit := func() error {
		if misses.Tokens() < 1 {
			return fault.Throttled(time.Second, "this address has sent too many wrong signatures; try again shortly")
		}
		return nil
	}
	if err := admit(); err != nil {
		return holder{}, err
	}
	var found holder
	var ok bool
	if sandboxID != "" {
		found, ok, err = a.signerOf(r.Context(), stamp, signed, sandboxID)
	} else {
		arrived := time.Now()
		a.signers.searching.Lock()
		defer a.signers.searching.Unlock()
		if err = admit(); err == nil { // Those that queued before it may have missed.
			found, ok, err = a.search(r.Context(), stamp, signed, arrived)
		}
	}
	if err == nil && !ok {
		misses.Allow()
		err = errSignature()
	}
	return found, err
}

func (a *Adapter) signerOf(ctx context.Context, stamp stamp, signed signature, sandboxID string) (holder, bool, error) {
	keyIDs, err := a.config.Store.GetE2BHolders(ctx, sandboxID)
	if err != nil && !store.NoRow(err) {
		return holder{}, false, err
	}
	tokens := map[holder]string{}
	for _, keyID := range keyIDs {
		h := holder{sandboxID, keyID}
		tokens[h] = stamp.token(accessToken, h)
	}
	found, ok := signed.among(tokens)
	return found, ok, nil
}

// search reads the holders again only if it fails, and they were last read before the request arrived.
func (a *Adapter) search(ctx context.Context, stamp stamp, signed signature, arrived time.Time) (holder, bool, error) {
	s := &a.signers
	if found, ok := signed.among(s.tokens); ok || s.readAt.After(arrived) {
		return found, ok, nil
	}
	began := time.Now()
	// Not ctx: a peer that hangs up has its miss counted all the same.
	reading, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	rows, err := a.config.Store.ListE2BHolders(reading, maxSigners)
	if err != nil {
		return holder{}, false, err
	}
	known, added := make(map[holder]string, len(rows)), map[holder]string{}
	for _, row := range rows {
		h := holder{row.ID, row.KeyID}
		if known[h] = s.tokens[h]; known[h] == "" {
			known[h] = stamp.token(accessToken, h)
			added[h] = known[h]
		}
	}
	s.tokens, s.readAt = known, began
	found, ok := signed.among(added)
	return found, ok, nil
}

// missesOf returns the limiter of a peer, which in IPv6 is a /64.
func (s *signers) missesOf(remote string) *rate.Limiter {
	host, _, _ := net.SplitHostPort(remote)
	address, _ := netip.ParseAddr(host)
	address = address.Unmap()
	peer, _ := address.Prefix(min(address.BitLen(), 64))
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.misses[peer] == nil {
		if s.misses == nil || len(s.misses) >= maxPeers {
			s.misses = map[netip.Prefix]*rate.Limiter{}
		}
		s.misses[peer] = rate.NewLimiter(missesPerSecond, missBurst)
	}
	return s.misses[peer]
}
