package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

type secret = gloveboxv1.Secret

var secretView = view[*secret]{
	columns: []column[*secret]{
		{"Name", (*secret).GetName},
		{"Kind", (*secret).GetKind},
		{"Scope", (*secret).GetScope},
		{"Risk", (*secret).GetRisk},
		{"Hosts", func(s *secret) string { return strings.Join(s.GetHosts(), ", ") }},
		{"Updated", func(s *secret) string { return formatTime(s.GetUpdatedAt()) }},
	},
	details: []column[*secret]{
		{"Header", (*secret).GetHeader},
		{"Swapped in", func(s *secret) string { return strings.Join(s.GetSwapIn(), ", ") }},
		{"Token URL", func(s *secret) string { return s.GetOauth().GetTokenUrl() }},
		{"Client ID", func(s *secret) string { return s.GetOauth().GetClientId() }},
		{"OAuth scopes", func(s *secret) string { return strings.Join(s.GetOauth().GetScopes(), " ") }},
		{"Vault path", func(s *secret) string { return s.GetVault().GetPath() }},
		{"Vault field", func(s *secret) string { return s.GetVault().GetField() }},
		{"AWS region", func(s *secret) string { return s.GetAws().GetRegion() }},
		{"AWS service", func(s *secret) string { return s.GetAws().GetService() }},
		{"Access key ID", func(s *secret) string { return s.GetAws().GetAccessKeyId() }},
	},
}

var secretOperand = []operand{{name: "NAME", complete: fromAPI(func(ctx context.Context, client *glovebox.Client) []string {
	return choices(client.ListSecrets(ctx), func(s *secret) (string, string) { return s.GetName(), s.GetScope() })
})}}

func secretCommand() *cobra.Command {
	list := leaf("list", "List secrets by name", nil, func(cmd *cobra.Command, client *glovebox.Client, _ []string) error {
		return secretView.printList(cmd, client.ListSecrets(cmd.Context()))
	})
	get := leaf("get", "Show where a secret belongs, but never its value", secretOperand, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		found, err := client.Secrets.GetSecret(cmd.Context(), &gloveboxv1.GetSecretRequest{Name: args[0]})
		if err != nil {
			return err
		}
		return secretView.printOne(cmd, found)
	})
	remove := leaf("delete", "Erase a secret and take it from live sandboxes", secretOperand, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		deleted, err := client.Secrets.DeleteSecret(cmd.Context(), &gloveboxv1.DeleteSecretRequest{Name: args[0]})
		if err != nil {
			return err
		}
		return printBrief(cmd, deleted, args[0])
	})
	return group("secret", "Manage the credentials that sandboxes and packs use without seeing them",
		secretPutCommand(), inEitherLayer(list, listCredentials), inEitherLayer(get, getCredential), inEitherLayer(remove, deleteCredential))
}
