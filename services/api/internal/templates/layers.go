package templates

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"strconv"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/internal/layer"
	"github.com/glovebox-dev/glovebox/internal/manifest"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// uploadTimeout bounds the storing of one layer. After it, what is unfinished is erased.
const uploadTimeout = time.Hour

func objectName(tenant, id string) string { return tenant + "/" + id + ".tar.zst" }

// Objects lists what the layers need of their bucket.
func Objects(ctx context.Context, st *store.Store) (names []string, err error) {
	rows, err := st.LayersWithObjects(ctx)
	for _, row := range rows {
		names = append(names, objectName(row.Tenant, row.ID))
	}
	return names, err
}

// Described is a layer as a manifest lists it.
func Described(row db.Layer) manifest.Layer {
	return manifest.Layer{Digest: row.Digest, Bytes: row.Unpacked, Entries: row.Entries}
}

// Upload stores an archive that a caller sends.
func (s *Service) Upload(ctx context.Context, p *auth.Principal, archive io.Reader) (*v1.Layer, error) {
	row, err := s.PutLayer(ctx, p.Tenant.Name, archive, func(q *db.Queries, row db.Layer) error {
		return q.InsertEvent(ctx, events.OnlyLogged(&v1.Event{
			Type: "template.uploaded", Tenant: row.Tenant, KeyId: p.KeyID,
			Details: map[string]string{"layer": row.Digest, "bytes": strconv.FormatInt(row.Unpacked, 10)},
		}))
	})
	if bad, ok := errors.AsType[*layer.Error](err); ok {
		return nil, fault.Invalid("archive", "%s", bad.Reason)
	} else if err != nil {
		return nil, err
	}
	s.Events.Nudge()
	return &v1.Layer{Digest: row.Digest, SizeMib: mib(row.Unpacked), Entries: uint32(row.Entries)}, nil
}

// PutLayer stores an archive in normal form, unless the tenant has it already. It calls
// also in the transaction that commits the layer. A bad archive's error is a [*layer.Error].
func (s *Service) PutLayer(ctx context.Context, tenant string, archive io.Reader, also func(*db.Queries, db.Layer) error) (row db.Layer, err error) {
	ctx, cancel := context.WithTimeout(ctx, uploadTimeout)
	defer cancel()
	id := ids.Layer.New()
	room, err := s.beginLayer(ctx, tenant, id)
	if err != nil {
		return row, err
	}
	// This leaves a finished layer alone. If it fails, the row's age has the same effect.
	defer func() { _ = s.Store.AbandonLayer(context.WithoutCancel(ctx), id) }()

	finished := db.FinishLayerParams{ID: id}
	content, sink := io.Pipe()
	stored := make(chan error, 1)
	go func() {
		err := s.Bucket.Put(ctx, objectName(tenant, id), content)
		_ = content.CloseWithError(err)
		stored <- err
	}()
	err = s.encode(&meter{sink, &finished.Stored, room, s.errFull(tenant)}, archive, &finished)
	_ = sink.CloseWithError(err)
	if err := cmp.Or(err, <-stored); err != nil {
		return row, err
	}
	err = s.Store.Tx(ctx, func(q *db.Queries) (err error) {
		if row, err = s.finishLayer(ctx, q, tenant, finished); err != nil {
			return err
		}
		return also(q, row)
	})
	return row, err
}

func (s *Service) errFull(tenant string) error {
	return exhausted("tenant %s may store %d MiB of templates in %d layers; delete a template, or ask an operator to raise --max-templates-mib",
		tenant, s.Limits.tenant()>>20, maxStoredLayers)
}

