package e2b

import (
	"context"
	"iter"
	"net/http"
	"strings"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/ids"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
)

type snapshotInfo struct {
	SnapshotID string   `json:"snapshotID"`
	Names      []string `json:"names"`
}

func snapshotInfoOf(s *v1.Snapshot) snapshotInfo {
	if s.Name == "" {
		return snapshotInfo{s.Id, []string{}}
	}
	return snapshotInfo{s.Id, []string{s.Name}}
}

func (a *Adapter) createSnapshot(w http.ResponseWriter, r *http.Request) error {
	var asked struct {
		Name   string `json:"name"`
		Memory *bool  `json:"memory"`
	}
	if err := readBody(w, r, &asked); err != nil {
		return err
	}
	sandbox, err := a.started(r)
	if err != nil {
		return err
	}
	if isFalse(asked.Memory) && sandbox.Isolation != "process" { // There a snapshot never has any.
		return noReboot.err()
	}
	snapshot, err := a.api.Snapshots.CreateSnapshot(r.Context(), &v1.CreateSnapshotRequest{SandboxId: sandbox.Id, Name: strings.TrimSuffix(asked.Name, defaultTag)})
	if err == nil {
		writeJSON(w, http.StatusCreated, snapshotInfoOf(snapshot))
	}
	return a.unlessEnded(r, err)
}

func (a *Adapter) snapshots(ctx context.Context) iter.Seq2[*v1.Snapshot, error] {
	return pages(func(token string) ([]*v1.Snapshot, string, error) {
		page, err := a.api.Snapshots.ListSnapshots(ctx, &v1.ListSnapshotsRequest{PageSize: pageSize, PageToken: token})
		return page.GetItems(), page.GetNextPageToken(), err
	})
}

// ownSnapshotsNamed leaves out those of other keys' tasks, even for an admin: any runner
// can take a name, and would otherwise choose what another key's sandboxes start from.
func (a *Adapter) ownSnapshotsNamed(ctx context.Context, name string) iter.Seq2[*v1.Snapshot, error] {
	return func(yield func(*v1.Snapshot, error) bool) {
		for snapshot, err := range a.snapshots(ctx) {
			if err == nil && (name == "" || snapshot.Name != name) {
				continue
			}
			var task *v1.Task
			if err == nil {
				task, err = a.api.Tasks.GetTask(ctx, &v1.GetTaskRequest{Id: snapshot.TaskId})
			}
			if (err != nil || task.KeyId == auth.From(ctx).KeyID) && !yield(snapshot, err) {
				return
			}
		}
	}
}

func (a *Adapter) listSnapshots(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	win, err := readWindow(query, ids.Snapshot)
	if err != nil {
		return err
	}
	sandboxID, name := query.Get("sandboxID"), strings.TrimSuffix(query.Get("name"), defaultTag)
	return writePage(w, win, a.snapshots(r.Context()), func(s *v1.Snapshot) bool {
		return (sandboxID == "" || s.SandboxId == sandboxID) && (name == "" || s.Name == name || s.Id == name)
	}, snapshotInfoOf)
}

// deleteSnapshot serves the call that deletes a template, which to E2B a snapshot is. A name stands for all that have it.
func (a *Adapter) deleteSnapshot(w http.ResponseWriter, r *http.Request) error {
	ctx, name := r.Context(), strings.TrimSuffix(r.PathValue("name"), defaultTag)
	if name == "tags" {
		return noTemplates.err()
	}
	from, err := a.sourceOf(ctx, name)
	if err != nil {
		return err
	}
	if from.snapshot == nil {
		return noTemplates.err()
	}
	if _, err := a.api.Snapshots.DeleteSnapshot(ctx, &v1.DeleteSnapshotRequest{Id: from.snapshot.Id}); err != nil {
		return err
	}
	if name != from.snapshot.Id {
		for older, err := range a.ownSnapshotsNamed(ctx, name) {
			if err == nil {
				_, err = a.api.Snapshots.DeleteSnapshot(ctx, &v1.DeleteSnapshotRequest{Id: older.Id})
			}
			if err != nil && connect.CodeOf(err) != connect.CodeNotFound {
				return err
			}
		}
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
