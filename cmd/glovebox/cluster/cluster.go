// Package cluster is `glovebox cluster`, which makes a cell's credentials and renews them. It calls nothing.
package cluster

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/glovebox-dev/glovebox/internal/identity"
)

// Command returns `glovebox cluster`.
func Command() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cluster init|renew",
		Short: "Make the credentials of a cell's services, offline",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return errors.New("name a command: init or renew") },
	}
	cmd.AddCommand(
		subcommand("init", "Make a cell's authority, and a folder for each service's --identity", create,
			"Copy each folder to the machines of its service. Keep %[1]s/"+authorityFile+" off all of them."),
		subcommand("renew", "Give the services new certificates, and extend the authority", renew,
			"Copy each folder of %[1]s to the machines of its service, and restart the replicas one at a time."),
	)
	return cmd
}

func subcommand(name, short string, do func(dir string, now time.Time) error, next string) *cobra.Command {
	return &cobra.Command{
		Use: name + " DIR", Short: short, Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			now := time.Now()
			if err := do(args[0], now); err != nil {
				return err
			}
			expires := now.Add(identity.ServiceLife).UTC().Format(time.RFC3339)
			if asJSON, _ := cmd.Flags().GetBool("json"); asJSON {
				return json.NewEncoder(cmd.OutOrStdout()).Encode(map[string]string{"expires_at": expires})
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), next+"\nThe certificates last until %[2]s; run `glovebox cluster renew %[1]s` before then.\n", args[0], expires)
			return err
		},
	}
}
