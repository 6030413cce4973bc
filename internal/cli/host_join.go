package cli

import (
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

func hostTokenCommand() *cobra.Command {
	var ttl duration
	request := &gloveboxv1.CreateHostTokenRequest{}
	cmd := leaf("token", "Print a token with which one host can join the cell, once", nil, func(cmd *cobra.Command, client *glovebox.Client, _ []string) error {
		if err := refuseEmpty(cmd, "host-id"); err != nil {
			return err
		}
		if ttl > 0 {
			request.Ttl = durationpb.New(time.Duration(ttl))
		}
		token, err := client.Fleet.CreateHostToken(cmd.Context(), request)
		if err != nil {
			return err
		}
		return printBrief(cmd, token, token.GetToken())
	})
	cmd.Flags().StringVar(&request.Host, "host-id", "", "the only `NAME` that the host may take (default: any that is free)")
	cmd.Flags().Var(&ttl, "ttl", "how long the token can be used, up to 24h (default 15m)")
	return cmd
}

func hostRemoveCommand() *cobra.Command {
	return leaf("remove", "Shut a host out of the cell; its sandboxes are lost, so drain it first", []operand{hostID}, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		removed, err := client.Fleet.RemoveHost(cmd.Context(), &gloveboxv1.RemoveHostRequest{Host: args[0]})
		if err != nil {
			return err
		}
		return printBrief(cmd, removed, args[0])
	})
}
