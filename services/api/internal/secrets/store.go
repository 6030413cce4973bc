package secrets

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/services/api/internal/fault"
)

// storeTimeout bounds a call to a store, for which a sandbox's request may be waiting.
const storeTimeout = 3 * time.Second

// Ref names one value. Its parts hold no slash.
type Ref struct{ Tenant, Name, Version string }

// ErrNoValue is what a [Store] returns for a Ref that it does not have.
var ErrNoValue = errors.New("the store has no such value")

// Store keeps values. It is safe for concurrent use, and no error of its holds a value.
type Store interface {
	// Name tells the store from others, in the database and in messages.
	Name() string
	// Put returns once the value is durable. It fails for a Ref that has a value.
	Put(ctx context.Context, ref Ref, value Value) error
	Get(ctx context.Context, ref Ref) (Value, error)
	// Delete erases a value for good, if it is there.
	Delete(ctx context.Context, ref Ref) error
}

// Failure is an error whose reason a tenant may see. Its cause is for the operator's log.
type Failure struct {
	Reason string
	Cause  error
}

func (f *Failure) Error() string {
	if f.Cause == nil {
		return f.Reason
	}
	return f.Reason + ": " + f.Cause.Error()
}

func (f *Failure) Unwrap() error { return f.Cause }

var errNoStore = errors.New("this API has no secret store; its operator passes --secret-key-file or --vault-address")

// explain returns an error that is fit to show, and logs the rest.
func explain(what string, err error) error {
	if _, fit := errors.AsType[*connect.Error](err); fit {
		return err
	}
	if errors.Is(err, errNoStore) {
		return fault.Precondition("%s: %s", what, errNoStore)
	}
	reason := "the secret store or the database failed; the API's log says why"
	if failure, ok := errors.AsType[*Failure](err); ok {
		reason = failure.Reason
	} else if errors.Is(err, ErrNoValue) {
		reason = "the secret store has lost its value; put the secret again"
	} else if errors.Is(err, context.DeadlineExceeded) {
		reason = "the secret store or the database did not answer in time"
	}
	if !errors.Is(err, context.Canceled) {
		slog.Warn(what, "error", err)
	}
	return fault.Unavailable("%s: %s", what, reason)
}