// beginLayer returns how many more bytes the tenant may store.
func (s *Service) beginLayer(ctx context.Context, tenant, id string) (room int64, err error) {
	err = s.Store.Tx(ctx, func(q *db.Queries) error {
		if err := store.LockStorage(ctx, q, tenant); err != nil {
			return err
		}
		since := time.Now().Add(-uploadTimeout)
		held, err := q.MeasureLayers(ctx, since, tenant)
		if err == nil && (held.Bytes > s.Limits.tenant()/2 || held.Count > maxStoredLayers/2) {
			if err = drop(ctx, q, tenant, keepWhenShort); err == nil {
				held, err = q.MeasureLayers(ctx, since, tenant)
			}
		}
		if err != nil {
			return err
		}
		if room = s.Limits.tenant() - held.Bytes; held.Uploads >= maxUploads {
			return exhausted("tenant %s is storing %d layers at once, which is the limit; try again when one has finished", tenant, maxUploads)
		}
		return q.BeginLayer(ctx, id, tenant)
	})
	return room, err
}

func (s *Service) finishLayer(ctx context.Context, q *db.Queries, tenant string, finished db.FinishLayerParams) (row db.Layer, err error) {
	if err := store.LockStorage(ctx, q, tenant); err != nil {
		return row, err
	}
	if row, err = q.UseLayer(ctx, tenant, finished.Digest); !store.NoRow(err) {
		return row, err
	}
	if held, err := q.MeasureLayers(ctx, time.Now(), tenant); err != nil {
		return row, err
	} else if held.Count >= maxStoredLayers || held.Bytes+finished.Stored > s.Limits.tenant() {
		return row, s.errFull(tenant)
	}
	return q.FinishLayer(ctx, finished)
}

// encode writes what is stored of an archive, and notes its digest and size.
func (s *Service) encode(to io.Writer, archive io.Reader, finished *db.FinishLayerParams) error {
	limit := s.Limits.Template()
	plain, err := Decompress(archive, limit.Bytes)
	if err != nil {
		return err
	}
	defer plain.Close()
	packed, err := zstd.NewWriter(to, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(2))
	if err != nil {
		return err
	}
	sum := sha256.New()
	size, err := layer.Rewrite(io.MultiWriter(packed, sum), plain, limit)
	if err == nil {
		// Only the end shows a bad checksum, or an upload that was abandoned.
		_, err = io.Copy(io.Discard, plain)
	}
	finished.Digest, finished.Unpacked, finished.Entries = manifest.Digest(sum.Sum(nil)), size.Bytes, size.Entries
	return cmp.Or(err, packed.Close())
}

// meter counts what is written, and fails past a limit.
type meter struct {
	to      io.Writer
	written *int64
	limit   int64
	full    error
}

func (m *meter) Write(p []byte) (int, error) {
	if *m.written += int64(len(p)); *m.written > m.limit {
		return 0, m.full
	}
	return m.to.Write(p)
}

// UseLayer returns one of a tenant's layers, and puts off its expiry.
func (s *Service) UseLayer(ctx context.Context, tenant, digest string) (db.Layer, error) {
	return store.Find(ctx, s.Store.UseLayer, manifest.IsDigest, "layer", tenant, digest)
}

// ReadLayer passes a stored layer's entries to use.
func (s *Service) ReadLayer(ctx context.Context, row db.Layer, use func(*layer.Reader) error) error {
	object, err := s.Bucket.Open(ctx, objectName(row.Tenant, row.ID))
	if err != nil {
		return err
	}
	defer object.Close()
	plain, err := zstd.NewReader(bufio.NewReader(object), zstd.WithDecoderConcurrency(1))
	if err != nil {
		return err
	}
	defer plain.Close()
	return use(layer.NewReader(plain, Described(row).Size()))
}

// CachedStep returns the layer that a build's step came to before, and whether there is one.
func (s *Service) CachedStep(ctx context.Context, tenant, key string) (db.Layer, bool, error) {
	row, err := s.Store.UseStep(ctx, tenant, key)
	if store.NoRow(err) {
		return row, false, nil
	}
	return row, err == nil, err
}

// PutStep is [Service.PutLayer] for the result of a step.
func (s *Service) PutStep(ctx context.Context, tenant, key string, archive io.Reader) (db.Layer, error) {
	return s.PutLayer(ctx, tenant, archive, func(q *db.Queries, row db.Layer) error { return q.PutStep(ctx, tenant, key, row.ID) })
}
