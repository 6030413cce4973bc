package postgres_test

import (
	"bufio"
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/glovebox-dev/glovebox/internal/postgres"
)

// parentEnv makes the test binary a parent that starts a cluster and waits to be killed.
const parentEnv = "POSTGRES_TEST_PARENT"

func TestMain(m *testing.M) {
	if dir := os.Getenv(parentEnv); dir != "" {
		cluster, err := postgres.Start(context.Background(), configIn(dir))
		if err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		fmt.Println(cluster.PID())
		<-cluster.Done()
		os.Exit(1)
	}
	os.Exit(m.Run())
}

func configIn(dir string) postgres.Config {
	return postgres.Config{DataDir: filepath.Join(dir, "data"), SocketDir: filepath.Join(dir, "s")}
}

// privateDir is a folder that the server's account cannot enter.
func privateDir(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "pg")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, config postgres.Config) *postgres.Cluster {
	t.Helper()
	cluster, err := postgres.Start(t.Context(), config)
	must(t, err)
	t.Cleanup(func() { _ = cluster.Stop() })
	return cluster
}

func connect(t *testing.T, cluster *postgres.Cluster, name string) *pgx.Conn {
	t.Helper()
	address, err := cluster.Database(t.Context(), name)
	must(t, err)
	conn, err := pgx.Connect(t.Context(), address)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func value(t *testing.T, conn *pgx.Conn, query string) (text string) {
	t.Helper()
	must(t, conn.QueryRow(t.Context(), query).Scan(&text))
	return text
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want an error with %q", err, part)
	}
}

func TestRoleIsConfinedToItsDatabase(t *testing.T) {
	cluster := start(t, configIn(privateDir(t)))
	conn := connect(t, cluster, "first")
	connect(t, cluster, "second")
	for query, want := range map[string]string{
		"SHOW fsync": "on", "SHOW synchronous_commit": "on", "SHOW jit": "off", "SHOW listen_addresses": "",
		"SELECT (rolsuper OR rolcreatedb OR rolcreaterole)::text FROM pg_roles WHERE rolname = current_user": "false",
	} {
		if got := value(t, conn, query); got != want {
			t.Errorf("%s = %q, want %q", query, got, want)
		}
	}

	address, err := cluster.Database(t.Context(), "first")
	must(t, err)
	for refusal, change := range map[string]func(*url.URL){
		`database "second"`:              func(u *url.URL) { u.Path = "/second" },
		`database "postgres"`:            func(u *url.URL) { u.Path = "/postgres" },
		"password authentication failed": func(u *url.URL) { u.User = url.UserPassword("first", "wrong") },
	} {
		changed, err := url.Parse(address)
		must(t, err)
		change(changed)
		_, err = pgx.Connect(t.Context(), changed.String())
		wantError(t, err, refusal)
	}
	for _, name := range []string{"", "postgres", "cluster_owner", `a"b`, strings.Repeat("a", 64)} {
		_, err := cluster.Database(t.Context(), name)
		wantError(t, err, "cannot name a database")
	}
}

func TestCommitsSurviveACrash(t *testing.T) {
	config := configIn(privateDir(t))
	cluster := start(t, config)
	_, err := connect(t, cluster, "app").Exec(t.Context(), "CREATE TABLE notes AS SELECT 'kept' AS note")
	must(t, err)

	hurried, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, err = postgres.Start(hurried, config)
	wantError(t, err, "another PostgreSQL server")

	must(t, syscall.Kill(cluster.PID(), syscall.SIGKILL))
	wantError(t, cluster.Stop(), "killed")
	// After a reboot, the recorded process id may belong to another server.
	other := start(t, configIn(privateDir(t)))
	must(t, os.WriteFile(filepath.Join(config.DataDir, "cluster", "postmaster.pid"), fmt.Appendln(nil, other.PID()), 0o600))
	// A copy from a backup belongs to whoever restored it.
	if out, err := exec.Command("chown", "-R", strconv.Itoa(os.Getuid()), config.DataDir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}

	cluster = start(t, config)
	if got := value(t, connect(t, cluster, "app"), "SELECT note FROM notes"); got != "kept" {
		t.Errorf("note = %q", got)
	}
	must(t, cluster.Stop())
	must(t, cluster.Stop())
}

func TestInterruptedInitializationIsRepeated(t *testing.T) {
	config := configIn(privateDir(t))
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		for ctx.Err() == nil {
			if _, err := os.Stat(filepath.Join(config.DataDir, "cluster.new", "PG_VERSION")); err == nil {
				return
			}
			time.Sleep(time.Millisecond)
		}
	}()
	_, err := postgres.Start(ctx, config)
	wantError(t, err, "canceled")
	if got := value(t, connect(t, start(t, config), "app"), "SELECT current_database()::text"); got != "app" {
		t.Errorf("database = %q", got)
	}
}

func TestServerEndsWithItsParent(t *testing.T) {
	dir := privateDir(t)
	parent := exec.CommandContext(t.Context(), os.Args[0])
	parent.Env = append(os.Environ(), parentEnv+"="+dir)
	out, err := parent.StdoutPipe()
	must(t, err)
	must(t, parent.Start())
	line, _ := bufio.NewReader(out).ReadString('\n')
	if _, err := strconv.Atoi(strings.TrimSpace(line)); err != nil {
		t.Fatalf("the parent said %q", line)
	}
	must(t, parent.Process.Kill())
	_ = parent.Wait()
	// This start gets the folder only once every process of the orphan has ended.
	start(t, configIn(dir))
}

func TestUnusableFoldersAreExplained(t *testing.T) {
	config := configIn(privateDir(t))
	must(t, os.MkdirAll(filepath.Join(config.DataDir, "cluster"), 0o700))
	_, err := postgres.Start(t.Context(), config)
	wantError(t, err, "PG_VERSION")

	must(t, os.WriteFile(filepath.Join(config.DataDir, "cluster", "PG_VERSION"), []byte("7\n"), 0o600))
	_, err = postgres.Start(t.Context(), config)
	wantError(t, err, "postgresql-7")

	config.SocketDir += strings.Repeat("s", 100)
	_, err = postgres.Start(t.Context(), config)
	wantError(t, err, "too long")
}
