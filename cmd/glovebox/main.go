// Command glovebox is the client, and on Linux also the services and their supervisor.
package main

import (
	"os"

	_ "github.com/glovebox-dev/glovebox/cmd/glovebox/headstart"
	"github.com/glovebox-dev/glovebox/internal/cli"
)

// version is set by the linker.
var version = "dev"

func main() {
	os.Exit(cli.Main(version, hostCommands()...))
}
