package sandboxed

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/glovebox-dev/glovebox/internal/pack"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
)

// prepareRun plans the call of a `run` pack.
func (r *Runner) prepareRun(ctx context.Context, c *call.Call) (*call.Plan, error) {
	to, err := targetOf(c)
	if err != nil {
		return nil, err
	}
	plan, err := planPolicy(c.Pack, to.rules(c.Pack))
	if err != nil {
		return nil, err
	}
	if to != nil {
		plan.Effect = "reach " + to.String()
	}
	files, err := r.exchangeOf(ctx, c)
	if err != nil {
		return nil, err
	}
	if files.workspace != nil {
		plan.TaskID = files.workspace.TaskID
	}
	plan.Do = func(ctx context.Context) (*call.Result, error) { return runPack(ctx, c, plan.Policy, files) }
	return plan, nil
}

func runPack(ctx context.Context, c *call.Call, policy string, files *exchange) (*call.Result, error) {
	arguments, err := json.Marshal(c.Arguments)
	if err != nil {
		return nil, err
	}
	options := sandboxFor(c, policy)
	options.Inputs = []*glovebox.Input{{Name: "arguments.json", Content: arguments}}
	for _, name := range slices.Sorted(maps.Keys(c.Pack.Files)) {
		options.Inputs = append(options.Inputs, &glovebox.Input{Name: "pack/" + name, Content: c.Pack.Files[name]})
	}
	start := func(ctx context.Context, command glovebox.Command) (*glovebox.Process, error) {
		return c.Caller.API.Start(ctx, options, command)
	}

	// Only a sandbox that outlives its command can be given streamed files, or be read afterwards.
	var own *glovebox.Sandbox
	if len(files.in)+len(files.out) > 0 {
		if err := files.check(ctx); err != nil {
			return nil, call.Explain(err).With(call.None)
		}
		if own, err = createOwn(ctx, c, options); err != nil {
			return nil, err
		}
		defer kill(ctx, own)
		if err := files.copyIn(ctx, own); err != nil {
			return nil, call.Explain(err).With(call.None)
		}
		start = own.Start
	}
	answered, err := converse(ctx, c, start, glovebox.Command{Args: c.Pack.Run.Command})
	if err != nil {
		return nil, err
	}
	if err := files.copyOut(ctx, own, answered.output); err != nil {
		return nil, failedIn(answered.run, call.Explain(err).With(call.Done))
	}
	declared, err := propertiesOf(c.Pack.Output)
	if err != nil {
		return nil, err
	}
	if _, wanted := declared["denials"]; wanted {
		answered.output["denials"] = denialsOf(answered.run)
	}
	return answered.result(), nil
}

// createOwn makes a sandbox that the caller must [kill]. Should the tool layer die, it ends with the call's time.
func createOwn(ctx context.Context, c *call.Call, options glovebox.SandboxOptions) (*glovebox.Sandbox, error) {
	var own *glovebox.Sandbox
	err := withinTenant(timeLeft(ctx, c)+2*reportTime, func(life time.Duration) (err error) {
		options.TTL = life
		own, err = create(ctx, c, options)
		return err
	})
	if err != nil {
		return nil, call.Explain(notStarted(c, err)).With(call.None)
	}
	return own, nil
}

// create outlasts a canceled call a little, since a sandbox can be killed only by its id.
func create(ctx context.Context, c *call.Call, options glovebox.SandboxOptions) (*glovebox.Sandbox, error) {
	creating, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(reportTime, stop) })()
	made, err := c.Caller.API.CreateSandbox(creating, options)
	if ctx.Err() == nil {
		return made, err
	}
	if err == nil {
		kill(ctx, made)
	}
	return nil, ctx.Err()
}

func kill(ctx context.Context, sandbox *glovebox.Sandbox) {
	ctx, cancel := afterCall(ctx)
	defer cancel()
	if _, err := sandbox.Kill(ctx); err != nil {
		slog.Warn("a call's sandbox could not be killed, and lives until it expires", "sandbox", sandbox.ID, "error", err)
	}
}

// propertiesOf returns the schemas of an object's own properties. One that is `true` or `false` is nil.
func propertiesOf(schema *pack.Schema) (map[string]object, error) {
	var top struct{ Properties object }
	if err := json.Unmarshal(schema.JSON, &top); err != nil {
		return nil, fmt.Errorf("read a schema's properties: %w", err)
	}
	properties := make(map[string]object, len(top.Properties))
	for name, property := range top.Properties {
		properties[name], _ = property.(object)
	}
	return properties, nil
}
