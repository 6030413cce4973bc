package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/glovebox-dev/glovebox/internal/document"
	"github.com/glovebox-dev/glovebox/internal/pack"
	"github.com/glovebox-dev/glovebox/internal/policy"
)

// packVerdict is what `pack check --json` prints.
type packVerdict struct {
	Valid bool `json:"valid"`
	// Message has every fault. Errors are those that have a line.
	Message string        `json:"message,omitempty"`
	Errors  pack.Faults   `json:"errors"`
	Items   []checkedPack `json:"items"`
}

// checkedPack is what an admin should know of a pack before approving it.
type checkedPack struct {
	Name      string   `json:"name"`
	Version   string   `json:"version"`
	Family    string   `json:"family"`
	Risk      string   `json:"risk"`
	Arguments []string `json:"arguments"`
	Does      string   `json:"does"`
	Sandbox   string   `json:"sandbox,omitempty"`
	Timeout   string   `json:"timeout"`
	Reach     []string `json:"reach"`
	Secrets   []string `json:"secrets"`
	Files     []string `json:"files"`
	Digest    string   `json:"digest"`
	Warnings  []string `json:"warnings,omitempty"`
}

func packCheckCommand() *cobra.Command {
	cmd := leaf("check", "Check a pack's folder, and print what it does and reaches", []operand{{name: "DIR", complete: localFiles, optional: true}}, nil)
	cmd.Long = `Check a pack, and print what it does and reaches, or each fault with its line. No instance is asked.
DIR is a pack's folder or a folder of those, and by default the current one.`
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		verdict := packVerdict{Errors: pack.Faults{}, Items: []checkedPack{}}
		_, err := loadPacks(append(args, ".")[:1], func(p *pack.Pack) error {
			checked, err := checkPack(p)
			if err == nil {
				verdict.Items = append(verdict.Items, checked)
			}
			return err
		})
		switch verdict.Valid = err == nil; {
		case wantsJSON(cmd) && err != nil:
			faults, _ := errors.AsType[pack.Faults](err)
			verdict.Message, verdict.Errors = err.Error(), append(verdict.Errors, faults...)
			return cmp.Or(printJSON(cmd, verdict), error(exitCode(exitFailure)))
		case wantsJSON(cmd):
			return printJSON(cmd, verdict)
		case err != nil:
			return err
		}
		return printCheckedPacks(cmd, verdict.Items)
	}
	return cmd
}

func checkPack(p *pack.Pack) (checkedPack, error) {
	c := checkedPack{
		Name: p.Name, Version: p.Version, Family: p.Family, Risk: p.Risk, Timeout: p.Timeout.String(), Digest: p.Digest, Files: p.Files.Paths(),
		Arguments: append([]string{}, p.Input.Properties()...), Secrets: append([]string{}, p.Secrets()...), Reach: []string{},
	}
	if !p.Input.IsClosed() {
		c.Warnings = append(c.Warnings, "its input takes any other argument, so a misspelled one is ignored; add `additionalProperties: false`")
	}
	if h := p.HTTP; h != nil {
		c.Does, c.Reach = cmp.Or(h.Method, "any method on")+" "+h.URL, []string{h.Origin}
		for _, name := range c.Arguments {
			if !slices.Contains(h.Arguments(), name) {
				c.Warnings = append(c.Warnings, fmt.Sprintf("the argument %q is never sent", name))
			}
		}
		if p.Risk == "read" && !pack.IsSafe(h.Method) {
			c.Warnings = append(c.Warnings, "it can write at risk read, so only its credential's risk or a ceiling stops it at the gate")
		}
		return c, nil
	}
	c.Does, c.Sandbox = formatCommand(p.Run.Command, 200), formatPackSandbox(p)
	parsed, err := policy.Parse(string(p.Policy))
	if faults, ok := errors.AsType[policy.Errors](err); ok {
		return c, placePolicyFaults(p, faults)
	}
	if parsed.HasEgress() {
		c.Reach = describeEgress(parsed.Egress())
	}
	if t := p.Target; t != nil {
		c.Reach = append(c.Reach, fmt.Sprintf("the %s of the argument %s, on %s, with %s",
			t.Reach, t.Argument, strings.Join(t.Hosts, ", "), cmp.Or(strings.Join(t.Methods, ", "), "any method")))
	}
	return c, nil
}

func formatPackSandbox(p *pack.Pack) string {
	var facts []string
	for _, fact := range [][2]string{{"trust", p.Trust}, {"isolation", p.Isolation}, {"preferring", p.Prefer}, {"template", cmp.Or(p.Template, "base")}} {
		if fact[1] != "" {
			facts = append(facts, fact[0]+" "+fact[1])
		}
	}
	if p.MemoryMiB != 0 {
		facts = append(facts, formatMiB(p.MemoryMiB))
	}
	return strings.Join(facts, ", ")
}

// placePolicyFaults finds the file and the line of each fault in the policy that a pack and its family come to.
func placePolicyFaults(p *pack.Pack, faults policy.Errors) (placed pack.Faults) {
	for _, fault := range faults {
		found := pack.Fault{File: pack.ManifestFile, Error: document.Error{Line: 1, Key: strings.TrimSuffix("policy."+fault.Key, "."), Message: fault.Message}}
		for _, file := range []string{pack.FamilyFile, pack.ManifestFile} {
			_, err := policy.Parse(p.WrittenPolicy(file))
			written, _ := errors.AsType[policy.Errors](err)
			if i := slices.IndexFunc(written, func(f policy.Error) bool { return f.Key == fault.Key && f.Message == fault.Message }); i >= 0 {
				found.File, found.Line = file, written[i].Line
			}
		}
		placed = append(placed, found)
	}
	return placed
}

func printCheckedPacks(cmd *cobra.Command, packs []checkedPack) error {
	table := newTable(cmd)
	for i, c := range packs {
		if i > 0 {
			fmt.Fprintln(table)
		}
		for _, warning := range c.Warnings {
			warn(cmd, "%s: %s", c.Name, warning)
		}
		for _, row := range [][2]string{
			{"Pack:", c.Name + " " + c.Version}, {"Family:", c.Family}, {"Risk:", c.Risk}, {"Arguments:", cmp.Or(strings.Join(c.Arguments, ", "), "none")},
			{"Does:", c.Does}, {"Sandbox:", c.Sandbox}, {"Timeout:", c.Timeout}, {"Reach:", cmp.Or(strings.Join(c.Reach, "; "), "no network")},
			{"Secrets:", strings.Join(c.Secrets, ", ")}, {"Files:", strings.Join(c.Files, ", ")}, {"Digest:", c.Digest},
		} {
			if row[1] != "" {
				fmt.Fprintf(table, "%s\t%s\n", row[0], escape(row[1]))
			}
		}
	}
	return table.Flush()
}
