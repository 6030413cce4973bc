package stored

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"flag"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/klauspost/compress/zstd"

	"github.com/glovebox-dev/glovebox/internal/postgres"
	"github.com/glovebox-dev/glovebox/test/stack"
)

var release = flag.String("release", "", "first write the fixture of this release, as `make fixture` does")

// A fixture is testdata/RELEASE.backup, with its specimen in testdata/RELEASE.json. Its keys open nothing else.
func TestEveryReleasesDataOpens(t *testing.T) {
	t.Parallel()
	if *release != "" {
		writeFixture(t, filepath.Join("testdata", *release))
	}
	fixtures := stack.Must(filepath.Glob("testdata/*.backup"))(t)
	if len(fixtures) == 0 {
		t.Fatal("there is no fixture")
	}
	for _, file := range fixtures {
		t.Run(filepath.Base(file), func(t *testing.T) {
			var n specimen
			check(t, json.Unmarshal(stack.Must(os.ReadFile(strings.TrimSuffix(file, ".backup")+".json"))(t), &n))
			at := newShop(t, n.Tenant)
			s, again := restore(t, file, at.flags...), filepath.Join(t.TempDir(), "backup")
			whileStopped(t, s, func(sockets string) {
				age(t, sockets)
				repeatAfterRestore(t, s, sockets)
			})
			// It also survives this release's backup of an instance that does not run.
			report(t, s, "backup", again)
			for range stack.Rounds(0, 1) {
				s = restore(t, again, at.flags...)
			}
			check(t, s.Launch())
			// What is kept only for a time goes first.
			awaitNone(t, database(t, s, "api"), "outputs")
			awaitNone(t, database(t, s, "gate"), "contents")
			n.verify(t, s, at)
		})
	}
}

func whileStopped(t *testing.T, s *stack.Stack, use func(sockets string)) {
	sockets := stack.PublicDir(t)
	cluster := stack.Must(postgres.Start(t.Context(), postgres.Config{DataDir: s.DataPath("postgres"), SocketDir: sockets}))(t)
	defer func() { check(t, cluster.Stop()) }()
	use(sockets)
}

// age moves every time ten years back, so that a fixture which would expire fails now. The log's times are signed.
func age(t *testing.T, sockets string) {
	for _, name := range []string{"api", "gate", "tools"} {
		conn := connectTo(t, sockets, name)
		rows, _ := conn.Query(t.Context(), `SELECT format('UPDATE %I SET %I = %2$I - interval ''10 years''', table_name, column_name)
			FROM information_schema.columns JOIN information_schema.tables USING (table_schema, table_name)
			WHERE table_schema = 'public' AND table_type = 'BASE TABLE' AND udt_name = 'timestamptz'`)
		stack.Must(conn.Exec(t.Context(), strings.Join(stack.Must(pgx.CollectRows(rows, pgx.RowTo[string]))(t), ";")))(t)
	}
}

// repeatAfterRestore takes the steps of a cell's operator, which `glovebox restore` has taken already.
func repeatAfterRestore(t *testing.T, s *stack.Stack, sockets string) {
	afterRestore := func(service, database string) stack.Result {
		cmd := s.Command(t, "serve", "after-restore", service)
		cmd.Env = append(cmd.Env, "GLOVEBOX_DATABASE_URL="+superuserURL(sockets, database))
		return stack.Run(t, cmd)
	}
	api := connectTo(t, sockets, "api")
	stack.Must(api.Exec(t.Context(), `INSERT INTO joins (id, host_id, key_hash, key_tenant, expires_at, removed_at) VALUES
		('renewed', 'a', '', 'default', now() - interval '8 days', NULL), ('removed', 'b', '', 'default', now(), now())`))(t)
	for _, service := range []string{"api", "gate", "ledger"} {
		stack.Equal(t, "after-restore "+service, afterRestore(service, service), stack.Result{})
		stack.Contains(t, afterRestore(service, "tools").Stderr, "not the database of the service "+service)
	}
	const outlasting = "joins WHERE expires_at > now() + interval '29 days' AND id = $1"
	stack.Equal(t, "a join outlasts any certificate given since", count(t, api, outlasting, "renewed"), 1)
	stack.Equal(t, "one that was removed does", count(t, api, outlasting, "removed"), 0)
}

func writeFixture(t *testing.T, name string) {
	const tenant, century, most = "acme", "876000h", 256 << 10
	s := stack.Start(t, append(newShop(t, tenant).flags, "--snapshot-ttl="+century, "--artifact-ttl="+century)...)
	n := plant(t, s, tenant)
	s.Stop(t)
	draft := filepath.Join(t.TempDir(), "backup")
	report(t, s, "backup", draft)
	file := stack.Must(os.ReadFile(draft))(t)
	if len(file) > most {
		t.Fatalf("the fixture has %d bytes", len(file))
	}
	unpacked := stack.Must(zstd.NewReader(bytes.NewReader(file)))(t)
	defer unpacked.Close()
	content := string(stack.Must(io.ReadAll(unpacked))(t))
	for _, local := range []string{stack.Must(os.Hostname())(t), filepath.Dir(s.Data), filepath.Dir(s.Bin), stack.Must(os.Getwd())(t)} {
		// A short name is bound to occur by chance.
		if len(local) > 5 && (strings.Contains(content, local) || strings.Contains(content, hex.EncodeToString([]byte(local)))) {
			t.Fatalf("the fixture names %q of this machine", local)
		}
	}
	check(t, os.WriteFile(name+".backup", file, 0o644))
	check(t, os.WriteFile(name+".json", append(stack.Must(json.MarshalIndent(n, "", "  "))(t), '\n'), 0o644))
}
