package revocable

import (
	"context"
	"errors"
	"testing"
)

var errGone, errDown = errors.New("gone"), errors.New("down")

func TestOnlyARevocationEndsOpenCalls(t *testing.T) {
	var reads int
	var failure error
	var meanwhile func()
	cache := New(Source[int]{
		Read: func(context.Context, string, bool) (*int, error) {
			if reads++; meanwhile != nil {
				meanwhile()
			}
			return new(reads), failure
		},
		Revoked: func(err error) error {
			if errors.Is(err, errGone) {
				return errGone
			}
			return nil
		},
	})
	dropAll := func() { cache.Drop(func(*int) bool { return true }) }
	enter := func(wantReads int, wantErr error) context.Context {
		t.Helper()
		ctx, _, _, err := cache.Enter(t.Context(), "hash")
		if reads != wantReads || !errors.Is(err, wantErr) {
			t.Fatalf("got %v after %d reads, want %v after %d", err, reads, wantErr, wantReads)
		}
		return ctx
	}

	meanwhile = dropAll
	open := enter(1, nil)
	meanwhile = nil
	enter(2, nil) // The first answer raced an invalidation.
	enter(2, nil)

	failure = errDown
	dropAll()
	cache.refresh(t.Context())
	enter(4, errDown)
	if open.Err() != nil {
		t.Fatal("an outage ended a call")
	}

	failure = errGone
	cache.refresh(t.Context())
	if cause := context.Cause(open); !errors.Is(cause, errGone) || len(cache.entries) > 0 {
		t.Errorf("the call ended with %v, and %d entries are left", cause, len(cache.entries))
	}
}
