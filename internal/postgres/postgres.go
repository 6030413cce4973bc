// Package postgres runs a private PostgreSQL cluster from the system's binaries.
//
// The cluster listens on a Unix socket only and ends with the process that
// started it. The server is handed its folders as open descriptors, so their
// parents need not admit the account that it runs as.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"
)

const (
	socketName = ".s.PGSQL.5432"
	// maxSocketPath is the size of sockaddr_un's path, less its terminator.
	maxSocketPath = 107
	// stopPatience is how long the final checkpoint may take. The next start recovers from a harder stop.
	stopPatience = 20 * time.Second
)

// settings favour small, frequent, durable commits.
var settings = []string{
	"listen_addresses=",
	"port=5432",
	"unix_socket_directories=" + inheritedSockets,
	"hba_file=" + inheritedData + "/" + accessFile,
	"ident_file=" + inheritedData + "/" + identFile,
	"password_encryption=scram-sha-256",
	"fsync=on",
	"synchronous_commit=on",
	"jit=off",
	"wal_level=minimal",
	"max_wal_senders=0",
	"max_connections=200",
	"max_parallel_workers_per_gather=0",
	// A checkpoint takes minutes, and would keep every file that it writes open until its end.
	"max_files_per_process=128",
	"random_page_cost=1.1",
	"log_checkpoints=off",
	// A statement may hold a password or a tenant's data.
	"log_min_error_statement=panic",
}

// Config says where a cluster lives. Both folders are made if missing.
type Config struct {
	// DataDir holds the cluster, and nothing else.
	DataDir string
	// SocketDir holds the socket, and nothing else. It is given to the server's
	// account. Its group and mode (0700 if new) decide who else can connect.
	SocketDir string
	// Log receives the server's log. By default it is only quoted in errors.
	Log io.Writer
}

// Cluster is a running PostgreSQL server.
type Cluster struct {
	socketDir string
	server    *process

	mu   sync.Mutex
	urls map[string]string // by database
}

// Start starts the cluster in config.DataDir, which it first makes if there is
// none, and returns when it accepts connections. ctx bounds only the start.
func Start(ctx context.Context, config Config) (*Cluster, error) {
	if config.DataDir == "" || config.SocketDir == "" {
		return nil, errors.New("PostgreSQL needs a data folder and a socket folder")
	}
	socketDir, err := filepath.Abs(config.SocketDir)
	if err != nil {
		return nil, err
	}
	if len(filepath.Join(socketDir, socketName)) > maxSocketPath {
		return nil, fmt.Errorf("%s is too long a path for PostgreSQL's socket; choose a shorter one", socketDir)
	}
	site, err := openSite(ctx, config.DataDir, socketDir)
	if err != nil {
		return nil, fmt.Errorf("prepare PostgreSQL's folders: %w", err)
	}
	defer site.close()

	major, err := site.majorVersion()
	isNew := errors.Is(err, fs.ErrNotExist)
	if err != nil && !isNew {
		return nil, err
	}
	bin, err := findBinaries(major)
	if err != nil {
		return nil, err
	}
	if isNew {
		if err := site.initialize(ctx, bin); err != nil {
			return nil, fmt.Errorf("make the PostgreSQL cluster in %s: %w", config.DataDir, err)
		}
	}
	if err := site.prepare(); err != nil {
		return nil, fmt.Errorf("prepare PostgreSQL's folders: %w", err)
	}

	args := []string{"-D", inheritedData + "/" + clusterFolder}
	for _, setting := range settings {
		args = append(args, "-c", setting)
	}
	server, err := site.start(filepath.Join(bin, "postgres"), args, syscall.SIGQUIT, config.Log)
	if err != nil {
		return nil, err
	}
	cluster := &Cluster{socketDir: socketDir, server: server, urls: map[string]string{}}
	if err := cluster.awaitReady(ctx); err != nil {
		_ = cluster.Stop()
		return nil, fmt.Errorf("start PostgreSQL in %s: %w", config.DataDir, err)
	}
	return cluster, nil
}

func (c *Cluster) awaitReady(ctx context.Context) error {
	for {
		conn, err := c.connect(ctx)
		if err == nil {
			return conn.Close(ctx)
		}
		if refusedForGood(err) {
			return err
		}
		select {
		case <-c.server.done:
			return c.server.failure()
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(15 * time.Millisecond):
		}
	}
}

// PID is the server's process id.
func (c *Cluster) PID() int { return c.server.cmd.Process.Pid }

// Done is closed when the server has ended, for whatever reason.
func (c *Cluster) Done() <-chan struct{} { return c.server.done }

// Stop cuts the open connections and waits for the server to end. It returns
// an error if the server did not end cleanly. Calling it again is harmless.
func (c *Cluster) Stop() error {
	for _, signal := range []os.Signal{syscall.SIGINT, syscall.SIGQUIT, syscall.SIGKILL} {
		_ = c.server.cmd.Process.Signal(signal)
		select {
		case <-c.server.done:
			if c.server.err != nil {
				return c.server.failure()
			}
			return nil
		case <-time.After(stopPatience):
		}
	}
	return fmt.Errorf("PostgreSQL (process %d) does not end", c.PID())
}
