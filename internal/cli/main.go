// Package cli is the client side of the glovebox command. It reaches Glovebox only through the Go SDK.
//
// Results go to standard output and all else to standard error. Text that a
// sandbox chose is escaped wherever the CLI prints it; a command's own output
// and a file's content pass unchanged.
package cli

import (
	"fmt"
	"os"
	"runtime"
	"slices"

	"github.com/spf13/cobra"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
)

// Main runs the command line and returns its exit code. The commands in extra join the client's own.
func Main(version string, extra ...*cobra.Command) int {
	command, err := newRoot(version, extra).ExecuteC()
	return report(os.Stderr, command, err)
}

func newRoot(version string, extra []*cobra.Command) *cobra.Command {
	root := group("glovebox", "Run code in sandboxes")
	root.Long = `Glovebox runs code in sandboxes.

Commands call the instance at GLOVEBOX_URL with the key in GLOVEBOX_KEY. Without
those they use the local instance, whose data is in GLOVEBOX_DATA or /var/lib/glovebox.`
	root.Example = `  glovebox run --isolation process -- python3 -c 'print(6*7)'`
	root.Version = version
	root.SilenceUsage, root.SilenceErrors = true, true
	root.PersistentFlags().Bool("json", false, "print the API's reply as JSON")
	root.SetFlagErrorFunc(flagError)

	for _, section := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Run code:", []*cobra.Command{runCommand(), sandboxCommand(), snapshotCommand(), volumeCommand(), previewCommand(), kernelCommand(), runsCommand(), taskCommand(), policyCommand(), inputCommand(), eventsCommand()}},
		{"Give agents tools:", []*cobra.Command{packCommand(), mcpCommand(), e2bCommand()}},
		{"Decide at the gate:", []*cobra.Command{approvalCommand(), artifactCommand(), ruleCommand()}},
		{"Audit and bill:", []*cobra.Command{auditCommand(), usageCommand(), invoiceCommand(), pricesCommand()}},
		{"Manage access and hosts:", []*cobra.Command{consoleCommand(), tenantCommand(), keyCommand(), memberCommand(), secretCommand(), webhookCommand(), templateCommand(), hostCommand()}},
		{"Operate an instance:", extra},
	} {
		if len(section.commands) > 0 {
			root.AddGroup(&cobra.Group{ID: section.title, Title: section.title})
		}
		for _, command := range section.commands {
			command.GroupID = section.title
			root.AddCommand(command)
		}
	}
	root.AddCommand(versionCommand(version))
	root.PersistentPreRun = prepareCompletion
	tightenBuiltIns(root)
	markUsageErrors(extra)
	return root
}

// tightenBuiltIns makes cobra's `help` and `completion` fail on a name they do not know.
func tightenBuiltIns(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		switch command.Name() {
		case "completion":
			command.Args, command.RunE = cobra.ArbitraryArgs, chooseCommand
		case "help":
			command.Args = func(_ *cobra.Command, args []string) error {
				if found, rest, _ := root.Find(args); len(rest) > 0 && found.HasSubCommands() {
					return unknownCommand(found, rest[0])
				}
				return nil
			}
		}
	}
}

// markUsageErrors gives commands from elsewhere the exit code and the hint of the client's own.
func markUsageErrors(commands []*cobra.Command) {
	for _, command := range commands {
		if check := command.Args; check != nil {
			command.Args = func(cmd *cobra.Command, args []string) error {
				if err := check(cmd, args); err != nil {
					return usageError{err}
				}
				return nil
			}
		}
		markUsageErrors(command.Commands())
	}
}

// group is a command that only holds others. Unlike cobra's default, it fails on a name it does not know.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{
		Use:                        name,
		Short:                      short,
		Args:                       cobra.ArbitraryArgs,
		SuggestionsMinimumDistance: 2,
		RunE:                       chooseCommand,
	}
	// A mistyped name is the better thing to report than the flags that follow it.
	parent.Flags().SetInterspersed(false)
	parent.AddCommand(commands...)
	return parent
}

// chooseCommand runs when no command of a group was named.
func chooseCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return cmd.Help()
	}
	return unknownCommand(cmd, args[0])
}

func unknownCommand(parent *cobra.Command, name string) error {
	if near := parent.SuggestionsFor(name); len(near) > 0 {
		return usagef("unknown command %q; did you mean %q?", name, near[0])
	}
	return usagef("unknown command %q", name)
}

// action is the body of a command that calls the API.
type action func(cmd *cobra.Command, client *glovebox.Client, args []string) error

// operand is one positional argument.
type operand struct {
	name     string
	complete cobra.CompletionFunc
	optional bool
}

// leaf is a command that takes exactly the given operands and calls the API.
func leaf(name, short string, operands []operand, do action) *cobra.Command {
	for _, o := range operands {
		if o.optional {
			name += " [" + o.name + "]"
		} else {
			name += " " + o.name
		}
	}
	return &cobra.Command{
		Use:   name,
		Short: short,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > len(operands) {
				return usagef("unexpected argument %q", args[len(operands)])
			}
			if len(args) < len(operands) && !operands[len(args)].optional {
				return usagef("%s is missing", operands[len(args)].name)
			}
			if i := slices.Index(args, ""); i >= 0 {
				return usagef("%s is empty", operands[i].name)
			}
			return nil
		},
		ValidArgsFunction: func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
			if len(args) >= len(operands) || operands[len(args)].complete == nil {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return operands[len(args)].complete(cmd, args, prefix)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			client, err := connectAPI()
			if err != nil {
				return err
			}
			return do(cmd, client, args)
		},
	}
}

func connectAPI() (*glovebox.Client, error) { return glovebox.New(glovebox.Options{}) }

func versionCommand(version string) *cobra.Command {
	command := leaf("version", "Print this program's version", nil, nil)
	command.RunE = func(cmd *cobra.Command, _ []string) error {
		platform := runtime.GOOS + "/" + runtime.GOARCH
		if wantsJSON(cmd) {
			return printJSON(cmd, map[string]string{"version": version, "go": runtime.Version(), "platform": platform})
		}
		_, err := fmt.Fprintf(cmd.OutOrStdout(), "glovebox %s (%s, %s)\n", version, runtime.Version(), platform)
		return err
	}
	return command
}
