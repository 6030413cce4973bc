package compute

import (
	"cmp"
	"context"
	"strings"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
)

// A Screen stands between a task's sandboxes and one call. It closes, for good,
// once the task carries a label that the caller's key is not cleared for.
//
// A label is committed before its first byte goes to a sandbox, and is never
// taken off. So if the screen is open at a [Screen.Look] that began after something
// was received from a host, that holds no labelled byte, whichever replica labels the task.
type Screen struct {
	store          *store.Store
	caller         *auth.Principal
	tenant, taskID string
	// barred are the labels that closed it.
	barred []string
}

func (s *Service) screen(p *auth.Principal, tenant, taskID string) *Screen {
	return &Screen{store: s.store, caller: cmp.Or(p, new(auth.Principal)), tenant: tenant, taskID: taskID}
}

// Closed reports what the last look found.
func (c *Screen) Closed() bool { return len(c.barred) > 0 }

// Look reads the task's labels, unless they can change nothing.
func (c *Screen) Look(ctx context.Context) error {
	if c.Closed() || c.caller.ClearedForAll() {
		return nil
	}
	labels, err := c.store.GetTaskLabels(ctx, c.tenant, c.taskID)
	c.see(labels)
	return err
}

func (c *Screen) see(labels []string) {
	for i, label := range labels {
		if !c.caller.IsCleared(labels[i : i+1]) {
			c.barred = append(c.barred, label)
		}
	}
}

// Pass returns nil only if what has been received so far may go to the caller.
func (c *Screen) Pass(ctx context.Context) error {
	if err := c.Look(ctx); err != nil || !c.Closed() {
		return err
	}
	return fault.Denied("%s, so what its sandboxes chose is withheld; use a key that is cleared", c.reason())
}

// Explain is [hosts.Explain] for an answer that may quote the sandbox. Behind a closed screen only its code is left.
func (c *Screen) Explain(ctx context.Context, hostErr error) error {
	explained := hosts.Explain(hostErr)
	if !connect.IsWireError(hostErr) {
		return explained
	}
	if err := c.Look(ctx); err != nil {
		return err
	}
	if c.Closed() {
		return fault.New(connect.CodeOf(explained), "the call failed in the sandbox, and the reason is withheld: %s", c.reason())
	}
	return explained
}

func (c *Screen) reason() string {
	return "task " + c.taskID + " is labelled " + strings.Join(c.barred, ", ") + ", which this key is not cleared for"
}
