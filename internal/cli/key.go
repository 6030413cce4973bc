package cli

import (
	"github.com/spf13/cobra"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

type key = gloveboxv1.Key

var keyView = view[*key]{
	columns: []column[*key]{
		{"ID", (*key).GetId},
		{"Tenant", (*key).GetTenant},
		{"Role", func(k *key) string {
			if k.GetOperator() {
				return k.GetRole() + " (operator)"
			}
			if k.Ceiling != nil {
				return k.GetRole() + " (ceiling)"
			}
			return k.GetRole()
		}},
		{"Created", func(k *key) string { return formatTime(k.GetCreatedAt()) }},
		{"Revoked", func(k *key) string { return formatTime(k.GetRevokedAt()) }},
		{"Name", (*key).GetName},
	},
	details: []column[*key]{{"Key", (*key).GetKey}},
	texts:   []column[*key]{{"Ceiling", (*key).GetCeiling}},
}

func keyCommand() *cobra.Command {
	var tenant string
	list := leaf("list", "List keys, newest first", nil, func(cmd *cobra.Command, client *glovebox.Client, _ []string) error {
		return keyView.printList(cmd, client.ListKeys(cmd.Context(), tenant))
	})
	tenantFlag(list, &tenant)
	revoke := leaf("revoke", "Make a key useless", []operand{{name: "ID", complete: keyIDs}}, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		revoked, err := client.Keys.RevokeKey(cmd.Context(), &gloveboxv1.RevokeKeyRequest{Id: args[0]})
		if err != nil {
			return err
		}
		return printBrief(cmd, revoked, revoked.GetId())
	})
	return group("key", "Manage API keys", keyCreateCommand(), list, revoke)
}

func keyCreateCommand() *cobra.Command {
	request := &gloveboxv1.CreateKeyRequest{}
	cmd := leaf("create", "Make a key and print its secret, once", nil, func(cmd *cobra.Command, client *glovebox.Client, _ []string) error {
		if request.GetRole() == "" {
			return usagef("--role is missing; it is %s", either(roles))
		}
		var err error
		if request.Ceiling, err = textFromFlag(cmd, "ceiling"); err != nil {
			return err
		}
		made, err := client.CreateKey(cmd.Context(), request)
		if err != nil {
			return err
		}
		if !wantsJSON(cmd) {
			defer warn(cmd, "store the key now; it cannot be shown again")
		}
		return keyView.printOne(cmd, made)
	})
	choiceFlag(cmd, &request.Role, "role", "what the key may do: "+either(roles), roles)
	cmd.Flags().StringVar(&request.Name, "name", "", "a `NAME` to know the key by")
	cmd.Flags().String("ceiling", "", "a ceiling `FILE` that the key's tasks must fit, beside the tenant's")
	tenantFlag(cmd, &request.Tenant)
	return cmd
}

func tenantFlag(cmd *cobra.Command, name *string) {
	cmd.Flags().StringVar(name, "tenant", "", "the tenant's `NAME`; only an operator names another than its own")
	completeFlag(cmd, "tenant", tenantNames)
}
