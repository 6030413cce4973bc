// Package embedded keeps values in a service's own database, sealed with AES-256-GCM.
//
// A sealed value is the format (one byte, 1), the key's id (8 bytes), a random
// nonce (12 bytes), the ciphertext and its tag. The first two and the value's
// Ref are its associated data, so it opens only in the row that it was sealed for.
package embedded

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"

	"github.com/glovebox-dev/glovebox/internal/secretstore"
)

const (
	format     = 1
	keyBytes   = 32
	keyIDBytes = 8
)

// NewKey returns a random key, in base64.
func NewKey() string {
	key := make([]byte, keyBytes)
	_, _ = rand.Read(key) // It never returns an error.
	return base64.StdEncoding.EncodeToString(key)
}

// Rows is the table that holds sealed values.
type Rows interface {
	// Insert fails for a Ref that has a row.
	Insert(ctx context.Context, ref secretstore.Ref, sealed []byte) error
	// Get returns [secretstore.ErrNoValue] for a Ref that has none.
	Get(ctx context.Context, ref secretstore.Ref) ([]byte, error)
	Delete(ctx context.Context, ref secretstore.Ref) error
	// CountWithout counts the rows that do not begin with prefix.
	CountWithout(ctx context.Context, prefix []byte) (int64, error)
}

// Store is a [secretstore.Store].
type Store struct {
	rows Rows
	aead cipher.AEAD
	// prefix is the format and the key's id.
	prefix []byte
}

// New returns a store that seals with a key such as [NewKey] makes.
func New(rows Rows, key secretstore.Value) (*Store, error) {
	raw, err := base64.StdEncoding.DecodeString(key.Reveal())
	if err != nil || len(raw) != keyBytes {
		return nil, errors.New("the secret key must be 32 random bytes in base64, as `openssl rand -base64 32` prints them")
	}
	block, err := aes.NewCipher(raw)
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		return nil, err
	}
	id := sha256.Sum256(append([]byte("glovebox secret key id\x00"), raw...))
	return &Store{rows: rows, aead: aead, prefix: append([]byte{format}, id[:keyIDBytes]...)}, nil
}

// Foreign counts the values that this key did not seal.
func (s *Store) Foreign(ctx context.Context) (int64, error) {
	return s.rows.CountWithout(ctx, s.prefix)
}

func (*Store) Name() string { return "embedded" }

func (s *Store) Put(ctx context.Context, ref secretstore.Ref, value secretstore.Value) error {
	sealed := s.aead.Seal(bytes.Clone(s.prefix), nil, []byte(value.Reveal()), s.associated(ref))
	return s.rows.Insert(ctx, ref, sealed)
}

func (s *Store) Get(ctx context.Context, ref secretstore.Ref) (secretstore.Value, error) {
	sealed, err := s.rows.Get(ctx, ref)
	if err != nil {
		return secretstore.Value{}, err
	}
	if len(sealed) < len(s.prefix) || sealed[0] != format {
		return secretstore.Value{}, &secretstore.Failure{Reason: "its value is in a format that this version of Glovebox does not know"}
	}
	if !bytes.HasPrefix(sealed, s.prefix) {
		return secretstore.Value{}, &secretstore.Failure{Reason: fmt.Sprintf(
			"it was sealed with the secret key %x, and the one in use is %x; the operator restores that key, or an admin puts the secret again",
			sealed[1:len(s.prefix)], s.prefix[1:])}
	}
	text, err := s.aead.Open(nil, nil, sealed[len(s.prefix):], s.associated(ref))
	if err != nil {
		return secretstore.Value{}, &secretstore.Failure{Reason: "its value was altered or moved in the database; put the secret again"}
	}
	return secretstore.NewValue(string(text)), nil
}

func (s *Store) Delete(ctx context.Context, ref secretstore.Ref) error {
	return s.rows.Delete(ctx, ref)
}

func (s *Store) associated(ref secretstore.Ref) []byte {
	return fmt.Appendf(bytes.Clone(s.prefix), "%s/%s/%s", ref.Tenant, ref.Name, ref.Version)
}
