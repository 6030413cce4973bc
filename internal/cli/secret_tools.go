package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
)

type credential = glovebox.Credential

var credentialView = view[*credential]{
	columns: []column[*credential]{
		{"Name", (*credential).GetName},
		{"Scope", (*credential).GetScope},
		{"Risk", (*credential).GetRisk},
		{"Hosts", func(c *credential) string { return strings.Join(c.GetHosts(), ", ") }},
		{"Updated", func(c *credential) string { return formatTime(c.GetUpdatedAt()) }},
	},
	details: []column[*credential]{{"Layer", (*credential).GetLayer}, {"Header", (*credential).GetHeader}},
}

var credentialNames = fromTools(func(ctx context.Context, tools *glovebox.Tools) []string {
	return choices(tools.ListCredentials(ctx), func(c *credential) (string, string) { return c.GetName(), c.GetScope() })
})

// inEitherLayer gives a command of the API's secrets the flag --layer, with which it does inTools instead.
func inEitherLayer(cmd *cobra.Command, inTools toolsAction) *cobra.Command {
	layer, inSandbox, secretNames := "sandbox", cmd.RunE, cmd.ValidArgsFunction
	choiceFlag(cmd, &layer, "layer", "the layer that keeps it: sandbox, or tools for a connector credential", []string{"sandbox", "tools"})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if layer == "tools" {
			return inTools.run(cmd, args)
		}
		return inSandbox(cmd, args)
	}
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if layer == "tools" && len(args) == 0 && strings.Contains(cmd.Use, "NAME") {
			return credentialNames(cmd, args, prefix)
		}
		return secretNames(cmd, args, prefix)
	}
	return cmd
}

// putCredential takes its fields from the flags that have filled a request to the API.
func putCredential(flags *gloveboxv1.PutSecretRequest) toolsAction {
	return func(cmd *cobra.Command, tools *glovebox.Tools, args []string) (err error) {
		if !cmd.Flags().Changed("host") {
			return usagef("--host is missing")
		}
		cmd.Flags().Visit(func(flag *pflag.Flag) {
			if kind, _, _ := strings.Cut(flag.Name, "-"); kind == "oauth" || kind == "vault" || kind == "aws" || kind == "swap" {
				err = usagef("--%s is only for the layer sandbox", flag.Name)
			}
		})
		if err != nil {
			return err
		}
		request := &toolsv1.PutCredentialRequest{Name: args[0], Hosts: flags.Hosts, Scope: flags.Scope, Risk: flags.Risk, Header: flags.Header}
		if request.Value, err = readSecret(cmd); err != nil {
			return err
		}
		stored, err := tools.Connectors.PutCredential(cmd.Context(), request)
		if err != nil {
			return err
		}
		return credentialView.printOne(cmd, stored)
	}
}

func listCredentials(cmd *cobra.Command, tools *glovebox.Tools, _ []string) error {
	return credentialView.printList(cmd, tools.ListCredentials(cmd.Context()))
}

func getCredential(cmd *cobra.Command, tools *glovebox.Tools, args []string) error {
	found, err := tools.Connectors.GetCredential(cmd.Context(), &toolsv1.GetCredentialRequest{Name: args[0]})
	if err != nil {
		return err
	}
	return credentialView.printOne(cmd, found)
}

func deleteCredential(cmd *cobra.Command, tools *glovebox.Tools, args []string) error {
	deleted, err := tools.Connectors.DeleteCredential(cmd.Context(), &toolsv1.DeleteCredentialRequest{Name: args[0]})
	if err != nil {
		return err
	}
	return printBrief(cmd, deleted, args[0])
}
