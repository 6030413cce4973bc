package cli

import (
	"cmp"
	"context"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
)

// defaultRunTimeout is the API's for a run in a sandbox of its own.
const defaultRunTimeout = 60 * time.Second

const exitCodesHelp = `The exit code is the command's; 124 on timeout, 128+N on signal N, 126 or 127
when it cannot start, and 125 when Glovebox refuses or fails. Ctrl-C interrupts
the command and a second one kills it. Flags after the command's first word
belong to the command.`

// commandFlags are the flags that describe a command, in a new sandbox or a live one.
type commandFlags struct {
	timeout   duration
	user, cwd string
	attachment
}

func (f *commandFlags) register(cmd *cobra.Command, defaultTimeout string) {
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.Var(&f.timeout, "timeout", "kill the command after this long (default "+defaultTimeout+")")
	flags.StringVar(&f.cwd, "cwd", "", "the working `FOLDER` (default /workspace)")
	userFlag(cmd, &f.user)
	f.attachment.register(cmd)
}

func userFlag(cmd *cobra.Command, user *string) {
	choiceFlag(cmd, user, "user", "act as this `USER`: user or root (default user)", []string{"user", "root"})
}

func (f *commandFlags) command(words []string) (glovebox.Command, error) {
	if len(words) == 0 {
		return glovebox.Command{}, usagef("the command is missing; put it after --, as in: -- python3 -c 'print(6*7)'")
	}
	for _, word := range words {
		if !utf8.ValidString(word) {
			return glovebox.Command{}, usagef("the argument %q is not UTF-8; pass such bytes in a file or on standard input", word)
		}
	}
	command := glovebox.Command{Args: words, User: f.user, Cwd: f.cwd, Timeout: time.Duration(f.timeout)}
	if f.terminal {
		command.Terminal = terminalSize()
	}
	return command, nil
}

func runCommand() *cobra.Command {
	var sandbox sandboxFlags
	var flags commandFlags
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND...",
		Short: "Run a command in a sandbox of its own",
		Long:  "Run a command in a new sandbox, which ends with it.\n\n" + exitCodesHelp,
		Example: `  glovebox run --isolation process --input sales.csv -- wc -l /inputs/sales.csv
  glovebox run --isolation process --timeout 10m -it -- bash`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			command, err := flags.command(args)
			if err != nil {
				return err
			}
			plan, err := sandbox.plan(cmd)
			if err != nil {
				return err
			}
			client, err := connectAPI()
			if err != nil {
				return err
			}
			if err := plan.makeTask(cmd.Context(), client); err != nil {
				return err
			}
			if len(plan.streamed) > 0 {
				return runWithStreamedInputs(cmd, client, plan, command, flags.attachment)
			}
			return flags.follow(cmd, client, func(ctx context.Context, s streams) (*glovebox.Process, error) {
				plan.options.OnWaiting = s.onWaiting
				return client.Start(ctx, plan.options, s.of(command))
			})
		},
	}
	sandbox.register(cmd)
	flags.register(cmd, "60s")
	return cmd
}

// runWithStreamedInputs makes a sandbox, fills it, runs the command and kills it.
func runWithStreamedInputs(cmd *cobra.Command, client *glovebox.Client, plan plan, command glovebox.Command, attachment attachment) error {
	command.Timeout = cmp.Or(command.Timeout, defaultRunTimeout)
	// The sandbox outlives the timeout, so that the run ends as `timeout`; and it is short-lived, in case this process dies.
	plan.options.TTL = max(command.Timeout, 5*time.Second)
	var sandbox *glovebox.Sandbox
	err := interruptible(cmd.Context(), func(ctx context.Context) (err error) {
		sandbox, err = plan.create(ctx, cmd, client)
		return err
	})
	if sandbox != nil {
		defer discard(cmd, sandbox)
	}
	if err != nil {
		return err
	}
	defer keepAlive(cmd.Context(), sandbox, plan.options.TTL)()
	return attachment.follow(cmd, client, func(ctx context.Context, s streams) (*glovebox.Process, error) {
		return sandbox.Start(ctx, s.of(command))
	})
}
