package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"connectrpc.com/connect"
	"github.com/spf13/cobra"

	"github.com/glovebox-dev/glovebox/internal/policy"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
)

// cleanUpPatience bounds the kill of a sandbox that the CLI made for itself.
const cleanUpPatience = 10 * time.Second

// sandboxFlags are the flags that describe a new sandbox.
type sandboxFlags struct {
	options        glovebox.SandboxOptions
	memory, disk   size
	policy, budget string
	env, inputs    []string
	volumes        []string
	redact         bool
}

func (f *sandboxFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.options.Template, "template", "", "the `NAME` of the root file system (default base)")
	policyFlag(cmd, &f.policy)
	flags.StringVar(&f.options.TaskID, "task", "", "the `ID` of a task to join")
	budgetFlag(cmd, &f.budget, "make a task that may spend this much, and kill what it runs then")
	flags.Float64Var(&f.options.CPUs, "cpus", 0, "CPU time per second (default 1)")
	flags.Var(&f.memory, "memory", "memory, half of which files may use (default 512MiB)")
	flags.Var(&f.disk, "disk", "a scratch disk for files, outside the memory limit, such as 1GiB")
	flags.Uint32Var(&f.options.MaxProcesses, "max-processes", 0, "at most `N` processes and threads (default 512)")
	flags.StringArrayVar(&f.inputs, "input", nil, "a `FILE[:LABEL]`, a folder or a stored input's id to place, read-only, under /inputs (repeatable)")
	flags.BoolVar(&f.redact, "redact", false, "replace personal data and keys in every input with placeholders")
	flags.StringArrayVar(&f.volumes, "volume", nil, "a volume to place under /volumes, as `NAME[:ro]` (repeatable)")
	envFlag(cmd, &f.env)
	choiceFlag(cmd, &f.options.Trust, "trust", "how far the code is trusted: "+either(trusts), trusts)
	choiceFlag(cmd, &f.options.Isolation, "isolation", "the boundary: "+either(isolations), isolations)
	completeFlag(cmd, "template", templateNames)
	completeFlag(cmd, "volume", volumeNames)
	completeFlag(cmd, "task", taskIDs)
}

func envFlag(cmd *cobra.Command, env *[]string) {
	cmd.Flags().StringArrayVarP(env, "env", "e", nil, "set `NAME=VALUE`, or pass NAME on from here (repeatable)")
}

// plan is a sandbox to make.
type plan struct {
	options glovebox.SandboxOptions
	// streamed are inputs too large for the request.
	streamed []input
	redact   bool
	// budget is that of a task to make first, unless it is empty.
	budget string
}

func (f *sandboxFlags) plan(cmd *cobra.Command) (plan, error) {
	// The API reads zero and empty as "the default", which is not what such a flag
	// asks for. An unset shell variable must not quietly drop a task and its policy.
	for _, name := range []string{"cpus", "memory", "max-processes", "task", "template"} {
		flag := cmd.Flags().Lookup(name)
		if flag.Changed && flag.Value.String() == flag.DefValue {
			return plan{}, usagef("--%s cannot be %q; leave it out for the default", name, flag.DefValue)
		}
	}
	if f.redact && len(f.inputs) == 0 {
		return plan{}, usagef("--redact goes only with --input")
	}
	if f.budget != "" && f.options.TaskID != "" {
		return plan{}, usagef("--budget makes a new task, so it does not go with --task; give it to `task create`")
	}
	p := plan{options: f.options, redact: f.redact, budget: f.budget}
	p.options.MemoryMiB, p.options.DiskMiB = uint32(f.memory), uint32(f.disk)
	var err error
	if p.options.Env, err = parseEnv(f.env); err != nil {
		return p, err
	}
	if p.options.Policy, p.options.PolicyName, err = policyFromFlag(cmd, f.policy); err != nil {
		return p, err
	}
	if p.options.Volumes, err = parseVolumes(f.volumes); err != nil {
		return p, err
	}
	local, stored := splitStored(f.inputs)
	inputs, err := findInputs(local, func(path, reason string) { warn(cmd, "skipped %s: %s", path, reason) })
	if err != nil {
		return p, err
	}
	inline, fits, err := readInline(inputs)
	if !fits || len(inline)+len(stored) > maxInlineInputs {
		inline, p.streamed = nil, inputs
	}
	p.options.Inputs = append(inline, stored...)
	for _, in := range p.options.Inputs {
		in.Redact = f.redact
	}
	return p, cmp.Or(err, p.checkStreamedPII())
}

