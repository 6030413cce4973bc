package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/glovebox-dev/glovebox/internal/policy"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// checkPatience bounds the wait for an instance, since a check is of use without one.
const checkPatience = 15 * time.Second

func policyCheckCommand() *cobra.Command {
	request := &gloveboxv1.CheckPolicyRequest{}
	var offline bool
	cmd := leaf("check", "Check a policy file, and print what it means", []operand{{name: "FILE", complete: localFiles, optional: true}}, nil)
	cmd.Long = `Check a policy file, and print what it means or each fault with its line.
FILE may be - for standard input.

If an instance answers, the policy is also checked against the tenant's and the
key's ceiling, or against --ceiling. Without FILE, --ceiling, --rego and --rules
check those files alone. A Rego module needs an instance and an admin's key.`
	cmd.Flags().String("ceiling", "", "a ceiling `FILE` to check, and to check the policy against")
	cmd.Flags().String("rego", "", "a Rego `FILE` to check")
	cmd.Flags().String("rules", "", "a `FILE` of standing rules to check")
	cmd.Flags().BoolVar(&offline, "offline", false, "ask no instance")
	choiceFlag(cmd, &request.Trust, "trust", "the trust that the policy is meant for: "+either(trusts), trusts)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if request.Ceiling, err = textFromFlag(cmd, "ceiling"); err != nil {
			return err
		}
		if request.Rego, err = textFromFlag(cmd, "rego"); err != nil {
			return err
		}
		if request.Rules, err = textFromFlag(cmd, "rules"); err != nil {
			return err
		}
		c := check{cmd: cmd, request: request, verdict: verdict{Errors: []checkFault{}}}
		if len(args) > 0 {
			err = c.readPolicy(args[0])
		} else if request.Ceiling == nil && request.Rego == nil && request.Rules == nil {
			err = usagef("FILE is missing")
		}
		if err != nil {
			return err
		}
		if request.Ceiling != nil {
			_, err := policy.ParseCeiling(*request.Ceiling)
			c.note("ceiling", err)
		}
		if request.Rules != nil {
			_, err := policy.ParseStanding(*request.Rules)
			c.note("rules", err)
		}
		if err := c.askInstance(offline); err != nil {
			return err
		}
		return c.print()
	}
	return cmd
}

// verdict is what `policy check --json` prints. Only a valid policy has rules.
type verdict struct {
	Valid    bool           `json:"valid"`
	Errors   []checkFault   `json:"errors"`
	Warnings []string       `json:"warnings,omitempty"`
	Egress   []string       `json:"egress,omitempty"`
	Files    *reply         `json:"files,omitempty"`
	Syscalls *reply         `json:"syscalls,omitempty"`
	Risk     []string       `json:"risk,omitempty"`
	Limits   *checkedLimits `json:"limits,omitempty"`
}

// checkedLimits is a policy.Limits, in which null means no limit.
type checkedLimits struct {
	Writes      uint32 `json:"writes"`
	Requests    *int64 `json:"requests"`
	UploadBytes *int64 `json:"uploadBytes"`
}

type checkFault struct {
	// Source is `policy`, `ceiling`, `rego` or `rules`.
	Source string `json:"source"`
	policy.Error
}

// check is one `policy check`.
type check struct {
	cmd     *cobra.Command
	request *gloveboxv1.CheckPolicyRequest
	path    string
	// parsed is nil without a valid policy file.
	parsed *policy.Policy
	verdict
}

func (c *check) readPolicy(path string) error {
	content, err := policyOrStdin(c.cmd, path)
	if err != nil {
		return err
	}
	c.path = path
	c.parsed, err = policy.Parse(content)
	if c.note("policy", err); len(c.Errors) > 0 {
		return nil
	}
	c.request.Policy, err = policy.Text(content)
	return err
}

// note records a parser's faults.
func (c *check) note(source string, err error) {
	faults, _ := errors.AsType[policy.Errors](err)
	for _, fault := range faults {
		c.Errors = append(c.Errors, checkFault{source, fault})
	}
}

// askInstance adds what only an instance can judge. Its silence is an error only if a flag asked for that.
func (c *check) askInstance(offline bool) error {
	egress := c.parsed != nil && c.parsed.HasEgress()
	if len(c.Errors) > 0 || !egress && c.request.Rego == nil {
		return nil
	}
	needed := c.request.Rego != nil || c.request.Ceiling != nil || c.request.Trust != ""
	if offline && needed {
		return usagef("--offline cannot check a Rego module, or a policy against --ceiling or --trust")
	} else if offline {
		return nil
	}
	report, err := c.call()
	if err != nil && needed {
		return fmt.Errorf("this check needs an instance: %w", err)
	} else if err != nil {
		c.Warnings = []string{"not checked against a ceiling, since no instance answered: " + err.Error()}
		return nil
	}
	for _, f := range report.GetFaults() {
		c.Errors = append(c.Errors, checkFault{f.GetSource(), policy.Error{Line: int(f.GetLine()), Key: f.GetKey(), Message: f.GetMessage()}})
	}
	c.Warnings = report.GetWarnings()
	return nil
}

func (c *check) call() (*gloveboxv1.CheckPolicyResponse, error) {
	client, err := connectAPI()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(c.cmd.Context(), checkPatience)
	defer cancel()
	return client.Policies.CheckPolicy(ctx, c.request)
}

func (c *check) print() error {
	c.Valid = len(c.Errors) == 0
	switch {
	case wantsJSON(c.cmd) && !c.Valid:
		return cmp.Or(printJSON(c.cmd, c.verdict), error(exitCode(exitFailure)))
	case wantsJSON(c.cmd):
		if c.parsed != nil {
			c.Egress, c.Files, c.Syscalls = describeEgress(c.parsed.Egress()), &reply{c.parsed.Files()}, &reply{c.parsed.Syscalls("")}
			limits := c.parsed.Limits()
			c.Risk, c.Limits = c.parsed.Declared(), &checkedLimits{limits.Writes, limits.Requests, limits.UploadBytes}
		}
		return printJSON(c.cmd, c.verdict)
	case !c.Valid:
		return c.failure()
	}
	for _, warning := range c.Warnings {
		warn(c.cmd, "%s", warning)
	}
	table := newTable(c.cmd)
	if c.parsed != nil {
		for _, row := range describePolicy(c.parsed) {
			fmt.Fprintf(table, "%s\t%s\n", row[0], escape(row[1]))
		}
	}
	if c.request.Ceiling != nil {
		fmt.Fprintln(table, "Ceiling:\tvalid")
	}
	if c.request.Rego != nil {
		fmt.Fprintln(table, "Rego:\tvalid")
	}
	if c.request.Rules != nil {
		fmt.Fprintln(table, "Rules:\tvalid")
	}
	return table.Flush()
}

// failure lists the faults under the name of the file that each is in.
func (c *check) failure() error {
	var lines []string
	for _, source := range []string{"policy", "ceiling", "rego", "rules"} {
		var faults policy.Errors
		for _, fault := range c.Errors {
			if fault.Source == source {
				faults = append(faults, fault.Error)
			}
		}
		if len(faults) == 0 {
			continue
		}
		heading := c.path + " is not a valid policy"
		if source != "policy" {
			heading = fmt.Sprintf("--%s %s is not valid", source, c.cmd.Flags().Lookup(source).Value)
		} else if c.parsed != nil {
			heading = c.path + " allows more than it may"
		}
		lines = append(lines, heading, strings.TrimPrefix(faults.Error(), "line 0: "))
	}
	return errors.New(strings.Join(lines, "\n"))
}
