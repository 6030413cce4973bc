package cli

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/glovebox-dev/glovebox/internal/policy"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// storedMark begins the name of a stored policy where a file could stand.
const storedMark = "@"

var policyOperand = operand{name: "FILE", complete: localFiles}

func bareName(name string) string { return strings.TrimPrefix(name, storedMark) }

func policyFlag(cmd *cobra.Command, value *string) {
	cmd.Flags().StringVar(value, "policy", "", "a policy `FILE`, in YAML or JSON, or @NAME for a stored one")
}

// policyFromFlag returns the text or the stored name for --policy. Neither an
// unset shell variable nor a file that was never filled may drop a policy quietly.
func policyFromFlag(cmd *cobra.Command, value string) (text, name string, err error) {
	switch {
	case !cmd.Flags().Changed("policy"):
		return "", "", nil
	case bareName(value) == "":
		return "", "", usagef("--policy cannot be %q; leave it out for the default", value)
	case strings.HasPrefix(value, storedMark):
		return "", bareName(value), nil
	}
	if text, err = readPolicy(value); err != nil {
		return "", "", fmt.Errorf("--policy: %w", err)
	}
	if strings.TrimSpace(text) == "" {
		warn(cmd, "--policy %s is empty, so the defaults apply", value)
	}
	return text, "", nil
}

// policyFromOperand returns the policy in a file, on standard input for -, or stored under @NAME.
func policyFromOperand(cmd *cobra.Command, client *glovebox.Client, value string) (text string, err error) {
	if strings.HasPrefix(value, storedMark) {
		stored, err := client.Policies.GetPolicy(cmd.Context(), &gloveboxv1.GetPolicyRequest{Name: bareName(value)})
		return stored.GetPolicy(), err
	}
	content, err := policyOrStdin(cmd, value)
	if err != nil {
		return "", err
	}
	if text, err = policy.Text(content); err != nil {
		return "", fmt.Errorf("%s: %w", value, err)
	}
	if strings.TrimSpace(text) == "" {
		warn(cmd, "%s is empty, so the defaults apply", value)
	}
	return text, nil
}

// textFromFlag returns the content of the file that a flag names, or nil if the flag was not given.
func textFromFlag(cmd *cobra.Command, flag string) (*string, error) {
	if !cmd.Flags().Changed(flag) {
		return nil, nil
	}
	path := cmd.Flags().Lookup(flag).Value.String()
	if path == "" {
		return nil, usagef(`--%s cannot be ""; name a file, which may be empty`, flag)
	}
	text, err := readPolicy(path)
	if err != nil {
		return nil, fmt.Errorf("--%s: %w", flag, err)
	}
	return &text, nil
}

// readPolicy returns a policy file, or one of its kind, as UTF-8, for the API to judge.
func readPolicy(path string) (string, error) {
	content, err := policyFile(path)
	if err != nil {
		return "", err
	}
	text, err := policy.Text(content)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

func policyOrStdin(cmd *cobra.Command, path string) (string, error) {
	if path == "-" {
		return policyContent(cmd.InOrStdin())
	}
	return policyFile(path)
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
