package main

import (
	"github.com/spf13/cobra"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/doctor"
	"github.com/glovebox-dev/glovebox/cmd/glovebox/serve"
	"github.com/glovebox-dev/glovebox/cmd/glovebox/supervisor"
)

func hostCommands() []*cobra.Command {
	return []*cobra.Command{supervisor.Up(), supervisor.Down(), supervisor.Status(), serve.Command(), serve.Prepare(), doctor.Command()}
}
