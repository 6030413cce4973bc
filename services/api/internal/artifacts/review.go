package artifacts

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"strings"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/internal/page"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const pieceBytes = 256 << 10

func sees(p *auth.Principal, a db.Artifact) bool { return p.Reviews() || p.KeyID == a.OwnerKeyID }

func withheld(p *auth.Principal, a db.Artifact) bool {
	return a.State != promoted && !p.IsCleared(a.Labels)
}

// Shown is an artifact as a key may see it.
func Shown(p *auth.Principal, a db.Artifact) *v1.Artifact {
	shown := &v1.Artifact{
		Id: a.ID, State: a.State, Labels: a.Labels, Source: a.Source, TaskId: a.TaskID, SandboxId: a.SandboxID, RunId: a.RunID,
		ApprovalId: a.ApprovalID, Withheld: withheld(p, a), CreatedAt: timestamppb.New(a.CreatedAt),
	}
	if !shown.Withheld {
		shown.Path, shown.Size, shown.Sha256 = a.Path, uint64(a.Size), a.Sha256
	} else if a.Source == SourceStream {
		shown.Path = a.Path // Glovebox named it.
	}
	switch a.State {
	case promoted:
		shown.PublishedAs, shown.PromotedAt = a.PublishedAs, timestamppb.New(*a.PromotedAt)
	case publishing:
		shown.State = staged
	case staged, expired:
		shown.ExpiresAt = timestamppb.New(a.ExpiresAt)
	}
	return shown
}

func allShown(p *auth.Principal, rows []db.Artifact) (shown []*v1.Artifact) {
	for _, a := range rows {
		if sees(p, a) {
			shown = append(shown, Shown(p, a))
		}
	}
	return shown
}

func (s *Service) find(ctx context.Context, p *auth.Principal, id string) (db.Artifact, error) {
	a, err := store.Find(ctx, s.Store.GetArtifact, ids.Artifact.Valid, "artifact", p.Tenant.Name, id)
	if err == nil && !sees(p, a) {
		return db.Artifact{}, fault.NotFound("artifact", id)
	}
	return a, err
}

// Get describes an artifact.
func (s *Service) Get(ctx context.Context, p *auth.Principal, id string) (*v1.Artifact, error) {
	a, err := s.find(ctx, p, id)
	if err != nil {
		return nil, err
	}
	return Shown(p, a), nil
}

// OfRun returns a run's artifacts as the key may see them, oldest first.
func (s *Service) OfRun(ctx context.Context, p *auth.Principal, runID string) ([]*v1.Artifact, error) {
	rows, err := s.Store.RunArtifacts(ctx, p.Tenant.Name, runID)
	return allShown(p, rows), err
}

// List lists the artifacts that the key sees, newest first.
func (s *Service) List(ctx context.Context, p *auth.Principal, req *v1.ListArtifactsRequest) ([]*v1.Artifact, string, error) {
	filter := db.ListTaskArtifactsParams{Tenant: p.Tenant.Name, TaskID: req.TaskId, RunID: req.RunId, States: []string{req.State}}
	switch req.State {
	case "":
		filter.States = []string{staged, publishing, promoted, rejected, expired}
	case staged:
		filter.States = []string{staged, publishing}
	}
	if !p.Reviews() {
		filter.OwnerKeyID = p.KeyID
	}
	if req.TaskId != "" {
		if _, err := store.Find(ctx, s.Store.GetTask, ids.Task.Valid, "task", filter.Tenant, req.TaskId); err != nil {
			return nil, "", err
		}
	}
	if req.RunId != "" {
		run, err := store.Find(ctx, s.Store.GetRun, ids.Run.Valid, "run", filter.Tenant, req.RunId)
		if err != nil {
			return nil, "", err
		} else if req.TaskId == "" {
			filter.TaskID = run.TaskID
		}
	}
	rows, next, err := page.List[db.Artifact]{
		Start: page.Newest,
		Valid: ids.Artifact.Valid,
		Key:   func(a db.Artifact) string { return a.ID },
		Fetch: func(before string, count int32) ([]db.Artifact, error) {
			if filter.Before, filter.Count = before, count; filter.TaskID != "" {
				return s.Store.ListTaskArtifacts(ctx, filter)
			}
			return s.Store.ListArtifacts(ctx, db.ListArtifactsParams{
				Tenant: filter.Tenant, Before: before, Count: count, States: filter.States, OwnerKeyID: filter.OwnerKeyID,
			})
		},
	}.Page(req)
	return allShown(p, rows), next, err
}

