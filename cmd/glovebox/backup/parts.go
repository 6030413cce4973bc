package backup

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/instance"
	"github.com/glovebox-dev/glovebox/internal/postgres"
	"github.com/glovebox-dev/glovebox/services/api"
	"github.com/glovebox-dev/glovebox/services/gate"
	"github.com/glovebox-dev/glovebox/services/ledger"
	"github.com/glovebox-dev/glovebox/services/tools"
)

// What a backup reads of a data folder.
const (
	postgresFolder = "postgres"
	bucketsFolder  = "artifacts"
	spoolFolder    = "host/spool"
)

// keyPatterns match the files that hold keys.
var keyPatterns = []string{"*.key", "ledger/*", "egress/*"}

func isKey(name string) bool {
	for _, pattern := range keyPatterns {
		if matches, _ := path.Match(pattern, name); matches {
			return true
		}
	}
	return false
}

// databases has the ledger's last, so that an event which has left an outbox is in the log.
var databases = []string{"tools", "api", "gate", "ledger"}

var migrations = map[string]fs.FS{"tools": tools.Migrations(), "api": api.Migrations(), "gate": gate.Migrations(), "ledger": ledger.Migrations()}

// withPostgres runs the cluster of a data folder that has been claimed, for as long as use does. No service can reach it.
func withPostgres(ctx context.Context, home instance.Instance, use func(cluster *postgres.Cluster, sockets string) error) error {
	sockets, err := os.MkdirTemp("", "glovebox-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(sockets)
	cluster, err := postgres.Start(ctx, postgres.Config{DataDir: home.DataPath(postgresFolder), SocketDir: sockets})
	if err != nil {
		return err
	}
	return errors.Join(use(cluster, sockets), cluster.Stop())
}
