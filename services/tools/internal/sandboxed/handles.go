package sandboxed

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/glovebox-dev/glovebox/internal/ids"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
	"github.com/glovebox-dev/glovebox/services/tools/internal/store/db"
)

// maxWorkspaces is how many a key may have open.
const maxWorkspaces = 16

// handle describes a workspace to its key.
type handle struct {
	Workspace   string `json:"workspace"`
	Template    string `json:"template"`
	Isolation   string `json:"isolation"`
	IdleSeconds int32  `json:"idle_seconds"`
	ExpiresAt   string `json:"expires_at"`
}

func handleOf(row db.Workspace) handle {
	return handle{row.ID, row.Template, row.Isolation, row.IdleSeconds, row.ExpiresAt.UTC().Format(time.RFC3339)}
}

func (r *Runner) prepareOpen(_ context.Context, c *call.Call) (*call.Plan, error) {
	return &call.Plan{Do: func(ctx context.Context) (*call.Result, error) {
		row, err := r.open(ctx, c)
		if err != nil {
			return nil, err
		}
		return &call.Result{Output: handleOf(row)}, nil
	}}, nil
}

func (r *Runner) open(ctx context.Context, c *call.Call) (row db.Workspace, err error) {
	// Only an open adds a row, so this keeps the table small without a loop of its own.
	if err := r.store.SweepWorkspaces(ctx); err != nil {
		return row, err
	}
	if err := checkRoom(ctx, r.store.Queries, c); err != nil {
		// Some may have ended unnoticed.
		if live, listErr := r.live(ctx, c); listErr != nil || len(live) >= maxWorkspaces {
			return row, cmp.Or(listErr, err)
		}
	}
	options := sandboxFor(c, "")
	options.Template, options.Inputs = cmp.Or(text(c, "template"), options.Template), programInputs()
	options.MemoryMiB = cmp.Or(uint32(number(c, "memory_mib")), options.MemoryMiB)
	var sandbox *glovebox.Sandbox
	err = withinTenant(seconds(c, "idle_seconds"), func(life time.Duration) (err error) {
		options.TTL = life
		sandbox, err = create(ctx, c, options)
		return err
	})
	if err != nil {
		return row, notStarted(c, err)
	}
	made := sandbox.Created
	err = r.store.Tx(ctx, func(q *db.Queries) (err error) {
		if err := q.LockWorkspaces(ctx, c.Caller.GetKeyId()); err != nil {
			return err
		}
		if err := checkRoom(ctx, q, c); err != nil {
			return err
		}
		row, err = q.InsertWorkspace(ctx, db.InsertWorkspaceParams{
			Tenant: c.Caller.GetTenant(), ID: ids.Workspace.New(), KeyID: c.Caller.GetKeyId(), TaskID: made.GetTaskId(), SandboxID: made.GetId(),
			Template: made.GetTemplate(), Isolation: made.GetIsolation(), IdleSeconds: int32(options.TTL / time.Second), ExpiresAt: made.GetExpiresAt().AsTime(),
		})
		return err
	})
	if err != nil {
		kill(ctx, sandbox)
	}
	return row, err
}

func checkRoom(ctx context.Context, q *db.Queries, c *call.Call) error {
	rows, err := q.ListWorkspaces(ctx, c.Caller.GetTenant(), c.Caller.GetKeyId())
	if err == nil && len(rows) >= maxWorkspaces {
		return call.Errorf(call.Limit, "a key may have %d workspaces open; workspace.list names them, and workspace.close ends one", maxWorkspaces).With(call.None)
	}
	return err
}

// live returns the key's workspaces whose sandboxes have not ended, oldest first.
func (r *Runner) live(ctx context.Context, c *call.Call) ([]db.Workspace, error) {
	rows, err := r.store.ListWorkspaces(ctx, c.Caller.GetTenant(), c.Caller.GetKeyId())
	if err != nil {
		return nil, err
	}
	for i, row := range rows {
		w := r.hold(c, row)
		if err := w.refresh(ctx); err != nil {
			return nil, err
		}
		rows[i] = w.Workspace
	}
	return slices.DeleteFunc(rows, func(row db.Workspace) bool { return row.Ending != "" }), nil
}

func (r *Runner) prepareList(_ context.Context, c *call.Call) (*call.Plan, error) {
	return &call.Plan{Do: func(ctx context.Context) (*call.Result, error) {
		rows, err := r.live(ctx, c)
		if err != nil {
			return nil, err
		}
		handles := []handle{}
		for _, row := range rows {
			handles = append(handles, handleOf(row))
		}
		return &call.Result{Output: object{"workspaces": handles}}, nil
	}}, nil
}

// prepareClose does not join the workspace's task, whose labels or stop have no bearing on it.
func (r *Runner) prepareClose(ctx context.Context, c *call.Call) (*call.Plan, error) {
	w, err := r.lookUp(ctx, c)
	if err != nil {
		return nil, err
	}
	return &call.Plan{Do: func(ctx context.Context) (*call.Result, error) {
		if err := w.refresh(ctx); err != nil {
			return nil, err
		}
		if w.Ending == "" {
			if _, err := w.sandbox.Kill(ctx); err != nil {
				return nil, err
			}
			if err := w.end(ctx, endingClosed); err != nil {
				return nil, err
			}
		}
		return &call.Result{Output: object{"workspace": w.ID, "ending": w.Ending}}, nil
	}}, nil
}
