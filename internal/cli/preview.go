package cli

import (
	"time"

	"github.com/spf13/cobra"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

var previewView = view[*glovebox.Preview]{columns: []column[*glovebox.Preview]{
	{"ID", (*glovebox.Preview).GetId},
	{"Port", func(p *glovebox.Preview) string { return formatNumber(p.GetPort()) }},
	{"Origin", (*glovebox.Preview).GetOrigin},
	{"Expires", func(p *glovebox.Preview) string { return formatTime(p.GetExpiresAt()) }},
}}

func previewCommand() *cobra.Command {
	sandbox := operand{name: "SANDBOX", complete: sandboxIDs}
	var ttl duration
	create := leaf("create", "Make a private URL to a port and print it, once", []operand{sandbox, {name: "PORT"}}, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		port, err := parsePort(args[1])
		if err != nil {
			return err
		}
		preview, err := client.Sandbox(args[0]).Preview(cmd.Context(), port, glovebox.PreviewOptions{TTL: time.Duration(ttl)})
		if err != nil {
			return err
		}
		return printBrief(cmd, preview, preview.GetUrl())
	})
	create.Example = `  xdg-open "$(glovebox preview create "$id" 5173)"`
	create.Flags().Var(&ttl, "ttl", "how long the URL works, if the sandbox lives so long (default 1h)")
	list := leaf("list", "List a sandbox's previews, newest first", []operand{sandbox}, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		return previewView.printList(cmd, client.Sandbox(args[0]).Previews(cmd.Context()))
	})
	remove := leaf("delete", "Make a preview's URL useless, and cut its connections", []operand{{name: "ID"}}, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		if err := client.DeletePreview(cmd.Context(), args[0]); err != nil {
			return err
		}
		return printBrief(cmd, &gloveboxv1.DeletePreviewResponse{}, args[0])
	})
	return group("preview", "Open a sandbox's web servers in a browser", create, list, remove)
}
