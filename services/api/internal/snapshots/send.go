package snapshots

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"log/slog"

	"connectrpc.com/connect"
	"filippo.io/age"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/secretstore"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const pieceSize = 512 << 10

// Unsent is the error of a restore that certainly started nothing, since its host never got the whole snapshot. It is fit for the caller.
type Unsent struct{ error }

func (u Unsent) Unwrap() error { return u.error }

// Restore has a host start a sandbox from the snapshot that spec names. Any error but [Unsent] is that of the call to the host.
func (s *Service) Restore(ctx context.Context, host *hosts.Client, spec *hostv1.SandboxSpec) (*hostv1.Started, error) {
	ctx, cancel := context.WithTimeout(ctx, TransferTimeout)
	defer cancel()
	content, err := s.open(ctx, spec.Tenant, spec.SnapshotId)
	if err != nil {
		return nil, Unsent{err}
	}
	defer content.close()
	stream, err := host.RestoreSandbox(ctx)
	if err != nil {
		return nil, Unsent{hosts.Explain(err)}
	}
	buffer, done := make([]byte, pieceSize), false
	for sendErr := stream.Send(&hostv1.RestoreSandboxRequest{Sandbox: spec}); sendErr == nil && !done; {
		n, err := content.fill(buffer)
		if done = errors.Is(err, io.EOF); err != nil && !done {
			_, _ = stream.CloseAndReceive() // The host has given up the start by the time it answers.
			return nil, Unsent{content.explain(err)}
		}
		sendErr = stream.Send(&hostv1.RestoreSandboxRequest{Data: buffer[:n], Done: done})
	}
	started, err := stream.CloseAndReceive()
	if err != nil && !done && !connect.IsWireError(err) {
		err = Unsent{hosts.Explain(err)}
	}
	return started, err
}

// opened is a snapshot that is being read.
type opened struct {
	id            string
	stored, plain io.ReadCloser
	// bucketErr tells a bucket that fails from bytes that are wrong.
	bucketErr error
}

func (s *Service) open(ctx context.Context, tenant, id string) (*opened, error) {
	row, err := s.Find(ctx, tenant, id)
	if err != nil {
		return nil, err
	}
	key, err := s.key(ctx, row)
	if err != nil {
		return nil, err
	}
	o := &opened{id: id}
	if o.stored, err = s.Bucket.Open(ctx, objectName(row)); errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(connect.CodeDataLoss, "snapshot %s is missing from the object store", id)
	} else if err != nil {
		return nil, failed("the object store did not give snapshot "+id, err)
	}
	if o.plain, err = unseal(o, key, tenant, id); err != nil {
		_ = o.stored.Close()
		return nil, o.explain(err)
	}
	return o, nil
}

func (s *Service) key(ctx context.Context, row db.Snapshot) (*age.X25519Identity, error) {
	if s.Keys == nil || s.Keys.Name() != row.KeyStore {
		return nil, fault.Precondition("the key of snapshot %s is in the %s secret store, which this API no longer uses", row.ID, row.KeyStore)
	}
	ctx, cancel := context.WithTimeout(ctx, quickly)
	defer cancel()
	value, err := s.Keys.Get(ctx, keyRef(row))
	if errors.Is(err, secretstore.ErrNoValue) {
		return nil, fault.New(connect.CodeDataLoss, "the secret store has lost the key of snapshot %s", row.ID)
	} else if err != nil {
		return nil, failed("the secret store did not give the key of snapshot "+row.ID, err)
	}
	key, err := age.ParseX25519Identity(value.Reveal())
	if err != nil {
		return nil, fault.New(connect.CodeDataLoss, "the key of snapshot %s is damaged", row.ID)
	}
	return key, nil
}

// Read reads the stored bytes.
func (o *opened) Read(p []byte) (int, error) {
	n, err := o.stored.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		o.bucketErr = err
	}
	return n, err
}

// fill reads the plain ones. It returns io.EOF only at their true end.
func (o *opened) fill(buffer []byte) (n int, err error) {
	for n < len(buffer) && err == nil {
		var more int
		more, err = o.plain.Read(buffer[n:])
		n += more
	}
	if err != nil && err != io.EOF { //nolint:errorlint // A wrapped one is a cut.
		err = errors.New(err.Error())
	}
	return n, err
}

func (o *opened) explain(err error) error {
	switch {
	case o.bucketErr != nil:
		return failed("the object store did not give snapshot "+o.id, o.bucketErr)
	case errors.Is(err, errUnknownFormat):
		return fault.New(connect.CodeDataLoss, "snapshot %s is damaged, or from a later version: %v", o.id, err)
	}
	slog.Error("a snapshot is damaged", "snapshot", o.id, "error", err)
	return fault.New(connect.CodeDataLoss, "snapshot %s is damaged: its stored bytes were changed or cut short", o.id)
}

func (o *opened) close() { _, _ = o.plain.Close(), o.stored.Close() }
