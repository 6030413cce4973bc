package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

var runID = operand{name: "RUN", complete: runIDs}

func runView(commandWidth int) view[*glovebox.Run] {
	return view[*glovebox.Run]{
		columns: []column[*glovebox.Run]{
			{"ID", (*glovebox.Run).GetId},
			{"Sandbox", (*glovebox.Run).GetSandboxId},
			{"State", func(r *glovebox.Run) string { return formatState(r.GetState(), r.GetEnding()) }},
			{"Exit", func(r *glovebox.Run) string {
				if r.GetEnding() == "" {
					return ""
				}
				return formatNumber(r.GetExitCode())
			}},
			{"Created", func(r *glovebox.Run) string { return formatTime(r.GetCreatedAt()) }},
			{"Command", func(r *glovebox.Run) string { return formatCommand(r.GetCommand(), commandWidth) }},
		},
		details: []column[*glovebox.Run]{
			{"Finished", func(r *glovebox.Run) string { return formatTime(r.GetFinishedAt()) }},
			{"Task", (*glovebox.Run).GetTaskId},
			{"Isolation", formatIsolation[*glovebox.Run]},
			{"Limits reached", func(r *glovebox.Run) string { return strings.Join(r.GetLimitsHit(), ", ") }},
			{"Approval", (*glovebox.Run).GetApprovalId},
			{"Artifacts", func(r *glovebox.Run) string {
				if len(r.GetArtifacts()) == 0 {
					return ""
				}
				return formatNumber(uint32(len(r.GetArtifacts()))) + "; see: glovebox artifact list --run " + r.GetId()
			}},
			{"Message", (*glovebox.Run).GetMessage},
		},
		texts: []column[*glovebox.Run]{{"Denied", func(r *glovebox.Run) string {
			var lines strings.Builder
			for _, denial := range r.GetDenials() {
				lines.WriteString(escape(formatDenied(denial)+": "+denial.GetReason()) + "\n")
			}
			return lines.String()
		}}},
	}
}

func runsCommand() *cobra.Command {
	return group("runs", "List, follow and signal runs", runsListCommand(), runsGetCommand(), attachCommand(), signalCommand())
}

func runsListCommand() *cobra.Command {
	var filter glovebox.RunFilter
	var most uint
	cmd := leaf("list", "List runs, newest first", nil, func(cmd *cobra.Command, client *glovebox.Client, _ []string) error {
		return runView(40).printList(cmd, limit(client.ListRuns(cmd.Context(), filter), most))
	})
	sandboxFilterFlag(cmd, &filter.SandboxID)
	taskFilterFlag(cmd, &filter.TaskID)
	limitFlag(cmd, &most)
	return cmd
}

func runsGetCommand() *cobra.Command {
	var wait duration
	cmd := leaf("get", "Show a run; with --json, its kept output too", []operand{runID}, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		run, err := client.Runs.GetRun(cmd.Context(), &gloveboxv1.GetRunRequest{Id: args[0], Wait: durationpb.New(time.Duration(wait))})
		if err != nil {
			return err
		}
		return runView(0).printOne(cmd, run)
	})
	cmd.Flags().Var(&wait, "wait", "wait up to this long, at most 10m, for the run to finish")
	return cmd
}

func attachCommand() *cobra.Command {
	c := attachment{observer: true}
	cmd := leaf("attach", "Print a run's output and exit with its code", []operand{runID}, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		return c.follow(cmd, client, func(ctx context.Context, s streams) (*glovebox.Process, error) {
			return client.Attach(ctx, args[0], glovebox.AttachOptions{Stdin: s.stdin, Stdout: s.stdout, Stderr: s.stderr, OnWaiting: s.onWaiting})
		})
	})
	cmd.Long = `Print a run's output, from the earliest that is kept, and exit with its code.

Ctrl-C leaves the run going. With -i it interrupts the command instead.`
	c.register(cmd)
	cmd.Flags().Lookup("interactive").Usage = "pass standard input on, to a run started with -i"
	cmd.Flags().Lookup("tty").Usage = "join this terminal to that of a run started with -t"
	return cmd
}

func signalCommand() *cobra.Command {
	names := operand{name: "SIGNAL", optional: true, complete: oneOf("HUP", "INT", "QUIT", "KILL", "USR1", "USR2", "TERM", "CONT", "STOP", "TSTP")}
	return leaf("signal", "Send a signal, TERM by default, to a run", []operand{runID, names}, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		name := "TERM"
		if len(args) > 1 {
			name = strings.TrimPrefix(strings.ToUpper(args[1]), "SIG")
		}
		if err := client.Signal(cmd.Context(), args[0], name); err != nil {
			return err
		}
		return printBrief(cmd, &gloveboxv1.SignalRunResponse{}, "")
	})
}

func runFilterFlag(cmd *cobra.Command, id *string) {
	cmd.Flags().StringVar(id, "run", "", "only those of the run with this `ID`")
	completeFlag(cmd, "run", runIDs)
}
