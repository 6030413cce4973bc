package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/glovebox-dev/glovebox/internal/policy"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

func policyShowCommand() *cobra.Command {
	return leaf("show", "Print what binds a sandbox now, under its trust, labels and ceilings", []operand{sandboxID}, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		effective, err := client.Policies.GetEffectivePolicy(cmd.Context(), &gloveboxv1.GetEffectivePolicyRequest{SandboxId: args[0]})
		if err != nil {
			return err
		}
		if wantsJSON(cmd) {
			return printJSON(cmd, reply{effective})
		}
		for _, warning := range effective.GetWarnings() {
			warn(cmd, "%s", warning)
		}
		table := newTable(cmd)
		for _, row := range describeEffective(effective) {
			fmt.Fprintf(table, "%s\t%s\n", row[0], escape(row[1]))
		}
		return table.Flush()
	})
}

func describeEffective(e *gloveboxv1.EffectivePolicy) [][2]string {
	list := func(words []string) string { return cmp.Or(formatCommand(words, 0), "none") }
	rows := [][2]string{{"Trust:", cmp.Or(e.GetTrust(), "none")}, {"Labels:", list(e.GetLabels())}}
	if len(e.GetAllow()) == 0 {
		rows = append(rows, [2]string{"Network:", "none"})
	}
	for _, rule := range e.GetAllow() {
		rows = append(rows, [2]string{map[string]string{"active": "Allow:", "narrowed": "Narrowed:", "void": "Void:"}[rule.GetState()], describeEffectiveRule(rule)})
	}
	for _, rule := range e.GetDeny() {
		rows = append(rows, [2]string{"Deny:", describeEffectiveRule(rule)})
	}
	for _, rule := range e.GetRisky() {
		rows = append(rows, [2]string{"Risky:", describeEffectiveRule(rule)})
	}
	if e.GetRego() {
		rows = append(rows, [2]string{"Rego:", "the tenant's module may refuse more"})
	}
	limits := policy.Limits{Writes: e.GetMaxWrites()}
	if e.MaxRequests != nil {
		limits.Requests = new(int64(e.GetMaxRequests()))
	}
	if e.MaxUploadBytes != nil {
		limits.UploadBytes = new(int64(e.GetMaxUploadBytes()))
	}
	return append(rows, [][2]string{
		{"Read:", list(e.GetFiles().GetRead())},
		{"Write:", list(e.GetFiles().GetWrite())},
		{"Denied files:", list(e.GetFiles().GetDeny())},
		{"Syscall profile:", e.GetSyscallProfile()},
		{"Syscalls added:", list(e.GetSyscalls())},
		{"Approval:", describeDeclared(e.GetDeclared())},
		{"Limits:", describeLimits(limits)},
	}...)
}

func describeEffectiveRule(rule *gloveboxv1.EffectiveRule) string {
	words := []string{rule.GetHost()}
	for _, p := range rule.GetPorts() {
		port := "*"
		if p.GetPort() != 0 {
			port = strconv.Itoa(int(p.GetPort()))
		}
		words = append(words, p.GetProtocol()+":"+port)
	}
	words = append(append(words, rule.GetMethods()...), rule.GetPaths()...)
	if rule.GetScope() != "" {
		words = append(words, "scope="+rule.GetScope())
	}
	if risk := rule.GetRisk(); risk != "" && risk != "read" {
		words = append(words, "risk="+risk)
	}
	place := describePlace(strings.TrimSpace(rule.GetSource()+" "+rule.GetPreset()), rule.GetLine())
	return strings.TrimSuffix(fmt.Sprintf("%s (%s): %s", strings.Join(words, " "), place, rule.GetReason()), ": ")
}
