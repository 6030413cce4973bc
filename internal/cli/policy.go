package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/glovebox-dev/glovebox/internal/policy"
)

func policyCommand() *cobra.Command {
	check := leaf("check", "Check a policy file, and print what it means", []operand{{name: "FILE", complete: localFiles}}, nil)
	check.Long = `Check a policy file, and print what it means or each fault with its line.
FILE may be - for standard input. This needs no instance.`
	check.RunE = func(cmd *cobra.Command, args []string) error { return checkPolicy(cmd, args[0]) }
	return group("policy", "Check what a task's code may reach", check)
}

// verdict is what `policy check --json` prints. Only a valid policy has rules.
type verdict struct {
	Valid    bool          `json:"valid"`
	Errors   policy.Errors `json:"errors"`
	Files    *reply        `json:"files,omitempty"`
	Syscalls *reply        `json:"syscalls,omitempty"`
}

func checkPolicy(cmd *cobra.Command, path string) error {
	var content string
	var err error
	if path == "-" {
		content, err = policyContent(cmd.InOrStdin())
	} else {
		content, err = policyFile(path)
	}
	if err != nil {
		return err
	}
	parsed, err := policy.Parse(content)
	faults, invalid := errors.AsType[policy.Errors](err)
	switch {
	case invalid && wantsJSON(cmd):
		return cmp.Or(printJSON(cmd, verdict{Errors: faults}), error(exitCode(exitFailure)))
	case err != nil:
		return fmt.Errorf("%s is not a valid policy\n%w", path, err)
	case wantsJSON(cmd):
		return printJSON(cmd, verdict{Valid: true, Errors: policy.Errors{}, Files: &reply{parsed.Files()}, Syscalls: &reply{parsed.Syscalls("")}})
	}
	table := newTable(cmd)
	for _, row := range describePolicy(parsed) {
		fmt.Fprintf(table, "%s:\t%s\n", row[0], escape(row[1]))
	}
	return table.Flush()
}

// describePolicy spells out the defaults too, since what a policy leaves out is easy to misjudge.
func describePolicy(p *policy.Policy) [][2]string {
	list := func(words []string) string { return cmp.Or(formatCommand(words, 0), "nothing") }
	files, syscalls := p.Files(), p.Syscalls("")
	root, read, write := "read-only", "everything", "the scratch folders"
	if files.GetScratchRoot() {
		root, write = "scratch", "all but the read-only mounts"
	}
	if files.GetLimitRead() {
		read = list(files.GetRead())
	}
	if files.GetLimitWrite() {
		write = list(files.GetWrite())
	}
	profile := syscalls.GetProfile()
	if other := p.Syscalls("tool").GetProfile(); other != profile {
		profile += ", or " + other + " at trust read-only"
	}
	return [][2]string{
		{"Network", "none"},
		{"Root", root},
		{"Read", read},
		{"Write", write},
		{"Deny", list(files.GetDeny())},
		{"Syscall profile", profile},
		{"Syscalls added", list(syscalls.GetAllow())},
	}
}

// policyFromFlag returns the text for --policy. Neither an unset shell variable
// nor a file that was never filled may drop a policy quietly.
func policyFromFlag(cmd *cobra.Command, path string) (string, error) {
	if !cmd.Flags().Changed("policy") {
		return "", nil
	}
	if path == "" {
		return "", usagef(`--policy cannot be ""; leave it out for the default`)
	}
	text, err := readPolicy(path)
	if err == nil && strings.TrimSpace(text) == "" {
		warn(cmd, "--policy %s is empty, so the defaults apply", path)
	}
	return text, err
}

// readPolicy returns a policy file as UTF-8, for the API to judge.
func readPolicy(path string) (string, error) {
	content, err := policyFile(path)
	if err != nil {
		return "", fmt.Errorf("--policy: %w", err)
	}
	text, err := policy.Text(content)
	if err != nil {
		return "", fmt.Errorf("--policy %s: %w", path, err)
	}
	return text, nil
}

func policyFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return policyContent(file)
}

// policyContent reads one byte more than a policy may have, so that the reader refuses it.
func policyContent(r io.Reader) (string, error) {
	content, err := io.ReadAll(io.LimitReader(r, policy.MaxBytes+1))
	return string(content), err
}
