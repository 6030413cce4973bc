// Package sealed keeps what hosts send in a bucket, each object compressed, and encrypted with a key of its own.
//
// The key is in the secret store, so neither the bucket nor a host can read or forge an object.
package sealed

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"time"

	"connectrpc.com/connect"
	"filippo.io/age"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/secretstore"
	"github.com/glovebox-dev/glovebox/services/api/internal/artifacts/bucket"
)

// Kind is what an object holds.
type Kind string

// The kinds. Each is part of its objects' names and bytes.
const (
	Snapshot Kind = "snapshot"
	Volume   Kind = "volume"
)

// quickly bounds a call to the secret store.
const quickly = 10 * time.Second

// Store keeps objects of one kind. Its errors are fit for a caller.
type Store struct {
	Kind   Kind
	Bucket bucket.Bucket
	// Keys is nil for an API without a secret store, which puts nothing.
	Keys secretstore.Store
}

// Object names one. Its row must be written before it is, and deleted after it.
type Object struct {
	Tenant, ID string
	// KeyStore is the secret store that has its key.
	KeyStore string
	// Shown is what errors call it.
	Shown string
}

// ObjectName begins with what no tenant's name can, since the bucket also holds artifacts.
func (k Kind) ObjectName(tenant, id string) string { return "_" + string(k) + "s/" + tenant + "/" + id }

func (s Store) objectName(o Object) string { return s.Kind.ObjectName(o.Tenant, o.ID) }

// keyRef has a name that no secret of a tenant can have.
func (s Store) keyRef(o Object) secretstore.Ref {
	return secretstore.Ref{Tenant: o.Tenant, Name: "_" + string(s.Kind), Version: o.ID}
}

func (s Store) noun(o Object) string { return string(s.Kind) + " " + o.Shown }

// KeyStore names the secret store that new keys go to.
func (s Store) KeyStore() (string, error) {
	if s.Keys == nil {
		return "", fault.Precondition("a %s's key needs a secret store, and this API has none; its operator passes --secret-key-file or --vault-address", s.Kind)
	}
	return s.Keys.Name(), nil
}

// Content is the bytes of an object to put.
type Content struct {
	io.Reader
	// Stop ends a read that waits.
	Stop func()
	// Most, unless it is zero, bounds the stored size, and Full is the error beyond it.
	Most int64
	Full error
}

// Put stores an object with flat memory, and returns its stored size. A Connect error of content is returned as it is.
func (s Store) Put(ctx context.Context, o Object, content Content) (size int64, err error) {
	key, err := s.newKey(ctx, o)
	if err != nil {
		return 0, err
	}
	sealed, sealing := io.Pipe()
	counted := &bounded{w: sealing, most: content.Most, full: content.Full}
	done := make(chan struct{})
	go func() {
		defer close(done)
		sealing.CloseWithError(s.Kind.seal(counted, key, o.Tenant, o.ID, content.Reader))
	}()
	if err = s.Bucket.Put(ctx, s.objectName(o), sealed); err != nil {
		content.Stop()
		sealed.CloseWithError(err)
	}
	<-done
	if known, ok := errors.AsType[*connect.Error](err); ok {
		return 0, known
	} else if err != nil {
		return 0, failed("the object store did not take "+s.noun(o), err)
	}
	return counted.written, nil
}

func (s Store) newKey(ctx context.Context, o Object) (*age.X25519Identity, error) {
	key, err := age.GenerateX25519Identity()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, quickly)
	defer cancel()
	if err := s.Keys.Put(ctx, s.keyRef(o), secretstore.NewValue(key.String())); err != nil {
		return nil, failed("the secret store did not take the key of "+s.noun(o), err)
	}
	return key, nil
}

// Erase also succeeds if there is no such object.
func (s Store) Erase(ctx context.Context, o Object) (err error) {
	// The key of another store is out of reach, and opens nothing once the bytes are gone.
	if s.Keys != nil && s.Keys.Name() == o.KeyStore {
		err = s.Keys.Delete(ctx, s.keyRef(o))
	}
	return errors.Join(err, s.Bucket.Delete(ctx, s.objectName(o)))
}

// failed keeps the cause for the operator.
func failed(what string, cause error) error {
	if !errors.Is(cause, context.Canceled) {
		slog.Warn(what, "error", cause)
	}
	return fault.Unavailable("%s; the API's log says why", what)
}

type bounded struct {
	w             io.Writer
	written, most int64
	full          error
}

func (b *bounded) Write(data []byte) (int, error) {
	if b.written += int64(len(data)); b.most > 0 && b.written > b.most {
		return 0, b.full
	}
	return b.w.Write(data)
}
