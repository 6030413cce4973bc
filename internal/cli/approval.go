package cli

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

type approval = glovebox.Approval

var approvalStates = []string{"pending", "approved", "denied", "expired", "void"}

var approvalView = view[*approval]{columns: []column[*approval]{
	{"ID", (*approval).GetId},
	{"State", func(a *approval) string {
		switch {
		case a.GetState() == "pending" && a.GetApproversNeeded() > 1:
			return fmt.Sprintf("pending (%d of %d)", consents(a), a.GetApproversNeeded())
		case a.GetOutcome() == "answered":
			return formatState(a.GetState(), "answered "+formatNumber(a.GetReplyStatus()))
		}
		return formatState(a.GetState(), a.GetOutcome())
	}},
	{"Risks", func(a *approval) string { return strings.Join(a.GetRisks(), ",") }},
	{"Owner", (*approval).GetOwner},
	{"Asked", func(a *approval) string { return formatTime(a.GetCreatedAt()) }},
	{"Act", func(a *approval) string { return clip(a.GetSummary(), 60) }},
}}

func approveLine(id string) string { return "glovebox approval approve " + id }

func consents(a *approval) (n int) {
	for _, d := range a.GetDecisions() {
		if d.GetApproved() {
			n++
		}
	}
	return n
}

// approvalOperand completes the approvals in one state, or in any. It offers none of an agent's text to the shell.
func approvalOperand(state string) []operand {
	return []operand{{name: "ID", complete: fromAPI(func(ctx context.Context, client *glovebox.Client) []string {
		return choices(client.ListApprovals(ctx, glovebox.ApprovalFilter{State: state}), func(a *approval) (string, string) {
			return a.GetId(), a.GetState() + " " + a.GetKind()
		})
	})}}
}

func approvalCommand() *cobra.Command {
	return group("approval", "See and decide what has stopped at the gate", approvalListCommand(), approvalShowCommand(), approveCommand(), denyCommand())
}

func approvalListCommand() *cobra.Command {
	var filter glovebox.ApprovalFilter
	var most uint
	cmd := leaf("list", "List approvals, newest first", nil, func(cmd *cobra.Command, client *glovebox.Client, _ []string) error {
		return approvalView.printList(cmd, limit(client.ListApprovals(cmd.Context(), filter), most))
	})
	cmd.Example = `  glovebox approval list --state pending`
	choiceFlag(cmd, &filter.State, "state", "only those that are "+either(approvalStates), approvalStates)
	cmd.Flags().BoolVar(&filter.WithCovered, "all", false, "also list each request that an approved run, sandbox or call made under its grant")
	taskFilterFlag(cmd, &filter.TaskID)
	sandboxFilterFlag(cmd, &filter.SandboxID)
	limitFlag(cmd, &most)
	return cmd
}

func approvalShowCommand() *cobra.Command {
	cmd := leaf("show", "Show who asks for what, and why it stopped", approvalOperand(""), func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		target, err := targetFromFlag(cmd, "body")
		if err != nil {
			return err
		}
		found, err := client.GetApproval(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		switch {
		case target == "-":
			return client.ReadApprovalBody(cmd.Context(), found, os.Stdout)
		case target != "":
			err := interruptible(cmd.Context(), func(ctx context.Context) error { return client.DownloadApprovalBody(ctx, found, target) })
			if err != nil {
				return err
			}
		}
		return printSheet(cmd, found, func(a *approval, columns int) string { return describeApproval(a, columns, time.Now()) })
	})
	cmd.Long = cmd.Short + `.

What the agent wrote stands behind "|", or behind "+" where a long line goes on.
Control and invisible characters are spelled out, as in \x1b or \u202e.`
	cmd.Flags().String("body", "", "write the exact body of a held request, or the arguments of a call, to this `FILE`, or only that to standard output for -")
	return cmd
}

func approveCommand() *cobra.Command {
	var comment string
	cmd := leaf("approve", "Let an act happen, once", approvalOperand("pending"), func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		decided, err := client.Approvals.Approve(cmd.Context(), &gloveboxv1.ApproveRequest{Id: args[0], Comment: comment})
		if err != nil {
			return err
		}
		if decided.GetState() == "pending" {
			defer warnWith(cmd, fmt.Sprintf("%s has %d of the %d approvers that it needs, and stays pending", decided.GetId(), consents(decided), decided.GetApproversNeeded()),
				"another owner must run: "+approveLine(decided.GetId()))
		}
		return printBrief(cmd, decided, decided.GetId()+" "+decided.GetState())
	})
	cmd.Flags().StringVar(&comment, "comment", "", "a `NOTE` to keep with the decision")
	return cmd
}

func denyCommand() *cobra.Command {
	var comment string
	cmd := leaf("deny", "Refuse an act, or withdraw a grant that has not been used", approvalOperand("pending"), func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		decided, err := client.Approvals.Deny(cmd.Context(), &gloveboxv1.DenyRequest{Id: args[0], Comment: comment})
		if err != nil {
			return err
		}
		return printBrief(cmd, decided, decided.GetId()+" "+decided.GetState())
	})
	cmd.Flags().StringVar(&comment, "comment", "", "the `REASON`, which the agent is told")
	return cmd
}
