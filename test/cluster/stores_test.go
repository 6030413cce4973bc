package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/serve"
	"github.com/glovebox-dev/glovebox/internal/postgres"
	"github.com/glovebox-dev/glovebox/test/stack"
	"github.com/glovebox-dev/glovebox/test/vaulttest"
)

const nobody = 65534

const databases = `
CREATE ROLE api LOGIN;
CREATE ROLE gate LOGIN;
CREATE ROLE tools LOGIN;
CREATE ROLE ledger LOGIN;
CREATE ROLE ledger_owner LOGIN;
CREATE DATABASE api OWNER api;
CREATE DATABASE gate OWNER gate;
CREATE DATABASE tools OWNER tools;
CREATE DATABASE ledger OWNER ledger_owner;
`

// startPostgres returns what gives the variable with which a role reaches a database.
func (c *cluster) startPostgres(t *testing.T) func(role, database string) string {
	bin, err := postgres.Find()
	stack.Check(t, err)
	m, data := c.machines("postgres")[0], c.path("postgres")
	stack.Check(t, os.Mkdir(data, 0o700))
	stack.Check(t, os.Chown(data, nobody, nobody))
	unprivileged := func(program string, args ...string) []string {
		return append([]string{"setpriv", "--reuid", strconv.Itoa(nobody), "--regid", strconv.Itoa(nobody), "--clear-groups", filepath.Join(bin, program), "-D", data}, args...)
	}
	feed(t, "", unprivileged("initdb", "--username", "owner", "--no-sync", "--encoding", "UTF8", "--locale", "C")...)
	stack.Check(t, os.WriteFile(filepath.Join(data, "pg_hba.conf"), []byte("host all all samenet trust\n"), 0o600))
	// A killed server loses nothing that it has written, synced or not. It leaves no file in /dev/shm with mmap.
	start(t, c.add(&part{
		name: m.name, machine: m, forks: true, readyText: "ready to accept connections",
		args: unprivileged("postgres", "-h", m.address, "-k", "", "--fsync=off", "--jit=off", "--max_connections=300", "--dynamic_shared_memory_type=mmap"),
	}))
	owner, err := pgx.Connect(t.Context(), "postgres://owner@"+m.at(5432)+"/postgres?sslmode=disable")
	stack.Check(t, err)
	defer owner.Close(t.Context())
	for statement := range strings.Lines(strings.TrimSpace(databases)) {
		_, err := owner.Exec(t.Context(), statement)
		stack.Check(t, err)
	}
	return func(role, database string) string {
		return fmt.Sprintf("%s=postgres://%s@%s/%s?sslmode=disable", serve.DatabaseURLEnv, role, m.at(5432), database)
	}
}

func (c *cluster) startVault(t *testing.T) *vaulttest.Server {
	m := c.machines("vault")[0]
	server, cmd := vaulttest.Prepare(t, m.at(8200), fmt.Sprintf("storage \"file\" { path = %q }", c.path("vault")))
	p := c.add(&part{name: m.name, machine: m, args: cmd.Args, env: cmd.Env, readyText: "Vault server started"})
	start(t, p)
	server.Initialize(t)
	p.prepare = func(t *testing.T) { server.Unseal(t) }
	return server
}
