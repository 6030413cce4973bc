// Package sandboxed does the calls of `run` and `handler` packs. It acts only
// through the Go SDK, with the caller's own key, and believes nothing that a sandbox prints.
//
// A `run` pack gets a sandbox of its own. A handler may act in a workspace,
// which is a sandbox without a network that outlives a call.
package sandboxed

import (
	"context"

	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
	"github.com/glovebox-dev/glovebox/services/tools/internal/store"
)

// Runner is the [call.Runner] of those two kinds of pack.
type Runner struct{ store *store.Store }

// New returns a runner that keeps its workspaces in st.
func New(st *store.Store) *Runner { return &Runner{store: st} }

type preparer func(*Runner, context.Context, *call.Call) (*call.Plan, error)

// handlers are known by a manifest's `handler`.
var handlers = map[string]preparer{
	"workspace.open":  (*Runner).prepareOpen,
	"workspace.close": (*Runner).prepareClose,
	"workspace.list":  (*Runner).prepareList,
	"artifact.read":   (*Runner).prepareArtifact,

	"python.run": python.prepare,
	"node.run":   node.prepare,
	"shell.run":  shell.prepare,

	"fs.read":   fileCall(filesProgram, "read"),
	"fs.write":  (*Runner).prepareWrite,
	"fs.edit":   fileCall(filesProgram, "edit"),
	"fs.list":   fileCall(foldersProgram, "list"),
	"fs.search": fileCall(foldersProgram, "search"),
	"fs.delete": fileCall(filesProgram, "delete"),

	"git.status": gitCall("status"),
	"git.diff":   gitCall("diff"),
	"git.log":    gitCall("log"),
	"git.commit": gitCall("commit"),
	"git.clone":  (*Runner).prepareClone,
	"git.push":   (*Runner).preparePush,
}

// Prepare implements [call.Runner].
func (r *Runner) Prepare(ctx context.Context, c *call.Call) (*call.Plan, error) {
	prepare := (*Runner).prepareRun
	if c.Pack.Run == nil {
		if prepare = handlers[c.Pack.Handler]; prepare == nil {
			return nil, call.Errorf(call.Unavailable, "this version of Glovebox has no handler %q; an admin can approve the newest %s", c.Pack.Handler, c.Pack.Name)
		}
	}
	plan, err := prepare(r, ctx, c)
	if err == nil && c.Pack.Risk != "read" {
		plan.Risks = []string{c.Pack.Risk}
	}
	return plan, err
}
