package snapshots

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"time"

	"connectrpc.com/connect"
	"filippo.io/age"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/internal/secretstore"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const (
	// TransferTimeout bounds the way of one snapshot between a host and the bucket.
	TransferTimeout = 30 * time.Minute
	// renewEvery is well within the minute after which the purge takes a snapshot for abandoned.
	renewEvery = 3 * time.Second
)

// Order is a snapshot to take.
type Order struct {
	Sandbox                db.Sandbox
	Host                   *hosts.Client
	Purpose, Name, ByKeyID string
	TTL                    time.Duration
	// Commit runs in the transaction that makes the snapshot ready, once its bytes are durable.
	Commit func(context.Context, *db.Queries, db.Snapshot) error
}

// Take stores a sandbox's state. After an error nothing of it stays.
func (s *Service) Take(ctx context.Context, o Order) (db.Snapshot, error) {
	ctx, cancel := context.WithTimeout(ctx, TransferTimeout)
	defer cancel()
	draft, room, err := s.begin(ctx, o)
	if err != nil {
		return draft, err
	}
	row, err := s.write(ctx, o, draft, room)
	if err != nil {
		s.Discard(ctx, draft)
	}
	return row, err
}

func (s *Service) begin(ctx context.Context, o Order) (draft db.Snapshot, room int64, err error) {
	if s.Keys == nil {
		return draft, 0, fault.Precondition("a snapshot's key needs a secret store, and this API has none; its operator passes --secret-key-file or --vault-address")
	}
	err = s.Store.Tx(ctx, func(q *db.Queries) (err error) {
		if room, err = s.room(ctx, q, o.Sandbox.Tenant, 1, 1); err != nil {
			return err
		}
		draft, err = q.InsertSnapshot(ctx, db.InsertSnapshotParams{
			Tenant: o.Sandbox.Tenant, SandboxID: o.Sandbox.ID, ID: ids.Snapshot.New(), Purpose: o.Purpose, Name: o.Name, KeyStore: s.Keys.Name(),
		})
		return err
	})
	return draft, room, err
}

// room returns how many bytes a tenant may still store, or an error unless it may store so much more. That holds until the transaction ends.
func (s *Service) room(ctx context.Context, q *db.Queries, tenant string, snapshots, bytes int64) (int64, error) {
	if err := store.LockStorage(ctx, q, tenant); err != nil {
		return 0, err
	}
	use, err := q.SnapshotUse(ctx, tenant)
	switch {
	case err != nil:
		return 0, err
	case snapshots > 0 && use.Snapshots+snapshots > s.TenantSnapshots:
		return 0, fault.New(connect.CodeResourceExhausted, "tenant %s has %d snapshots and paused sandboxes, which is the limit (--max-snapshots); delete or kill one", tenant, use.Snapshots)
	case use.Bytes+bytes > s.TenantBytes:
		return 0, s.errFull(tenant)
	}
	return s.TenantBytes - use.Bytes, nil
}

func (s *Service) errFull(tenant string) error {
	return fault.New(connect.CodeResourceExhausted,
		"the snapshots and paused sandboxes of tenant %s would pass the limit of %d MiB (--max-snapshots-mib); delete or kill one", tenant, s.TenantBytes>>20)
}

