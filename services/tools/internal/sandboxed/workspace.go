package sandboxed

import (
	"context"
	"fmt"
	"regexp"
	"time"

	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/internal/printable"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
	"github.com/glovebox-dev/glovebox/services/tools/internal/store"
	"github.com/glovebox-dev/glovebox/services/tools/internal/store/db"
)

const endingClosed = "closed"

// endings say why a workspace is gone. All but the first are a sandbox's.
var endings = map[string]string{
	endingClosed: "it was closed",
	"expired":    "it was not used in time",
	"killed":     "it was killed or stopped",
	"lost":       "its host was lost",
}

// workspace is one call's hold on one. The API knows whether it lives; the row follows.
type workspace struct {
	db.Workspace
	store   *store.Store
	call    *call.Call
	sandbox *glovebox.Sandbox
	// memoryMiB is known once it has been used.
	memoryMiB uint32
}

func (r *Runner) hold(c *call.Call, row db.Workspace) *workspace {
	return &workspace{Workspace: row, store: r.store, call: c, sandbox: c.Caller.API.Sandbox(row.SandboxID)}
}

// lookUp returns the workspace that a call names, live or ended. Another key's is like one that never was.
func (r *Runner) lookUp(ctx context.Context, c *call.Call) (*workspace, error) {
	id := text(c, "workspace")
	if ids.Workspace.Valid(id) {
		row, err := r.store.GetWorkspace(ctx, c.Caller.GetTenant(), c.Caller.GetKeyId(), id)
		if err == nil {
			return r.hold(c, row), nil
		} else if !store.NoRow(err) {
			return nil, err
		}
	}
	return nil, call.Errorf(call.NotFound, "this key has no workspace %s; workspace.open makes one", printable.Line(id, 64)).With(call.None)
}

// find is [Runner.lookUp] for one that is not known to have ended.
func (r *Runner) find(ctx context.Context, c *call.Call) (*workspace, error) {
	w, err := r.lookUp(ctx, c)
	if err == nil && time.Now().After(w.ExpiresAt) {
		err = w.refresh(ctx)
	}
	if err != nil {
		return nil, err
	}
	if w.Ending != "" {
		return nil, w.gone()
	}
	return w, nil
}

// enter is [Runner.find] for a pack that runs there.
func (r *Runner) enter(ctx context.Context, c *call.Call) (*workspace, error) {
	w, err := r.find(ctx, c)
	if least := Needs(c.Pack); err == nil && weaker(w.Isolation, least) {
		return nil, call.Errorf(call.Denied, "%s needs the isolation %s, and workspace %s has only %s; an admin can approve workspace.open with a stronger one",
			c.Pack.Name, least, w.ID, w.Isolation).With(call.None)
	}
	return w, err
}

func (w *workspace) gone() *call.Error {
	reason, known := endings[w.Ending]
	if !known {
		reason = w.Ending
	}
	return call.Errorf(call.NotFound, "workspace %s has ended, with its files: %s; workspace.open makes another", w.ID, reason).With(call.None)
}

// refresh brings the row up to date with its sandbox.
func (w *workspace) refresh(ctx context.Context) error {
	if w.Ending != "" {
		return nil
	}
	info, err := w.sandbox.Info(ctx)
	if err != nil {
		return err
	}
	if info.GetState() == "ended" {
		return w.end(ctx, info.GetEnding())
	}
	return w.note(ctx, info)
}

func (w *workspace) note(ctx context.Context, info *glovebox.SandboxInfo) error {
	w.ExpiresAt, w.memoryMiB = info.GetExpiresAt().AsTime(), info.GetMemoryMib()
	return w.store.ExtendWorkspace(ctx, w.ExpiresAt, w.Tenant, w.ID)
}

// end keeps the first ending that it is given.
func (w *workspace) end(ctx context.Context, ending string) (err error) {
	w.Ending, err = w.store.EndWorkspace(ctx, ending, w.Tenant, w.ID)
	return err
}

// explain returns err, unless that came about because the workspace has ended.
func (w *workspace) explain(ctx context.Context, err error) error {
	explained := call.Explain(err)
	if explained.Code != call.Failed && explained.Code != call.Unavailable || explained.Effect == call.Done {
		return explained
	}
	if w.refresh(ctx) == nil && w.Ending != "" {
		return w.gone().With(explained.Effect)
	}
	return explained
}

// use keeps the workspace for work that may take so long, and for its idle time after that.
func (w *workspace) use(ctx context.Context, mayTake time.Duration, work func() error) error {
	idle, began := time.Duration(w.IdleSeconds)*time.Second, time.Now()
	if err := w.extend(ctx, max(idle, mayTake+reportTime)); err != nil {
		return w.explain(ctx, call.Explain(err).With(call.None))
	}
	err := work()
	if time.Since(began) > idle/20 && ctx.Err() == nil {
		_ = w.extend(ctx, idle) // The work's result stands, and the next call learns of an end.
	}
	if err != nil {
		return w.explain(ctx, err)
	}
	return nil
}

func (w *workspace) extend(ctx context.Context, life time.Duration) error {
	return withinTenant(life, func(life time.Duration) error {
		info, err := w.sandbox.Extend(ctx, life)
		if err != nil {
			return err
		}
		return w.note(ctx, info)
	})
}

// longestLife finds a tenant's limit in the API's refusal. An agent's key may not read its tenant's settings.
var longestLife = regexp.MustCompile(`max_ttl of ([0-9a-z.]+);`)

// withinTenant asks for a life, and if the tenant allows none so long, for the longest that it does.
func withinTenant(life time.Duration, ask func(time.Duration) error) error {
	refusal := ask(life)
	if found := longestLife.FindStringSubmatch(fmt.Sprint(refusal)); found != nil {
		if longest, err := time.ParseDuration(found[1]); err == nil {
			return ask(min(life, longest))
		}
	}
	return refusal
}
