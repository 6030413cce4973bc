package snapshots

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
	"github.com/glovebox-dev/glovebox/services/api/internal/sealed"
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
	keyStore, err := s.objects.KeyStore()
	if err != nil {
		return draft, 0, err
	}
	err = s.Store.Tx(ctx, func(q *db.Queries) (err error) {
		if room, err = s.room(ctx, q, o.Sandbox.Tenant, 1, 1); err != nil {
			return err
		}
		draft, err = q.InsertSnapshot(ctx, db.InsertSnapshotParams{
			Tenant: o.Sandbox.Tenant, SandboxID: o.Sandbox.ID, ID: ids.Snapshot.New(), Purpose: o.Purpose, Name: o.Name, KeyStore: keyStore,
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
	about, size, err := s.receive(sending, o, draft, room)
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

// receive takes a snapshot from its host to the bucket, with flat memory.
func (s *Service) receive(ctx context.Context, o Order, draft db.Snapshot, room int64) (about *hostv1.SnapshotPiece, size int64, err error) {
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
	size, err = s.objects.Put(ctx, objectOf(draft), sealed.Content{
		Reader: hosts.Bytes(stream, (*hostv1.SnapshotPiece).GetData), Stop: cancel, Most: room, Full: s.errFull(draft.Tenant),
	})
	return about, size, err
}
