package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/glovebox-dev/glovebox/internal/policy/target"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

const urlHelp = `URL is https://, http://, wss:// or ws://, or for a connection that is not
inspected tcp://HOST:PORT or passthrough://HOST:PORT.`

func methodFlag(cmd *cobra.Command, method *string) {
	cmd.Flags().StringVarP(method, "method", "X", "", "the request's `METHOD` (default GET)")
}

func policyTestCommand() *cobra.Command {
	request := &gloveboxv1.CheckEgressRequest{}
	var policyValue, id string
	cmd := leaf("test", "Say whether a request would pass, without sending it", []operand{{name: "URL"}}, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		text, name, err := policyFromFlag(cmd, policyValue)
		switch {
		case err != nil:
			return err
		case cmd.Flags().Changed("policy"):
			request.Policy, request.PolicyName = &text, name
		case id == "":
			return usagef("give --policy or --task")
		}
		if request.Url = args[0]; strings.HasPrefix(id, "sbx_") {
			request.SandboxId = id
		} else {
			request.TaskId = id
		}
		verdict, err := client.Policies.CheckEgress(cmd.Context(), request)
		if err != nil {
			return err
		}
		if wantsJSON(cmd) {
			return printJSON(cmd, reply{verdict})
		}
		if err := printVerdict(cmd, verdict); err != nil || verdict.GetOutcome() != "denied" {
			return err
		}
		return exitCode(exitFailure)
	})
	cmd.Long = `Say whether egress would allow a request, deny it or hold it at the gate, and why.
It exits with 1 for a denial; with --json, read "outcome".

` + urlHelp + `

Nothing is sent and no name is resolved, so the address guard may still refuse it.`
	methodFlag(cmd, &request.Method)
	policyFlag(cmd, &policyValue)
	cmd.Flags().StringVar(&id, "task", "", "judge as for the task or sandbox with this `ID`; --policy then stands in for its policy")
	completeFlag(cmd, "task", taskIDs)
	choiceFlag(cmd, &request.Trust, "trust", "the sandbox's trust: "+either(trusts), trusts)
	cmd.Flags().StringSliceVar(&request.Labels, "label", nil, "a `LABEL` that the task carries (repeatable)")
	return cmd
}

func printVerdict(cmd *cobra.Command, v *gloveboxv1.EgressVerdict) error {
	for _, warning := range v.GetWarnings() {
		warn(cmd, "%s", warning)
	}
	rows := [][2]string{
		{"Outcome:", v.GetOutcome()}, {"Reason:", v.GetReason()}, {"Decided by:", describePlace(v.GetSource(), v.GetLine())},
		{"Scope:", v.GetScope()}, {"Risk:", v.GetRisk()}, {"Path read as:", strings.Join(v.GetReadings(), "  ")},
		{"Advice:", v.GetAdvice()}, {"Rule:", v.GetRule()},
	}
	table := newTable(cmd)
	for _, row := range rows {
		if row[1] != "" {
			fmt.Fprintf(table, "%s\t%s\n", row[0], escape(row[1]))
		}
	}
	return table.Flush()
}

func describePlace(source string, line uint32) string {
	if source = strings.ReplaceAll(source, "_", " "); line > 0 {
		return fmt.Sprintf("%s, line %d", source, line)
	}
	return source
}

func policyAllowCommand() *cobra.Command {
	var method string
	var apply bool
	operands := []operand{{name: "ID", complete: taskIDs}, {name: "URL"}}
	cmd := leaf("allow", "Print a task's policy with the rule that would allow a request", operands, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		t, err := target.Parse(method, args[1])
		if err != nil {
			return usagef("URL %v", err)
		}
		request := &gloveboxv1.SuggestRuleRequest{TaskId: args[0], Host: t.Host, Port: uint32(t.Port), Protocol: t.Protocol, Method: t.Method, Path: t.Path}
		if strings.HasPrefix(args[0], "sbx_") {
			sandbox, err := client.Sandbox(args[0]).Info(cmd.Context())
			if err != nil {
				return err
			}
			request.TaskId, request.SandboxId = sandbox.GetTaskId(), args[0]
		}
		change, err := client.Policies.SuggestRule(cmd.Context(), request)
		if err != nil {
			return err
		}
		verdict := change.GetVerdict()
		if change.GetPolicy() == "" && verdict.GetOutcome() == "denied" && (apply || !wantsJSON(cmd)) {
			return fmt.Errorf("no added rule would allow just this: %s\n%s", verdict.GetReason(), verdict.GetAdvice())
		}
		if apply && change.GetPolicy() != "" {
			changed := &gloveboxv1.ApplyPolicyRequest{TaskId: request.TaskId, Policy: change.GetPolicy(), Previous: &change.Previous}
			if _, err := client.Policies.ApplyPolicy(cmd.Context(), changed); err != nil {
				return err
			}
		}
		if wantsJSON(cmd) {
			return printJSON(cmd, reply{change})
		}
		if change.GetPolicy() == "" {
			warn(cmd, "%s", verdict.GetAdvice())
		}
		for _, warning := range change.GetAfter().GetWarnings() {
			warn(cmd, "%s", warning)
		}
		return printText(cmd.OutOrStdout(), cmp.Or(change.GetPolicy(), change.GetPrevious()))
	})
	cmd.Long = `Print a task's policy with the narrowest rule added that lets a request out, or
say why no rule would. ID is the task's, or that of one of its sandboxes.

` + urlHelp
	methodFlag(cmd, &method)
	cmd.Flags().BoolVar(&apply, "apply", false, "also make it the task's policy")
	return cmd
}
