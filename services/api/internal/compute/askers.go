package compute

import (
	"context"
	"slices"

	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// joinAskers notes an admin who is about to shape what another key's task does, so
// that under the two-person rule they cannot approve it.
func (s *Service) joinAskers(ctx context.Context, p *auth.Principal, taskID, ownerKeyID string) error {
	if p.KeyID == ownerKeyID {
		return nil
	}
	return s.store.AddCoAsker(ctx, p.Owner, p.Tenant.Name, taskID)
}

// inheritAskers makes those who shaped a snapshot or a volume askers of another task that starts from it.
// A new task is committed with them.
func (s *Service) inheritAskers(ctx context.Context, p *auth.Principal, o order, task *db.Task) error {
	askers := o.volumeMarks.Askers
	if o.from != nil && o.from.TaskID != task.ID {
		source, err := s.store.GetTaskSubject(ctx, o.from.Tenant, o.from.TaskID)
		if err != nil {
			return err
		}
		askers = slices.Concat(askers, source.CoAskers, []string{source.Owner})
	}
	for _, asker := range askers {
		if asker == p.Owner || slices.Contains(task.CoAskers, asker) { // The caller is one already.
			continue
		}
		if task.CoAskers = append(task.CoAskers, asker); o.GetTaskId() != "" {
			if err := s.store.AddCoAsker(ctx, asker, p.Tenant.Name, task.ID); err != nil {
				return err
			}
		}
	}
	return nil
}

// FilesToChange is [Service.Files] for a call that changes them.
func (s *Service) FilesToChange(ctx context.Context, p *auth.Principal, sandboxID string) (*Files, error) {
	files, err := s.Files(ctx, p, sandboxID)
	if err != nil {
		return nil, err
	}
	return files, s.joinAskers(ctx, p, files.sandbox.TaskID, files.sandbox.OwnerKeyID)
}
