package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

type namedPolicy = gloveboxv1.NamedPolicy

var namedPolicyView = view[*namedPolicy]{columns: []column[*namedPolicy]{
	{"Name", (*namedPolicy).GetName},
	{"Updated", func(p *namedPolicy) string { return formatTime(p.GetUpdatedAt()) }},
}}

func policyCommand() *cobra.Command {
	name := operand{name: "NAME", complete: policyNames}
	put := leaf("put", "Store a policy, for --policy @NAME", []operand{name, policyOperand}, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		text, err := policyFromOperand(cmd, client, args[1])
		if err != nil {
			return err
		}
		stored, err := client.PutPolicy(cmd.Context(), bareName(args[0]), text)
		if err != nil {
			return err
		}
		return printBrief(cmd, stored, stored.GetName())
	})
	get := leaf("get", "Print a stored policy", []operand{name}, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		stored, err := client.Policies.GetPolicy(cmd.Context(), &gloveboxv1.GetPolicyRequest{Name: bareName(args[0])})
		if err != nil {
			return err
		}
		if wantsJSON(cmd) {
			return printJSON(cmd, reply{stored})
		}
		return printText(cmd.OutOrStdout(), stored.GetPolicy())
	})
	list := leaf("list", "List stored policies", nil, func(cmd *cobra.Command, client *glovebox.Client, _ []string) error {
		return namedPolicyView.printList(cmd, client.ListPolicies(cmd.Context()))
	})
	remove := leaf("delete", "Forget a stored policy", []operand{name}, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		deleted, err := client.Policies.DeletePolicy(cmd.Context(), &gloveboxv1.DeletePolicyRequest{Name: bareName(args[0])})
		if err != nil {
			return err
		}
		return printBrief(cmd, deleted, bareName(args[0]))
	})
	return group("policy", "Check, store and change what a task's code may reach",
		policyCheckCommand(), policyTestCommand(), policyShowCommand(), policySuggestCommand(), policyAllowCommand(), policyApplyCommand(),
		put, get, list, remove)
}

func policySuggestCommand() *cobra.Command {
	cmd := leaf("suggest", "Print the narrowest policy for what a sandbox or run tried", []operand{sandboxID}, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		text, err := client.SuggestPolicy(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		if wantsJSON(cmd) {
			return printJSON(cmd, reply{&gloveboxv1.SuggestPolicyResponse{Policy: text}})
		}
		return printText(cmd.OutOrStdout(), text)
	})
	cmd.Long = cmd.Short + ".\n\nThe sandboxed code chose these hosts and paths, so read the policy before you use it."
	return cmd
}

func policyApplyCommand() *cobra.Command {
	cmd := leaf("apply", "Change the egress rules of a live task", []operand{{name: "ID", complete: taskIDs}, policyOperand}, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		text, err := policyFromOperand(cmd, client, args[1])
		if err != nil {
			return err
		}
		changed, err := client.ApplyPolicy(cmd.Context(), args[0], text)
		if err != nil {
			return err
		}
		return printBrief(cmd, changed, changed.GetId())
	})
	cmd.Long = `Replace a task's policy with one that differs only in egress. ID is the task's,
or that of one of its sandboxes. It returns once the connections that are no
longer allowed have been cut.`
	return cmd
}

// printText prints a document line by line, escaping all that could deceive but its tabs.
func printText(w io.Writer, text string) error {
	for line := range strings.Lines(text) {
		cells := strings.Split(strings.TrimRight(line, "\r\n"), "\t")
		for i, cell := range cells {
			cells[i] = escape(cell)
		}
		if _, err := fmt.Fprintln(w, strings.Join(cells, "\t")); err != nil {
			return err
		}
	}
	return nil
}
