// Package idempotency makes a repeated create return what the first one made.
//
// The record of a create is written by the same transaction as its object. Its
// primary key is what decides between concurrent repeats, on any replicas.
package idempotency

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// Header carries the caller's name for a create.
const Header = "Idempotency-Key"

const (
	maxHeaderBytes = 255
	waryFor        = 10 * time.Minute
)

// Claim ties an Idempotency-Key to one request. The zero Claim means that there was none.
type Claim struct {
	Token       []byte
	Fingerprint []byte
}

// NewClaim returns the claim of a request that keyID sent with this value of [Header].
func NewClaim(keyID, value string, req proto.Message) (Claim, error) {
	if value == "" {
		return Claim{}, nil
	}
	if len(value) > maxHeaderBytes {
		return Claim{}, fault.Invalid(Header, "must be at most %d bytes", maxHeaderBytes)
	}
	encoded, err := proto.MarshalOptions{Deterministic: true}.MarshalAppend([]byte(proto.MessageName(req)+"\n"), req)
	if err != nil {
		return Claim{}, fmt.Errorf("encode a request: %w", err)
	}
	token, fingerprint := sha256.Sum256([]byte(keyID+"\n"+value)), sha256.Sum256(encoded)
	return Claim{Token: token[:], Fingerprint: fingerprint[:]}, nil
}

// Record stores the claim, in the transaction that makes the object.
func (c Claim) Record(ctx context.Context, q *db.Queries, objectID string) error {
	if c.Token == nil {
		return nil
	}
	return q.InsertIdempotency(ctx, c.Token, c.Fingerprint, objectID)
}

// Records finds what earlier creates made.
type Records struct {
	store *store.Store
	// seen remembers recent tokens, lossily. It spares a first create the
	// lookup, and a loop of repeats the placement.
	seen [4096]atomic.Uint64
	// missedAt is when seen last missed a repeat. Each that it misses holds room on a
	// host for a while, under no quota, so for waryFor after that every claim is looked up.
	missedAt atomic.Pointer[time.Time]
}

// NewRecords reads records from st.
func NewRecords(st *store.Store) *Records { return &Records{store: st} }

// Once calls create, which must store the claim along with its object. If an
// earlier create holds the claim, Once returns the id of that one's object instead.
func (r *Records) Once(ctx context.Context, claim Claim, create func() error) (earlier string, err error) {
	if claim.Token == nil {
		return "", create()
	}
	mark := binary.BigEndian.Uint64(claim.Token)
	seen := r.seen[mark%uint64(len(r.seen))].Swap(mark) == mark
	defer func() {
		if !seen && (earlier != "" || connect.CodeOf(err) == connect.CodeAlreadyExists) {
			r.missedAt.Store(new(time.Now()))
		}
	}()
	if missed := r.missedAt.Load(); seen || missed != nil && time.Since(*missed) < waryFor {
		if earlier, err := r.find(ctx, claim); earlier != "" || err != nil {
			return earlier, err
		}
	}
	failure := create()
	if failure == nil {
		return "", nil
	}
	// Whatever stopped this create, a repeat of one that worked gets that one's object.
	if earlier, err := r.find(ctx, claim); earlier != "" || err != nil {
		return earlier, err
	}
	if store.Duplicate(failure) {
		return "", errOvertaken()
	}
	return "", failure
}

// Unused returns an error if another create holds the claim. A create that fails with it gets that one's object from [Records.Once].
func (r *Records) Unused(ctx context.Context, claim Claim) error {
	if claim.Token == nil {
		return nil
	}
	earlier, err := r.find(ctx, claim)
	if earlier != "" {
		return errOvertaken()
	}
	return err
}

// errOvertaken reaches a caller only if the create that overtook its own has given the claim up again.
func errOvertaken() error {
	return fault.New(connect.CodeAborted, "a concurrent request with this %s failed; try again", Header)
}

func (r *Records) find(ctx context.Context, claim Claim) (objectID string, err error) {
	record, err := r.store.GetIdempotency(ctx, claim.Token)
	switch {
	case store.NoRow(err):
		return "", nil
	case err != nil:
		return "", err
	case !slices.Equal(record.Fingerprint, claim.Fingerprint):
		return "", fault.New(connect.CodeAlreadyExists, "this %s was used for a different request; use a new one", Header)
	}
	return record.ObjectID, nil
}
