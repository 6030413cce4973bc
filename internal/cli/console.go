package cli

import (
	"github.com/spf13/cobra"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

func consoleCommand() *cobra.Command {
	cmd := leaf("console", "Print a link that signs a browser in to the web console, once", nil, func(cmd *cobra.Command, client *glovebox.Client, _ []string) error {
		link, err := client.Console.CreateConsoleLink(cmd.Context(), &gloveboxv1.CreateConsoleLinkRequest{})
		if err != nil {
			return err
		}
		return printBrief(cmd, link, link.GetUrl())
	})
	cmd.Long = `Print a link that signs a browser in to the web console, as this key.

The link works once, for 5 minutes. Until then, whoever has it can do what the key can.`
	cmd.Example = `  xdg-open "$(glovebox console)"`
	return cmd
}
