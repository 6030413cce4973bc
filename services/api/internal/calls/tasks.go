package calls

import (
	"cmp"
	"context"
	"strings"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/compute"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const (
	// maxNames bounds a key's named tasks. To make room, those without a call in keepFor lose their names.
	maxNames = 10_000
	// standingName is what a standing task is listed as.
	standingName = "tool calls"
)

// isTaskID is also true of a malformed id, which must not become the name of a new task.
func isTaskID(task string) bool { return strings.HasPrefix(task, string(ids.Task)) }

// taskOf returns the task that a call names, and makes it if a name stands for none.
func (s *Service) taskOf(ctx context.Context, p *auth.Principal, named string) (db.Task, error) {
	id := named
	if !isTaskID(named) {
		var err error
		if id, err = s.Store.GetNamedTask(ctx, p.KeyID, named); store.NoRow(err) {
			id, err = s.nameTask(ctx, p, named)
		}
		if err != nil {
			return db.Task{}, err
		}
	}
	task, err := s.Compute.GetTask(ctx, p, id)
	if err == nil {
		err = p.MustOwn(task.ID, task.KeyID)
	}
	if err != nil {
		return db.Task{}, err
	}
	return task, nil
}

func (s *Service) nameTask(ctx context.Context, p *auth.Principal, name string) (id string, err error) {
	if err := s.Store.CheckRunning(ctx, p.Tenant.Name, p.KeyID); err != nil {
		return "", err
	}
	err = s.Store.Tx(ctx, func(q *db.Queries) (err error) {
		if err := q.LockTaskNames(ctx, p.KeyID); err != nil {
			return err
		}
		if id, err = q.GetNamedTask(ctx, p.KeyID, name); !store.NoRow(err) {
			return err
		}
		if name != "" {
			if err := makeRoom(ctx, q, p.KeyID); err != nil {
				return err
			}
		}
		id = ids.Task.New()
		task, err := q.InsertTask(ctx, db.InsertTaskParams{Tenant: p.Tenant.Name, ID: id, KeyID: p.KeyID, Name: cmp.Or(name, standingName), ForCalls: true})
		if err != nil {
			return err
		}
		if err := q.NameTask(ctx, p.KeyID, name, id); err != nil {
			return err
		}
		return q.InsertEvent(ctx, compute.TaskCreated(task, p))
	})
	return id, err
}

func makeRoom(ctx context.Context, q *db.Queries, keyID string) error {
	if count, err := q.CountTaskNames(ctx, keyID); err != nil || count < maxNames {
		return err
	}
	if forgotten, err := q.ForgetIdleTaskNames(ctx, keyID, time.Now().Add(-keepFor)); err != nil || forgotten > 0 {
		return err
	}
	return fault.New(connect.CodeResourceExhausted,
		"task: key %s has called tools in %d named tasks within 7 days, which is the limit; use one of those names, none, or another key", keyID, maxNames)
}