func (s *Service) write(ctx context.Context, o Order, draft db.Snapshot, room int64) (row db.Snapshot, err error) {
	sending, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		for pace.Pause(sending, renewEvery) == nil {
			if renewed, err := s.Store.RenewSnapshot(sending, draft.Tenant, draft.ID); err == nil && renewed == 0 {
				stop(fault.Precondition("sandbox %s ended while its snapshot was taken", draft.SandboxID))
			}
		}
	}()
	key, err := s.newKey(ctx, draft)
	if err != nil {
		return row, err
	}
	about, size, err := s.receive(sending, o, draft, key, room)
	if err != nil {
		if cause, known := errors.AsType[*connect.Error](context.Cause(sending)); known {
			return row, cause
		}
		return row, err
	}
	defer s.Events.Nudge()
	err = s.Store.Tx(ctx, func(q *db.Queries) (err error) {
		if _, err := s.room(ctx, q, draft.Tenant, 0, size); err != nil {
			return err
		}
		row, err = q.FinishSnapshot(ctx, db.FinishSnapshotParams{
			Tenant: draft.Tenant, ID: draft.ID, Size: size, ExpiresAt: time.Now().Add(o.TTL),
			TemplateDigest: about.TemplateDigest, Format: about.Format, Preserves: about.Preserves,
		})
		if store.NoRow(err) {
			return fault.Unavailable("snapshot %s was given up while it was written; try again", draft.ID)
		} else if err != nil {
			return err
		}
		if err := o.Commit(ctx, q, row); err != nil || o.Purpose == ForPause {
			return err
		}
		return q.InsertEvent(ctx, event("snapshot.created", row, o.ByKeyID))
	})
	return row, err
}

func (s *Service) newKey(ctx context.Context, draft db.Snapshot) (*age.X25519Identity, error) {
	key, err := age.GenerateX25519Identity()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, quickly)
	defer cancel()
	if err := s.Keys.Put(ctx, keyRef(draft), secretstore.NewValue(key.String())); err != nil {
		return nil, failed("the secret store did not take the key of snapshot "+draft.ID, err)
	}
	return key, nil
}

// receive takes a snapshot from its host to the bucket, with flat memory.
func (s *Service) receive(ctx context.Context, o Order, draft db.Snapshot, key *age.X25519Identity, room int64) (about *hostv1.SnapshotPiece, size int64, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := o.Host.SaveSandbox(ctx, &hostv1.SaveSandboxRequest{SandboxId: o.Sandbox.ID, Turn: uint64(o.Sandbox.Turn)})
	if err != nil {
		return nil, 0, hosts.Explain(err)
	}
	defer stream.Close()
	defer cancel() // Close would wait for the rest of the stream.
	if !stream.Receive() {
		return nil, 0, hosts.Explain(cmp.Or(stream.Err(), io.ErrUnexpectedEOF))
	}
	about = stream.Msg()
	sealed, sealing := io.Pipe()
	counted := &bounded{w: sealing, most: room, full: s.errFull(draft.Tenant)}
	done := make(chan struct{})
	go func() {
		defer close(done)
		sealing.CloseWithError(seal(counted, key, draft.Tenant, draft.ID, &pieces{stream: stream}))
	}()
	if err = s.Bucket.Put(ctx, objectName(draft), sealed); err != nil {
		cancel()
		sealed.CloseWithError(err)
	}
	<-done
	if known, ok := errors.AsType[*connect.Error](err); ok {
		return nil, 0, known
	} else if err != nil {
		return nil, 0, failed("the object store did not take snapshot "+draft.ID, err)
	}
	return about, counted.written, nil
}

// failed keeps the cause for the operator.
func failed(what string, cause error) error {
	if !errors.Is(cause, context.Canceled) {
		slog.Warn(what, "error", cause)
	}
	return fault.Unavailable("%s; the API's log says why", what)
}

type pieces struct {
	stream *connect.ServerStreamForClient[hostv1.SnapshotPiece]
	data   []byte
}

func (p *pieces) Read(buffer []byte) (int, error) {
	for len(p.data) == 0 {
		if !p.stream.Receive() {
			return 0, cmp.Or(hosts.Explain(p.stream.Err()), io.EOF)
		}
		p.data = p.stream.Msg().Data
	}
	n := copy(buffer, p.data)
	p.data = p.data[n:]
	return n, nil
}

type bounded struct {
	w             io.Writer
	written, most int64
	full          error
}

func (b *bounded) Write(data []byte) (int, error) {
	if b.written += int64(len(data)); b.written > b.most {
		return 0, b.full
	}
	return b.w.Write(data)
}
