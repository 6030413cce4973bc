package storetest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox-dev/glovebox/internal/postgres"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
)

// Database is the API's schema on a real PostgreSQL.
type Database struct {
	*store.Store
	// SQL reaches what the store's statements do not.
	SQL *pgxpool.Pool
	// SuperuserURL admits this process's user, without a password.
	SuperuserURL string
}

// NewDatabase starts a cluster that ends with the test.
func NewDatabase(t testing.TB) Database {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir, err := os.MkdirTemp("", "pg") // A test's own folder is too long for a socket's path.
	check(err)
	t.Cleanup(func() { check(os.RemoveAll(dir)) })
	sockets := filepath.Join(dir, "s")
	cluster, err := postgres.Start(t.Context(), postgres.Config{DataDir: filepath.Join(dir, "data"), SocketDir: sockets})
	check(err)
	t.Cleanup(func() { check(cluster.Stop()) })
	url, err := cluster.Database(t.Context(), "api")
	check(err)
	d := Database{SuperuserURL: "postgres://cluster_owner@/postgres?sslmode=disable&host=" + sockets}
	d.Store, err = store.Open(t.Context(), url)
	check(err)
	t.Cleanup(d.Close)
	d.SQL, err = pgxpool.New(t.Context(), url)
	check(err)
	t.Cleanup(d.SQL.Close)
	return d
}

// Exec runs a statement, and fails the test if it fails.
func (d Database) Exec(t testing.TB, statement string, args ...any) {
	t.Helper()
	if _, err := d.SQL.Exec(t.Context(), statement, args...); err != nil {
		t.Fatal(err)
	}
}

// Count counts the rows of `TABLE WHERE …`.
func (d Database) Count(t testing.TB, from string, args ...any) (count int) {
	t.Helper()
	if err := d.SQL.QueryRow(t.Context(), "SELECT count(*) FROM "+from, args...).Scan(&count); err != nil {
		t.Fatal(err)
	}
	return count
}
