package e2b

import (
	"bytes"
	"context"
	"errors"
	"testing"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/secretstore"
)

// racedStore has another replica put its value just before this one does.
type racedStore struct {
	secretstore.Store
	value string
	down  bool
}

func (s *racedStore) Get(context.Context, secretstore.Ref) (secretstore.Value, error) {
	switch {
	case s.down:
		return secretstore.Value{}, errors.New("down")
	case s.value == "":
		return secretstore.Value{}, secretstore.ErrNoValue
	}
	return secretstore.NewValue(s.value), nil
}

func (s *racedStore) Put(context.Context, secretstore.Ref, secretstore.Value) error {
	s.value = "the other replica's"
	return errors.New("it has a value")
}

func TestReplicasAgreeOnAStoredSecret(t *testing.T) {
	store := &racedStore{down: true}
	tokens := mint{source: StoredSecret(store)}
	if _, err := tokens.stamp(t.Context()); connect.CodeOf(err) != connect.CodeUnavailable {
		t.Fatalf("with the store down: %v", err)
	}
	for _, store.down = range []bool{false, true} {
		if got, err := tokens.stamp(t.Context()); err != nil || !bytes.Equal(got, []byte(store.value)) {
			t.Fatalf("got %q, %v", got, err)
		}
	}
}
