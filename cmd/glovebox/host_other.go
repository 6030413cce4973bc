//go:build !linux

package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

func hostCommands() []*cobra.Command {
	var commands []*cobra.Command
	for _, name := range []string{"up", "down", "status", "backup", "restore", "serve", "cluster", "join", "doctor"} {
		commands = append(commands, &cobra.Command{
			Use:                name,
			Short:              "Needs Linux",
			DisableFlagParsing: true,
			RunE: func(*cobra.Command, []string) error {
				return fmt.Errorf("`glovebox %s` needs Linux; to use a Glovebox that runs elsewhere, set GLOVEBOX_URL and GLOVEBOX_KEY", name)
			},
		})
	}
	return commands
}
