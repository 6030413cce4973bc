package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

type webhook = gloveboxv1.Webhook

var webhookView = view[*webhook]{
	columns: []column[*webhook]{
		{"ID", (*webhook).GetId},
		{"URL", (*webhook).GetUrl},
		{"Events", func(w *webhook) string { return cmp.Or(strings.Join(w.GetEvents(), ","), "all") }},
		{"Backlog", func(w *webhook) string { return formatNumber(w.GetBacklog()) }},
		{"Dropped", func(w *webhook) string { return formatNumber(w.GetDropped()) }},
		{"Delivered", func(w *webhook) string { return formatTime(w.GetLastDeliveredAt()) }},
		{"Last error", (*webhook).GetLastError},
	},
	details: []column[*webhook]{{"Secret", (*webhook).GetSecret}},
}

var webhookIDs = fromAPI(func(ctx context.Context, client *glovebox.Client) []string {
	return choices(client.ListWebhooks(ctx), func(w *webhook) (string, string) { return w.GetId(), "made " + formatTime(w.GetCreatedAt()) })
})

func webhookCommand() *cobra.Command {
	list := leaf("list", "List webhooks, newest first", nil, func(cmd *cobra.Command, client *glovebox.Client, _ []string) error {
		return webhookView.printList(cmd, client.ListWebhooks(cmd.Context()))
	})
	remove := leaf("delete", "Stop posting, and drop what has not been delivered", []operand{{name: "ID", complete: webhookIDs}}, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		deleted, err := client.Webhooks.DeleteWebhook(cmd.Context(), &gloveboxv1.DeleteWebhookRequest{Id: args[0]})
		if err != nil {
			return err
		}
		return printBrief(cmd, deleted, args[0])
	})
	return group("webhook", "Have the tenant's events posted to your servers", webhookCreateCommand(), list, remove)
}

func webhookCreateCommand() *cobra.Command {
	var events []string
	cmd := leaf("create", "Make a webhook and print the secret that signs it, once", []operand{{name: "URL"}}, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		// An unset shell variable must not subscribe to everything.
		if len(events) == 0 && cmd.Flags().Changed("event") {
			return usagef(`--event cannot be ""; leave it out for all events`)
		}
		made, err := client.CreateWebhook(cmd.Context(), &gloveboxv1.CreateWebhookRequest{Url: args[0], Events: events})
		if err != nil {
			return err
		}
		if !wantsJSON(cmd) {
			defer warn(cmd, "store the secret now; it cannot be shown again")
		}
		return webhookView.printOne(cmd, made)
	})
	cmd.Example = `  glovebox webhook create https://hooks.corp.example/glovebox --event 'approval.*'`
	cmd.Flags().StringSliceVar(&events, "event", nil, "post only events of this `TYPE`, such as approval.requested or 'sandbox.*' (repeatable)")
	completeFlag(cmd, "event", oneOf(
		"approval.requested", "approval.approved", "approval.denied", "approval.expired", "approval.voided",
		"grant.spent", "write.answered", "write.unknown", "rules.put",
		"artifact.staged", "artifact.promoted", "artifact.rejected",
		"sandbox.created", "sandbox.ended", "run.started", "run.finished", "tool.called", "tool.finished", "key.revoked"))
	return cmd
}
