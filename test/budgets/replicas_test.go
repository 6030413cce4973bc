package budgets

import (
	"testing"

	"connectrpc.com/connect"
	"github.com/jackc/pgx/v5"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestServicesApart(t *testing.T) {
	lone := stack.StartLone(t)
	databaseURL := lone.Database(t, "api")

	t.Run("two replicas announce each state once", func(t *testing.T) {
		args := []string{"api", "--data", t.TempDir(), "--listen", "127.0.0.1:0"}
		for _, peer := range []string{"scheduler", "gate", "ledger"} {
			args = append(args, "--"+peer, lone.Services[peer].Address)
		}
		lone.Serve(t, append(lone.Env, "GLOVEBOX_NATS_URL="+lone.NATSURL, "GLOVEBOX_DATABASE_URL="+databaseURL), args...)
		own := newTenant(t, lone.Stack)
		own.setBudget(t, "0.000001")
		stack.Contains(t, stack.Must(own.Run(t.Context(), small, busyLoop))(t).Message, "budget")
		own.setBudget(t, "1000")
		own.awaitState(t, "ok")
		own.announces(t, "set warned refusing stopped set lifted")
	})

	t.Run("the sweeper finishes a stop that was only committed", func(t *testing.T) {
		own, ctx := newTenant(t, lone.Stack), t.Context()
		run := stack.Must(stack.Must(own.CreateSandbox(ctx, small))(t).Background(ctx, sleeping, glovebox.BackgroundOptions{}))(t)
		conn := stack.Must(pgx.Connect(ctx, databaseURL))(t)
		defer func() { _ = conn.Close(ctx) }()
		stack.Must(conn.Exec(ctx, "UPDATE tenants SET budget = '7', budget_state = 'stopped' WHERE name = $1", own.name))(t)
		// No replica was told, so this is refused by the statement that would have stored it.
		stack.Refused(t, stack.ErrOf(own.Run(ctx, small, trivial)), connect.CodeResourceExhausted, "budget of 7")
		stack.Contains(t, own.awaitRun(t, run.Id).Message, "budget of 7")
	})

	t.Run("work goes on without the ledger, and zero stops it", func(t *testing.T) {
		own, ctx := newTenant(t, lone.Stack), t.Context()
		lone.Services["ledger"].Kill(t)
		stack.Must(own.Run(ctx, small, trivial))(t)
		stack.Refused(t, stack.ErrOf(own.Audit.GetCheckpoint(ctx, &v1.GetCheckpointRequest{})), connect.CodeUnavailable, "the ledger does not answer")
		own.setBudget(t, "0")
		stack.Refused(t, stack.ErrOf(own.Run(ctx, small, trivial)), connect.CodeResourceExhausted, "budget of 0")
		lone.Services["ledger"].Start(t)
		own.announces(t, "set warned refusing stopped")
	})
}
