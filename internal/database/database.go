// Package database opens a service's own PostgreSQL database.
package database

import (
	"context"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"

	"github.com/glovebox-dev/glovebox/internal/pace"
)

const defaultConnections = 16

// connectionLife, and up to as much again, is how long a connection is used. The server keeps
// a plan for each statement and a file for each table that it has met, until it ends.
const connectionLife = 3 * time.Minute

// sessionSettings keep prepared statements on their indexes. A plan made while
// a table was small would otherwise go on scanning it while a burst fills it.
const sessionSettings = `SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off;
	SET plan_cache_mode = force_generic_plan; ` + lockSettings

// lockSettings have the server end the session of a replica that is paused or cut off, and so free its locks.
// The TCP settings cover one that stopped in the middle of a statement.
const lockSettings = `SET idle_in_transaction_session_timeout = '30s'; SET tcp_user_timeout = '15s';
	SET tcp_keepalives_idle = '5s'; SET tcp_keepalives_interval = '2s'; SET tcp_keepalives_count = 5`

// Open connects, waiting for a server that is away, and applies what is new in the folder `migrations` of files. Several replicas may do so at once.
func Open(ctx context.Context, url string, files fs.FS) (*pgxpool.Pool, error) {
	pool, err := Connect(ctx, url)
	if err != nil {
		return nil, err
	}
	if err := migrate(ctx, pool.Config().ConnConfig, files); err != nil {
		pool.Close()
		return nil, fmt.Errorf("migrate the database: %w", err)
	}
	return pool, nil
}

// Connect is [Open] for a role that may not change the schema.
func Connect(ctx context.Context, url string) (*pgxpool.Pool, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, fmt.Errorf("read the database URL: %w", err)
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = defaultConnections
	}
	if !strings.Contains(url, "pool_max_conn_lifetime") {
		config.MaxConnLifetime, config.MaxConnLifetimeJitter = connectionLife, connectionLife
	}
	config.ConnConfig.DialFunc = new(servers).dial
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, sessionSettings)
		return err
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("connect to the database: %w", err)
	}
	if err := pace.Await(ctx, "the database", away, func() error { return pool.Ping(ctx) }); err != nil {
		pool.Close()
		return nil, fmt.Errorf("connect to the database: %w", err)
	}
	return pool, nil
}

func migrate(ctx context.Context, config *pgx.ConnConfig, migrations fs.FS) error {
	conn := stdlib.OpenDB(*config, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		// The lock of a migration is the session's, and is held between transactions too.
		_, err := conn.Exec(ctx, lockSettings+`; SELECT set_config(name, '30s', false) FROM pg_settings WHERE name = 'idle_session_timeout'`)
		return err
	}))
	defer conn.Close()
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	const everySecond, forFiveMinutes = 1, 300
	locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(everySecond, forFiveMinutes))
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectPostgres, conn, files, goose.WithSessionLocker(locker))
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}
