package main

import (
	"github.com/spf13/cobra"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/backup"
	"github.com/glovebox-dev/glovebox/cmd/glovebox/cluster"
	"github.com/glovebox-dev/glovebox/cmd/glovebox/doctor"
	"github.com/glovebox-dev/glovebox/cmd/glovebox/serve"
	"github.com/glovebox-dev/glovebox/cmd/glovebox/supervisor"
)

func hostCommands() []*cobra.Command {
	return []*cobra.Command{supervisor.Up(), supervisor.Down(), supervisor.Status(), backup.Backup(), backup.Restore(), serve.Command(), cluster.Command(), serve.Join(), serve.Prepare(), doctor.Command()}
}
