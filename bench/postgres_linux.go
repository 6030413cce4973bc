package main

import (
	"context"
	"os"

	"github.com/glovebox-dev/glovebox/internal/postgres"
)

// withPostgres gives use a server of its own, and a scratch folder.
func withPostgres(ctx context.Context, use func(ctx context.Context, cluster *postgres.Cluster, dir string) error) error {
	dir, err := os.MkdirTemp("", "glovebox-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := os.Chmod(dir, 0o755); err != nil {
		return err
	}
	cluster, err := postgres.Start(ctx, postgres.Config{DataDir: dir + "/data", SocketDir: dir + "/socket"})
	if err != nil {
		return err
	}
	defer func() { _ = cluster.Stop() }()
	return use(ctx, cluster, dir)
}