// checkStreamedPII refuses, before anyone is asked, a pii input that would reach a sandbox which was
// not approved for it. Where a task, a stored policy or a stored input may ask for that, the API judges.
func (p plan) checkStreamedPII() error {
	const pii = "pii"
	i := slices.IndexFunc(p.streamed, func(in input) bool { return in.label == pii })
	if i < 0 || p.options.TaskID != "" || p.options.PolicyName != "" || len(p.options.Inputs) > 0 {
		return nil
	}
	if parsed, err := policy.Parse(p.options.Policy); err == nil && !slices.Contains(parsed.Declared(), pii) {
		return fmt.Errorf("--input %s: inputs that do not fit the request (%s, %d files) arrive after the start, "+
			"so one labelled pii needs a --policy with `risk: [pii]`", p.streamed[i].path, formatBytes(maxInlineBytes), maxInlineInputs)
	}
	return nil
}

// create returns a sandbox that holds all the inputs and has its whole life ahead, or leaves none behind.
func (p plan) create(ctx context.Context, cmd *cobra.Command, client *glovebox.Client) (*glovebox.Sandbox, error) {
	gate := notices{cmd: cmd, client: client}
	p.options.OnWaiting = func(approvalID string) { gate.waiting(ctx, approvalID) }
	sandbox, err := client.CreateSandbox(ctx, p.options)
	gate.conclude(err)
	if err != nil || len(p.streamed) == 0 {
		return sandbox, err
	}
	life := p.options.TTL
	if life == 0 {
		life = sandbox.Created.GetExpiresAt().AsTime().Sub(sandbox.Created.GetCreatedAt().AsTime()).Round(time.Second)
	}
	stop := keepAlive(ctx, sandbox, life)
	err = streamInputs(ctx, cmd, sandbox, p.streamed, p.redact)
	stop()
	if err == nil {
		sandbox.Created, err = sandbox.Extend(ctx, life)
	}
	if err != nil {
		discard(cmd, sandbox)
		return nil, err
	}
	return sandbox, nil
}

// keepAlive keeps a sandbox's end about life away until stop is called.
func keepAlive(ctx context.Context, sandbox *glovebox.Sandbox, life time.Duration) (stop func()) {
	ctx, stop = context.WithCancel(ctx)
	go func() {
		for ticks := time.Tick(max(life/3, 100*time.Millisecond)); ; {
			select {
			case <-ticks:
				_, _ = sandbox.Extend(ctx, life) // If the sandbox does expire, the work in it fails and says so.
			case <-ctx.Done():
				return
			}
		}
	}()
	return stop
}

func discard(cmd *cobra.Command, sandbox *glovebox.Sandbox) {
	ctx, cancel := context.WithTimeout(context.Background(), cleanUpPatience)
	defer cancel()
	if _, err := sandbox.Kill(ctx); err != nil {
		warn(cmd, "sandbox %s is left to expire: %v", sandbox.ID, err)
	}
}

func streamInputs(ctx context.Context, cmd *cobra.Command, sandbox *glovebox.Sandbox, inputs []input, redact bool) error {
	var total int64
	for _, in := range inputs {
		total += max(in.size, 0)
	}
	bar := newProgress("inputs")
	defer bar.clear()
	counter := &progressWriter{bar: bar, total: total}
	for _, in := range inputs {
		file, err := os.Open(in.path)
		if err != nil {
			return fmt.Errorf("--input: %w", err)
		}
		release := context.AfterFunc(ctx, func() { _ = file.Close() }) // Ends a read from an idle pipe.
		_, err = sandbox.AddInputWith(ctx, in.name, io.TeeReader(file, counter), glovebox.InputOptions{Label: in.label, Redact: redact})
		release()
		_ = file.Close()
		if connect.CodeOf(err) == connect.CodeResourceExhausted && !cmd.Flags().Changed("disk") {
			return fmt.Errorf("--input %s: %w\nFiles may use half of --memory; raise it, or add --disk", in.path, err)
		}
		if err != nil {
			return fmt.Errorf("--input %s: %w", in.path, err)
		}
	}
	return nil
}
