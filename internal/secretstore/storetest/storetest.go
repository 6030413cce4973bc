// Package storetest is the contract that every [secretstore.Store] keeps.
package storetest

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/glovebox-dev/glovebox/internal/secretstore"
)

// Run tests a store, which may hold other values.
func Run(t *testing.T, store secretstore.Store) {
	for name, test := range map[string]func(subject){
		"a value comes back as it was put":          subject.roundTrips,
		"each part of a ref tells values apart":     subject.separates,
		"a value is never overwritten":              subject.writesOnce,
		"a deleted value is gone, and only that":    subject.deletes,
		"a call whose context has ended is refused": subject.obeysContext,
	} {
		t.Run(name, func(t *testing.T) { test(subject{t, store}) })
	}
}

// NewRef returns a ref that no store has.
func NewRef() secretstore.Ref {
	return secretstore.Ref{Tenant: "acme", Name: "tickets", Version: "ver_" + strings.ToLower(rand.Text())}
}

type subject struct {
	*testing.T
	store secretstore.Store
}

func (s subject) put(ref secretstore.Ref, text string) {
	s.Helper()
	if err := s.store.Put(s.Context(), ref, secretstore.NewValue(text)); err != nil {
		s.Fatal(err)
	}
}

func (s subject) has(ref secretstore.Ref, text string) {
	s.Helper()
	if got, err := s.store.Get(s.Context(), ref); err != nil || got.Reveal() != text {
		s.Errorf("%v: got %.50q and %v, want %.50q", ref, got.Reveal(), err, text)
	}
}

func (s subject) lacks(ref secretstore.Ref) {
	s.Helper()
	if _, err := s.store.Get(s.Context(), ref); !errors.Is(err, secretstore.ErrNoValue) {
		s.Errorf("%v: got %v, want ErrNoValue", ref, err)
	}
}

func (s subject) roundTrips() {
	for name, text := range map[string]string{
		"plain": "token-12345", "digits": "00123456789012345678901", "a..b.": `{"a":"<\"&'\\u0041>"}`,
		"data": "pässwörd ✓ \u2028 🔑", "metadata": strings.Repeat("x", 64<<10),
	} {
		ref := NewRef()
		ref.Name = name
		s.put(ref, text)
		s.has(ref, text)
	}
}

func (s subject) separates() {
	ref := NewRef()
	s.put(ref, "the first")
	for _, other := range []secretstore.Ref{
		{Tenant: "other", Name: ref.Name, Version: ref.Version},
		{Tenant: ref.Tenant, Name: "Tickets", Version: ref.Version},
		{Tenant: "acmet", Name: "ickets", Version: ref.Version},
		NewRef(),
	} {
		s.lacks(other)
		s.put(other, "another one")
	}
	s.has(ref, "the first")
}

func (s subject) writesOnce() {
	ref := NewRef()
	var winner atomic.Pointer[string]
	var racers sync.WaitGroup
	for range 8 {
		racers.Go(func() {
			text := rand.Text()
			switch err := s.store.Put(s.Context(), ref, secretstore.NewValue(text)); {
			case err == nil && winner.Swap(&text) != nil:
				s.Error("two puts of one ref succeeded")
			case err != nil && strings.Contains(err.Error(), text):
				s.Errorf("an error holds the value: %v", err)
			}
		})
	}
	racers.Wait()
	if winner.Load() == nil {
		s.Fatal("no put succeeded")
	}
	s.has(ref, *winner.Load())
}

func (s subject) deletes() {
	old, kept := NewRef(), NewRef()
	s.put(old, "the old one")
	s.put(kept, "the new one")
	for _, ref := range []secretstore.Ref{old, old, NewRef()} {
		if err := s.store.Delete(s.Context(), ref); err != nil {
			s.Error(err)
		}
	}
	s.lacks(old)
	s.has(kept, "the new one")
}

func (s subject) obeysContext() {
	ref := NewRef()
	s.put(ref, "the value")
	ended, cancel := context.WithCancel(s.Context())
	cancel()
	_, err := s.store.Get(ended, ref)
	for _, err := range []error{err, s.store.Put(ended, NewRef(), secretstore.NewValue("too late")), s.store.Delete(ended, ref)} {
		if !errors.Is(err, context.Canceled) {
			s.Errorf("got %v, want a cancellation", err)
		}
	}
	s.has(ref, "the value")
}
