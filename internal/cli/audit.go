package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

var exportFormats = []string{"jsonl", "ocsf", "otlp"}

func auditCommand() *cobra.Command {
	key := leaf("key", "Print the key that verifies exports and receipts", nil, func(cmd *cobra.Command, client *glovebox.Client, _ []string) error {
		key, err := client.GetAuditKey(cmd.Context())
		if err != nil {
			return err
		}
		return printBrief(cmd, key, key.GetKey())
	})
	checkpoint := leaf("checkpoint", "Print the log's signed size and hash, to keep elsewhere", nil, func(cmd *cobra.Command, client *glovebox.Client, _ []string) error {
		signed, err := client.GetCheckpoint(cmd.Context())
		if err != nil {
			return err
		}
		if wantsJSON(cmd) {
			return printJSON(cmd, reply{signed})
		}
		return printExact(cmd, signed.GetNote())
	})
	return group("audit", "Read, export and verify the tenant's audit log",
		auditListCommand(), auditCountCommand(), exportCommand(), key, checkpoint, proveCommand(), receiptCommand(), verifyCommand(), ledgerStatusCommand())
}

// printExact prints a document unchanged, unless it goes to a terminal.
func printExact(cmd *cobra.Command, text string) error {
	if isTerminal(os.Stdout) {
		return printText(cmd.OutOrStdout(), text)
	}
	_, err := io.WriteString(cmd.OutOrStdout(), text)
	return err
}

func exportCommand() *cobra.Command {
	format, tenant := "jsonl", ""
	file := []operand{{name: "FILE", complete: localFiles}}
	cmd := leaf("export", "Write the whole log to a file, or to standard output for -", file, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		target := args[0]
		if err := checkTarget(cmd, "export", target); err != nil {
			return err
		}
		if target == "-" {
			return client.ExportAuditOf(cmd.Context(), tenant, format, cmd.OutOrStdout())
		}
		bar := newProgress("exported")
		// An interrupted export still has a partial file to remove.
		err := interruptible(cmd.Context(), func(ctx context.Context) error {
			return client.DownloadAuditOf(ctx, tenant, format, target, glovebox.CopyOptions{Progress: bar.update})
		})
		bar.clear()
		if err != nil || !wantsJSON(cmd) {
			return err
		}
		return printJSON(cmd, map[string]string{"path": target, "format": format})
	})
	cmd.Long = cmd.Short + ".\n\nThe file appears only when all of it has arrived."
	choiceFlag(cmd, &format, "format", either(exportFormats)+"; only jsonl can be verified", exportFormats)
	cmd.Flags().StringVar(&tenant, "tenant", "", "the `NAME` of a tenant that was deleted, for an operator (default: the key's own)")
	return cmd
}

func receiptCommand() *cobra.Command {
	run := []operand{{name: "RUN", complete: runIDs}}
	cmd := leaf("receipt", "Show what the log says of a finished run, or save the proof", run, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		target, err := targetFromFlag(cmd, "output")
		if err != nil {
			return err
		}
		receipt, err := client.GetReceipt(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		if target == "-" {
			return printJSON(cmd, reply{receipt})
		}
		if target != "" {
			var text bytes.Buffer
			if err := writeJSON(&text, reply{receipt}, "  "); err != nil {
				return err
			}
			if err := os.WriteFile(target, text.Bytes(), 0o666); err != nil {
				return err
			}
		}
		return printSheet(cmd, receipt, describeReceipt)
	})
	cmd.Flags().StringP("output", "o", "", "write it with its proofs to this `FILE` to verify; - is standard output")
	return cmd
}

func describeReceipt(r *gloveboxv1.Receipt, columns int) string {
	s := sheet{columns: columns}
	s.fact("Run", r.GetRunId())
	s.fact("Tenant", r.GetTenant())
	s.fact("Task", r.GetTaskId())
	s.fact("Sandbox", r.GetSandboxId())
	s.quote("Command", linesOf(r.GetCommand())...)
	s.fact("Its SHA-256", r.GetCommandSha256())
	s.fact("Isolation", formatIsolation(r))
	s.fact("Template", r.GetTemplateDigest())
	s.fact("Policy", r.GetPolicySha256()...)
	s.fact("Ending", fmt.Sprintf("%s, with exit code %d", r.GetEnding(), r.GetExitCode()))
	s.fact("Stdout", r.GetStdoutSha256())
	s.fact("Stderr", r.GetStderrSha256())
	var approvals, artifacts []string
	for _, a := range r.GetApprovals() {
		line := fmt.Sprintf("%s (%s) %s", a.GetId(), strings.TrimSuffix(a.GetKind()+": "+a.GetRisks(), ": "), a.GetState())
		if a.GetRule() != "" {
			line += " by the rule " + formatQuoted(a.GetRule())
		} else if a.GetKeyId() != "" {
			line += " by " + a.GetKeyId()
		}
		approvals = append(approvals, line)
	}
	for _, a := range r.GetArtifacts() {
		artifacts = append(artifacts, a.GetId()+" "+a.GetSha256())
	}
	s.fact("Approvals", approvals...)
	s.fact("Artifacts", artifacts...)
	return s.text.String()
}

type setAside = gloveboxv1.SetAside

var setAsideView = view[*setAside]{columns: []column[*setAside]{
	{"Source", (*setAside).GetSource},
	{"Count", func(s *setAside) string { return formatNumber(s.GetCount()) }},
	{"Reason", (*setAside).GetReason},
}}

func ledgerStatusCommand() *cobra.Command {
	return leaf("status", "Count the events that are in no log; for operators", nil, func(cmd *cobra.Command, client *glovebox.Client, _ []string) error {
		status, err := client.Usage.GetLedgerStatus(cmd.Context(), &gloveboxv1.GetLedgerStatusRequest{})
		if err != nil {
			return err
		}
		var refused int64
		for _, group := range status.GetSetAside() {
			refused += group.GetCount()
		}
		err = printBrief(cmd, status, fmt.Sprintf("%s waiting, %d set aside", count(status.GetWaiting(), "event"), refused))
		if err != nil || wantsJSON(cmd) || refused == 0 {
			return err
		}
		return setAsideView.printItems(cmd, status.GetSetAside())
	})
}
