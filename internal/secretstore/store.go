// Package secretstore keeps the values of secrets. Each layer opens a store of
// its own, with its own key or login, and keeps for itself where a value may go.
package secretstore

import (
	"context"
	"errors"
)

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

// Reason is what a tenant may be told of a store's error. service is the one that logs the rest.
func Reason(err error, service string) string {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure.Reason
	}
	switch {
	case errors.Is(err, ErrNoValue):
		return "the secret store has lost its value; put the secret again"
	case errors.Is(err, context.DeadlineExceeded):
		return "the secret store or the database did not answer in time"
	}
	return "the secret store or the database failed; " + service + "'s log says why"
}
