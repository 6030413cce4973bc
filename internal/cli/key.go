package cli

import (
	"strings"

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
			if k.GetMemberId() != "" {
				return k.GetRole() + " (member)"
			}
			if k.Ceiling != nil {
				return k.GetRole() + " (ceiling)"
			}
			return k.GetRole()
		}},
		{"Owner", (*key).GetOwner},
		{"Cleared", func(k *key) string { return strings.Join(k.GetCleared(), ",") }},
		{"Created", func(k *key) string { return formatTime(k.GetCreatedAt()) }},
		{"Stopped", func(k *key) string { return formatTime(k.GetStoppedAt()) }},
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
	id := []operand{{name: "ID", complete: keyIDs}}
	revoke := leaf("revoke", "Make a key useless", id, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		revoked, err := client.Keys.RevokeKey(cmd.Context(), &gloveboxv1.RevokeKeyRequest{Id: args[0]})
		if err != nil {
			return err
		}
		return printBrief(cmd, revoked, revoked.GetId())
	})
	stop := leaf("stop", "Kill a key's sandboxes, void its grants and refuse it new work", id, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		stopped, err := client.Keys.StopKey(cmd.Context(), &gloveboxv1.StopKeyRequest{Id: args[0]})
		if err != nil {
			return err
		}
		return printBrief(cmd, stopped, stopped.GetId())
	})
	resume := leaf("resume", "Let a stopped key work again", id, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		resumed, err := client.Keys.ResumeKey(cmd.Context(), &gloveboxv1.ResumeKeyRequest{Id: args[0]})
		if err != nil {
			return err
		}
		return printBrief(cmd, resumed, resumed.GetId())
	})
	return group("key", "Manage API keys", keyCreateCommand(), list, revoke, stop, resume)
}

func keyCreateCommand() *cobra.Command {
	request := &gloveboxv1.CreateKeyRequest{}
	cmd := leaf("create", "Make a key and print its secret, once", nil, func(cmd *cobra.Command, client *glovebox.Client, _ []string) error {
		if request.GetRole() == "" {
			return usagef("--role is missing; it is %s", either(roles))
		}
		// An unset shell variable must not give the key to its maker, whom the two-person rule would then take it for.
		if request.GetOwner() == "" && cmd.Flags().Changed("owner") {
			return usagef(`--owner cannot be ""; leave it out for your own key's owner`)
		}
		for i, label := range request.GetCleared() {
			request.Cleared[i] = strings.ToLower(label)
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
	cmd.Flags().StringVar(&request.Owner, "owner", "", "the `PERSON` whom it belongs to; only an operator names another (default your key's owner)")
	cmd.Flags().StringSliceVar(&request.Cleared, "cleared", nil, "let it read the output of tasks with this `LABEL`, or '*' for all (repeatable)")
	completeFlag(cmd, "owner", cobra.NoFileCompletions)
	completeFlag(cmd, "cleared", oneOf("pii", "confidential"))
	cmd.Flags().String("ceiling", "", "a ceiling `FILE` that the key's tasks must fit, beside the tenant's")
	tenantFlag(cmd, &request.Tenant)
	return cmd
}

func tenantFlag(cmd *cobra.Command, name *string) {
	cmd.Flags().StringVar(name, "tenant", "", "the tenant's `NAME`; only an operator names another than its own")
	completeFlag(cmd, "tenant", tenantNames)
}

func keyFilterFlag(cmd *cobra.Command, id *string) {
	cmd.Flags().StringVar(id, "key", "", "only those of the key with this `ID`")
	completeFlag(cmd, "key", keyIDs)
}
