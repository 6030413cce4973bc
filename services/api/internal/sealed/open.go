package sealed

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"log/slog"

	"connectrpc.com/connect"
	"filippo.io/age"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/secretstore"
)

// Opened is an object that is being read.
type Opened struct {
	noun   string
	stored *stored
	plain  io.ReadCloser
}

// stored tells a bucket that fails from bytes that are wrong.
type stored struct {
	io.ReadCloser
	err error
}

func (s *stored) Read(p []byte) (int, error) {
	n, err := s.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		s.err = err
	}
	return n, err
}

// Open returns an object's plain bytes.
func (s Store) Open(ctx context.Context, o Object) (*Opened, error) {
	key, err := s.key(ctx, o)
	if err != nil {
		return nil, err
	}
	object, err := s.Bucket.Open(ctx, s.objectName(o))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(connect.CodeDataLoss, "%s is missing from the object store", s.noun(o))
	} else if err != nil {
		return nil, failed("the object store did not give "+s.noun(o), err)
	}
	opened := &Opened{noun: s.noun(o), stored: &stored{ReadCloser: object}}
	if opened.plain, err = s.Kind.unseal(opened.stored, key, o.Tenant, o.ID); err != nil {
		_ = object.Close()
		return nil, opened.explain(err)
	}
	return opened, nil
}

func (s Store) key(ctx context.Context, o Object) (*age.X25519Identity, error) {
	if s.Keys == nil || s.Keys.Name() != o.KeyStore {
		return nil, fault.Precondition("the key of %s is in the %s secret store, which this API no longer uses", s.noun(o), o.KeyStore)
	}
	ctx, cancel := context.WithTimeout(ctx, quickly)
	defer cancel()
	value, err := s.Keys.Get(ctx, s.keyRef(o))
	if errors.Is(err, secretstore.ErrNoValue) {
		return nil, fault.New(connect.CodeDataLoss, "the secret store has lost the key of %s", s.noun(o))
	} else if err != nil {
		return nil, failed("the secret store did not give the key of "+s.noun(o), err)
	}
	key, err := age.ParseX25519Identity(value.Reveal())
	if err != nil {
		return nil, fault.New(connect.CodeDataLoss, "the key of %s is damaged", s.noun(o))
	}
	return key, nil
}

// Fill reads until buffer is full, or until the true end, which it reports. All that it yields is authentic.
func (o *Opened) Fill(buffer []byte) (n int, done bool, err error) {
	for n < len(buffer) && err == nil {
		var more int
		more, err = o.plain.Read(buffer[n:])
		n += more
	}
	if err == nil || err == io.EOF { // A wrapped one is a cut.
		return n, err != nil, nil
	}
	return n, false, o.explain(err)
}

func (o *Opened) explain(err error) error {
	switch {
	case o.stored.err != nil:
		return failed("the object store did not give "+o.noun, o.stored.err)
	case errors.Is(err, errUnknownFormat):
		return fault.New(connect.CodeDataLoss, "%s is damaged, or from a later version: %v", o.noun, err)
	}
	slog.Error("a stored object is damaged", "object", o.noun, "error", err)
	return fault.New(connect.CodeDataLoss, "%s is damaged: its stored bytes were changed or cut short", o.noun)
}

// Close frees it.
func (o *Opened) Close() { _, _ = o.plain.Close(), o.stored.Close() }
