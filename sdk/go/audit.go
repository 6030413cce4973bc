package glovebox

import (
	"cmp"
	"context"
	"io"
	"iter"
	"slices"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// entriesPerPage is a compromise: a log is long, and an entry may have 64 KiB.
const entriesPerPage = 500

// EntryFilter narrows [Client.ListEntries] and [Client.FollowEntries].
type EntryFilter struct {
	TaskID, SandboxID, RunID, KeyID string
	// Type is one type, such as `egress.denied`, or a family, such as `egress.*`.
	Type string
	// Types are further types or families, of which an entry may have any. ExceptTypes are left out.
	Types, ExceptTypes []string
	// Search is words that must each occur, in any case, in an entry's type, ids or details.
	Search string
	// Start is the number at which a list starts, in its direction. Following ignores it.
	Start *int64
	// Only entries with a time from Since on, and before Until. Zero sets no bound.
	Since, Until time.Time
	// NewestFirst reverses a list. Following ignores it.
	NewestFirst bool
}

// ListEntries yields the entries of the tenant's audit log, oldest first.
func (c *Client) ListEntries(ctx context.Context, filter EntryFilter) iter.Seq2[*Entry, error] {
	return pages(ctx, c, c.Audit.ListEntries, func(token string) *gloveboxv1.ListEntriesRequest {
		return &gloveboxv1.ListEntriesRequest{
			PageSize: entriesPerPage, PageToken: token, NewestFirst: filter.NewestFirst,
			TaskId: filter.TaskID, SandboxId: filter.SandboxID, RunId: filter.RunID, KeyId: filter.KeyID,
			Type: filter.Type, Since: timestampOf(filter.Since), Until: timestampOf(filter.Until),
			Types: filter.Types, ExceptTypes: filter.ExceptTypes, Search: filter.Search, Start: filter.Start,
		}
	})
}

func timestampOf(t time.Time) *timestamppb.Timestamp {
	if t.IsZero() {
		return nil
	}
	return timestamppb.New(t)
}

func (f EntryFilter) spans(t time.Time) bool {
	return !t.Before(f.Since) && (f.Until.IsZero() || t.Before(f.Until))
}

// FollowEntries yields the entries from the number from on, and then each new one. A dropped connection
// resumes with nothing lost or repeated. Unless the caller leaves the loop, the last thing yielded is an error.
func (c *Client) FollowEntries(ctx context.Context, from int64, filter EntryFilter) iter.Seq2[*Entry, error] {
	return func(yield func(*Entry, error) bool) {
		f := entryFollower{client: c, filter: filter, next: from, pace: backoff{client: c}}
		for {
			err := f.connect(ctx, yield)
			if err == nil {
				return
			}
			if err := f.pace.wait(ctx, err); err != nil {
				yield(nil, err)
				return
			}
		}
	}
}

type entryFollower struct {
	client *Client
	filter EntryFilter
	next   int64
	pace   backoff
}

// connect yields the entries of one connection. It returns nil when the caller has had enough.
func (f *entryFollower) connect(ctx context.Context, yield func(*Entry, error) bool) error {
	connected, before := time.Now(), f.next
	defer func() {
		if f.next != before || time.Since(connected) > healthyAfter {
			f.pace.reset()
			f.pace.throttled = true
		}
	}()
	stream, err := f.client.Audit.FollowEntries(ctx, &gloveboxv1.FollowEntriesRequest{
		From: f.next, TaskId: f.filter.TaskID, SandboxId: f.filter.SandboxID, RunId: f.filter.RunID, KeyId: f.filter.KeyID, Type: f.filter.Type,
		Types: f.filter.Types, ExceptTypes: f.filter.ExceptTypes, Search: f.filter.Search,
	})
	if err != nil {
		return err
	}
	defer stream.Close()
	for stream.Receive() {
		entry := stream.Msg()
		f.next = entry.GetNumber() + 1
		if f.filter.spans(entry.GetTime().AsTime()) && !yield(entry, nil) {
			return nil
		}
	}
	return whyEnded(stream)
}

// CountEntries returns how many entries of each type a task has, or for an empty id the whole log.
func (c *Client) CountEntries(ctx context.Context, taskID string) ([]*gloveboxv1.TypeCount, error) {
	var all []*gloveboxv1.TypeCount
	for start := int64(0); ; {
		counts, err := repeat(ctx, c, c.Audit.GetEntryCounts, &gloveboxv1.GetEntryCountsRequest{TaskId: taskID, Start: start})
		if err != nil {
			return nil, err
		}
		for _, some := range counts.GetTypes() {
			at, found := slices.BinarySearchFunc(all, some, func(a, b *gloveboxv1.TypeCount) int { return cmp.Compare(a.GetType(), b.GetType()) })
			if found {
				all[at].Count, all[at].Last = all[at].GetCount()+some.GetCount(), some.GetLast()
			} else {
				all = slices.Insert(all, at, some)
			}
		}
		if start = counts.GetNext(); !counts.GetMore() {
			return all, nil
		}
	}
}

// GetProofs returns up to 50 entries as they were hashed, with the proofs that a new checkpoint includes them.
func (c *Client) GetProofs(ctx context.Context, numbers ...int64) (*gloveboxv1.Proofs, error) {
	return repeat(ctx, c, c.Audit.GetProofs, &gloveboxv1.GetProofsRequest{Numbers: numbers})
}

// GetAuditKey returns the key that verifies the instance's checkpoints.
func (c *Client) GetAuditKey(ctx context.Context) (*gloveboxv1.AuditKey, error) {
	return repeat(ctx, c, c.Audit.GetAuditKey, &gloveboxv1.GetAuditKeyRequest{})
}

// GetCheckpoint has the tenant's log signed as it is now.
func (c *Client) GetCheckpoint(ctx context.Context) (*gloveboxv1.Checkpoint, error) {
	return repeat(ctx, c, c.Audit.GetCheckpoint, &gloveboxv1.GetCheckpointRequest{})
}

// GetReceipt returns the proof of what the log says of a run that has finished.
func (c *Client) GetReceipt(ctx context.Context, runID string) (*gloveboxv1.Receipt, error) {
	return repeat(ctx, c, c.Audit.GetReceipt, &gloveboxv1.GetReceiptRequest{RunId: runID})
}

// ExportAudit copies the tenant's whole log to w, in the format `jsonl` (or empty), `ocsf` or `otlp`.
// Once bytes have arrived it cannot resume, since another export would have another checkpoint.
func (c *Client) ExportAudit(ctx context.Context, format string, w io.Writer) error {
	return c.ExportAuditOf(ctx, "", format, w)
}

// ExportAuditOf is [Client.ExportAudit] for an operator, and a tenant that was deleted. An empty one is the key's own.
func (c *Client) ExportAuditOf(ctx context.Context, tenant, format string, w io.Writer) error {
	export, err := repeat(ctx, c, c.openExport, &gloveboxv1.ExportAuditRequest{Tenant: tenant, Format: format})
	if err != nil {
		return err
	}
	defer export.stream.Close()
	_, err = io.Copy(w, export)
	return err
}

// DownloadAudit is [Client.ExportAudit] into the path local, which holds either what it held
// before or the whole export. A link, device or pipe there is treated as by [Sandbox.DownloadFile].
func (c *Client) DownloadAudit(ctx context.Context, format, local string, options CopyOptions) error {
	return c.DownloadAuditOf(ctx, "", format, local, options)
}

// DownloadAuditOf is [Client.DownloadAudit] for the tenants that [Client.ExportAuditOf] takes.
func (c *Client) DownloadAuditOf(ctx context.Context, tenant, format, local string, options CopyOptions) error {
	export, err := repeat(ctx, c, c.openExport, &gloveboxv1.ExportAuditRequest{Tenant: tenant, Format: format})
	if err != nil {
		return err
	}
	defer export.stream.Close()
	return options.save(local, export, 0, 0o666)
}

// openExport returns once the first piece, or the end, has arrived.
func (c *Client) openExport(ctx context.Context, request *gloveboxv1.ExportAuditRequest) (*exportReader, error) {
	stream, err := c.Audit.ExportAudit(ctx, request)
	if err != nil {
		return nil, err
	}
	export := &exportReader{stream: stream}
	if stream.Receive() {
		export.rest = stream.Msg().GetData()
	} else if err := stream.Err(); err != nil {
		_ = stream.Close()
		return nil, err
	}
	return export, nil
}

type exportReader struct {
	stream *connect.ServerStreamForClient[gloveboxv1.AuditChunk]
	rest   []byte
}

func (r *exportReader) Read(p []byte) (int, error) {
	for len(r.rest) == 0 {
		if !r.stream.Receive() {
			return 0, cmp.Or(r.stream.Err(), io.EOF)
		}
		r.rest = r.stream.Msg().GetData()
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}