// Read passes an artifact's bytes to send, in pieces that send must not keep.
// If they are not the bytes that were staged, it fails before the last piece.
func (s *Service) Read(ctx context.Context, p *auth.Principal, id string, send func([]byte) error) error {
	a, err := s.find(ctx, p, id)
	if err != nil {
		return err
	}
	from, name, which := s.Staging, stagedName(a), "staging"
	switch {
	case a.State == rejected || a.State == expired:
		return errGone(a)
	case withheld(p, a):
		return errNotCleared(a, "read it")
	case a.State == promoted:
		from, name, which = s.Published, a.PublishedAs, "published"
	}
	object, err := from.Open(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		if current, err := s.find(ctx, p, id); err != nil || current.State != a.State {
			return s.Read(ctx, p, id, send) // It has moved on meanwhile, which it can only do twice.
		}
		return errDamaged(a, which)
	} else if err != nil {
		return bucketFault(ctx, which, err)
	}
	defer object.Close()
	if err := s.recordRead(ctx, p, a); err != nil {
		return err
	}
	content, piece := verified(object, a.Size, a.Sha256), make([]byte, min(a.Size+1, pieceBytes))
	for {
		n, err := content.Read(piece)
		if errors.Is(err, errAltered) {
			return errDamaged(a, which)
		} else if err != nil && err != io.EOF { //nolint:errorlint // Only io.EOF itself is the end.
			return bucketFault(ctx, which, err)
		}
		if n > 0 {
			if err := send(piece[:n]); err != nil {
				return err
			}
		}
		if err != nil {
			return nil
		}
	}
}

// recordRead commits that a key gets an artifact's bytes.
func (s *Service) recordRead(ctx context.Context, p *auth.Principal, a db.Artifact) error {
	defer s.Events.Nudge()
	return s.Folder.CommitFirst(&v1.Event{
		Type: "artifact.read", Tenant: a.Tenant, KeyId: p.KeyID, TaskId: a.TaskID, Details: map[string]string{"artifact": a.ID, "sha256": a.Sha256},
	}, func(event []byte) error { return s.Store.InsertEvent(ctx, event) })
}

// Reject deletes a staged artifact's bytes.
func (s *Service) Reject(ctx context.Context, p *auth.Principal, id string) (*v1.Artifact, error) {
	a, err := s.find(ctx, p, id)
	if err == nil && a.State == staged {
		if a, err = s.end(ctx, a, rejected, p.KeyID, ""); store.NoRow(err) {
			a, err = s.find(ctx, p, id)
		}
	}
	switch {
	case err != nil:
		return nil, err
	case a.State == expired:
		return nil, errGone(a)
	case a.State != rejected:
		return nil, fault.Precondition("the promotion of artifact %s has been granted, so it can no longer be rejected", id)
	}
	return Shown(p, a), nil
}

func errGone(a db.Artifact) error {
	return fault.Precondition("artifact %s is %s, and its bytes are deleted", a.ID, a.State)
}

func errNotCleared(a db.Artifact, act string) error {
	return fault.Denied("artifact %s is labelled %s; until it is promoted, only a key that is cleared for that may %s",
		a.ID, strings.Join(a.Labels, ", "), act)
}

func errDamaged(a db.Artifact, which string) error {
	slog.Error("an artifact's bytes were changed or removed in their bucket", "artifact", a.ID, "bucket", which)
	return fault.New(connect.CodeDataLoss, "the bytes of artifact %s were changed or removed in the %s bucket", a.ID, which)
}
