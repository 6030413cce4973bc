package stored

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"connectrpc.com/connect"
	"github.com/jackc/pgx/v5"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/glovebox-dev/glovebox/internal/bus"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/images"
	"github.com/glovebox-dev/glovebox/test/oidctest"
	"github.com/glovebox-dev/glovebox/test/stack"
	"github.com/glovebox-dev/glovebox/test/vaulttest"
)

// unplanted are the tables in which the doomed tenant need have nothing. A new table must either
// get a row in [plantMore] and be erased, or have its reason here. All are searched afterwards.
var unplanted = map[string]string{
	"api.goose_db_version": "of no tenant", "gate.goose_db_version": "of no tenant", "tools.goose_db_version": "of no tenant",
	"api.cordons": "of no tenant", "api.host_leases": "of no tenant", "api.host_tokens": "of no tenant", "api.joins": "of no tenant",
	"gate.public_keys": "of no tenant",
	"api.outbox":       "drains", "api.unconfirmed": "drains", "gate.outbox": "drains", "gate.unconfirmed": "drains",
	"api.secret_discards": "filled by the deletion", "tools.credential_discards": "filled by the deletion", "api.erasures": "filled by the deletion",
	"api.idempotency": "hashes and ids, for a day", "api.sessions": "hashes and ids, until they expire", "api.session_passes": "hashes and ids, until they expire",
	"api.preview_tokens": "hashes, which go with their preview",
}

// keepTheName are the tables that may still name a tenant that was erased. Its creation is an idempotency record for a day.
var keepTheName = []string{"api.erasures", "api.idempotency", "api.keys", "api.tenants"}

func TestADeletedTenantIsErasedButForItsLedger(t *testing.T) {
	t.Parallel()
	const doomed, neighbour = "doomed-tenant", "doomed-tenan"
	ctx, at, provider, vault := t.Context(), newShop(t, doomed, neighbour), oidctest.Shared(), vaulttest.Start(t)
	apiRole, toolsRole := vault.NewRole(t, nil), vault.NewToolsRole(t)
	s := stack.Prepare(t, append(at.flags, "--vault-address="+vault.Address, "--vault-ca="+vault.CAFile,
		"--oidc-issuer="+provider.Issuer, "--oidc-client-id="+oidctest.ClientID)...)
	s.Env = []string{
		"GLOVEBOX_VAULT_ROLE_ID=" + apiRole.ID, "GLOVEBOX_VAULT_SECRET_ID=" + apiRole.SecretID, "GLOVEBOX_OIDC_CLIENT_SECRET=" + oidctest.ClientSecret,
		"GLOVEBOX_TOOLS_VAULT_ROLE_ID=" + toolsRole.ID, "GLOVEBOX_TOOLS_VAULT_SECRET_ID=" + toolsRole.SecretID,
	}
	check(t, s.Launch())
	kept, n := plant(t, s, neighbour), plant(t, s, doomed)
	plantMore(t, s, n, provider)

	// A table without the tenant's name or the marker is found by an id of its keys.
	api, tables := database(t, s, "api"), allTables(t, s)
	rows, _ := api.Query(ctx, "SELECT id FROM keys WHERE tenant = $1", doomed)
	keyIDs := stack.Must(pgx.CollectRows(rows, pgx.RowTo[string]))(t)
	planted := tables.holding(t, append(keyIDs, doomed, n.Marker)...)
	for name := range tables {
		if !slices.Contains(planted, name) && unplanted[name] == "" {
			t.Errorf("nothing of the tenant was planted in %s", name)
		}
	}
	inVault := func() (found []string) {
		for _, mount := range []string{"sandbox", "tools"} {
			found = append(found, vault.Keys(t, mount+"/metadata/"+doomed)...)
		}
		return found
	}
	stack.Equal(t, "what Vault has", fmt.Sprint(inVault()), "[_snapshot/ _volume/ _webhook/ shop/ shop/]")
	cached := filepath.Join(stack.MachineCache(), "templates", strings.TrimPrefix(n.TemplateDigest, "sha256:"))
	stack.Must(os.Stat(cached))(t)
	stack.Refused(t, s.Client.ExportAuditOf(ctx, doomed, "", io.Discard), connect.CodeFailedPrecondition, "has not been deleted")
	uploaded := beginUpload(t, s, n)

	// The API dies halfway, while it waits for this lock.
	blocker := stack.Must(database(t, s, "api").Begin(ctx))(t)
	stack.Must(blocker.Exec(ctx, "LOCK task_names IN SHARE MODE"))(t)
	stack.Must(s.Client.Tenants.DeleteTenant(ctx, &v1.DeleteTenantRequest{Name: doomed}))(t)
	stack.Eventually(t, func() error {
		if count(t, api, "pg_locks WHERE NOT granted AND relation = 'task_names'::regclass") == 0 {
			return errors.New("the erasure has not got that far")
		}
		return nil
	})
	if uploaded() == nil {
		t.Error("an upload went on after the deletion")
	}
	s.Kill(t, "api")
	check(t, blocker.Rollback(ctx))

	ledger := database(t, s, "ledger")
	stack.Eventually(t, func() error {
		if count(t, ledger, "entries WHERE tenant = $1 AND type = 'tenant.erased'", doomed) == 0 {
			return fmt.Errorf("it is not logged as erased, and is in %v", tables.holding(t, doomed))
		}
		return nil
	})
	stack.Equal(t, "what Vault has", fmt.Sprint(inVault()), "[]")
	awaitLedger(t, s)
	stack.Equal(t, "tables with the marker", fmt.Sprint(tables.holding(t, n.Marker)), "[]")
	stack.Equal(t, "tables with the name", fmt.Sprint(tables.holding(t, doomed)), fmt.Sprint(keepTheName))
	stack.Equal(t, "tables with a key's id", fmt.Sprint(slices.DeleteFunc(tables.holding(t, keyIDs...), func(name string) bool { return unplanted[name] != "" })), "[api.keys]")
	stack.Equal(t, "files in the buckets", fmt.Sprint(filesOf(t, s.DataPath("artifacts"), n)), "[]")

	// A call that was admitted before the deletion stores something, and the time comes to look again.
	stack.Must(tables["tools.credential_values"].Exec(ctx, "INSERT INTO credential_values VALUES ($1, 'late', 'version', '')", doomed))(t)
	stack.Must(api.Exec(ctx, "UPDATE erasures SET tools_at = tools_at - interval '11 minutes'"))(t)

	// A host asks about its templates each minute, and when it starts.
	s.Kill(t, "hostagent")
	stack.Eventually(t, func() error {
		if _, err := os.Stat(cached); err == nil {
			return errors.New("the host still has the template")
		} else if left := filesOf(t, s.DataPath("host"), n); len(left) > 0 {
			return fmt.Errorf("the host still has %v", left)
		}
		return nil
	})

	awaitNone(t, tables["tools.credential_values"], "credential_values WHERE tenant = $1", doomed)

	log := verifiedLog(t, s.Client, doomed, n.AuditKey, n.Checkpoint)
	stack.Equal(t, "deletions and erasures in the log", [2]int{strings.Count(log, `"type":"tenant.deleted"`), strings.Count(log, `"type":"tenant.erased"`)}, [2]int{1, 1})
	exported := s.CLI(t, "audit", "export", "-", "--tenant", doomed)
	stack.Contains(t, exported.Stdout, `"type":"tenant.erased"`)
	stack.Refused(t, s.ClientFor(t, kept.AdminKey).ExportAuditOf(ctx, doomed, "", io.Discard), connect.CodeNotFound)
	if invoice := stack.Must(s.Client.GetInvoice(ctx, doomed, n.Day[:7]))(t); len(invoice.Lines) == 0 {
		t.Errorf("the invoice is %v", invoice)
	}
	stack.Refused(t, stack.ErrOf(s.Client.CreateTenant(ctx, &v1.CreateTenantRequest{Name: doomed})), connect.CodeAlreadyExists)
	stack.Equal(t, "the tool layer's route, with a key and no token", send(t, s.URL+"/internal/erasures", "[]", "Authorization", "Bearer "+s.Key), http.StatusForbidden)
	kept.verify(t, s, at)

	s.Stop(t)
	subjects := streamSubjects(t, s)
	if subjects[bus.TenantEvents(doomed)] > 0 || subjects[bus.TenantEvents(neighbour)] == 0 {
		t.Errorf("the stream has %v", subjects)
	}
}

// plantMore adds to a specimen what lasts only a while.
func plantMore(t *testing.T, s *stack.Stack, n specimen, provider *oidctest.Provider) {
	ctx, admin := t.Context(), s.ClientFor(t, n.AdminKey)
	stack.Must(admin.Members.PutGroup(ctx, &v1.PutGroupRequest{Name: n.Marker, Role: "runner"}))(t)
	provider.Join(t, s.URL, n.Marker)
	tools := s.ToolsFor(t, n.AdminKey)
	stack.ApprovePack(t, tools, "workspace.open", nil)
	stack.Must(tools.Call(ctx, "workspace.open", map[string]any{}, glovebox.CallOptions{Task: n.Marker}))(t)
	waitingRun(t, admin, "echo "+n.Marker)

	options := withVolume
	options.Policy = shopPolicy
	box := stack.Must(admin.CreateSandbox(ctx, options))(t)
	stack.Must(box.Preview(ctx, 8000, glovebox.PreviewOptions{}))(t)
	stack.Must(box.Background(ctx, sh("echo "+n.Marker+" | tee /outputs/late /volumes/data/late; "+post("/refunds", n.Marker)), glovebox.BackgroundOptions{}))(t)
	awaitPending(t, admin, box.ID)

	// These would take a drain, a build, an engine in Vault, a receiver that is down, or a move from the embedded store to Vault.
	for name, statements := range map[string]string{
		"api": `INSERT INTO departures (tenant, sandbox_id, host_id, drain_started_at, state) VALUES ('TENANT', 'BOX', 'gone', now(), 'moved');
			INSERT INTO e2b_sandboxes (tenant, id, options, key_ids) VALUES ('TENANT', 'BOX', '{"note": "MARKER"}', '{}');
			INSERT INTO template_steps SELECT tenant, 'MARKER', id FROM layers WHERE tenant = 'TENANT' LIMIT 1;
			INSERT INTO secret_leases (id, tenant, sandbox_id, name, secret_version, vault_lease_id, login, state, expires_at)
				SELECT 'lease', tenant, 'BOX', name, version, 'database/creds/MARKER/1', '', 'current', now() + interval '1 hour' FROM secrets WHERE tenant = 'TENANT';
			INSERT INTO webhook_deliveries (webhook_id, event_id, body, due_at) SELECT id, 'event', 'MARKER', now() + interval '1 hour' FROM webhooks WHERE tenant = 'TENANT';
			INSERT INTO secret_values VALUES ('TENANT', 'earlier', 'version', 'MARKER')`,
		"tools": `INSERT INTO credential_values VALUES ('TENANT', 'earlier', 'version', 'MARKER')`,
	} {
		stack.Must(database(t, s, name).Exec(ctx, strings.NewReplacer("TENANT", n.Tenant, "BOX", box.ID, "MARKER", n.Marker).Replace(statements)))(t)
	}
}

// beginUpload returns once half of a layer is on its way into the bucket. finish sends the rest.
func beginUpload(t *testing.T, s *stack.Stack, n specimen) (finish func() error) {
	layer, rest := images.NewLayer(t, images.File("late", strings.Repeat(n.Marker, 100_000))), make(chan struct{})
	admin, failed := s.ClientFor(t, n.AdminKey), make(chan error, 1)
	go func() {
		failed <- stack.ErrOf(admin.UploadLayer(t.Context(), func() (io.ReadCloser, error) {
			return io.NopCloser(io.MultiReader(bytes.NewReader(layer[:len(layer)/2]), pause{t.Context(), rest}, bytes.NewReader(layer[len(layer)/2:]))), nil
		}))
	}()
	stack.Eventually(t, func() error {
		if drafts, _ := os.ReadDir(s.DataPath("artifacts/templates/.drafts")); len(drafts) == 0 {
			return errors.New("the upload has not begun")
		}
		return nil
	})
	return func() error {
		close(rest)
		return <-failed
	}
}

// pause is a reader that is empty once a channel has closed.
type pause struct {
	ctx   context.Context
	until <-chan struct{}
}

func (p pause) Read([]byte) (int, error) {
	select {
	case <-p.until:
	case <-p.ctx.Done():
	}
	return 0, io.EOF
}

// tables has the connection of each, by DATABASE.TABLE.
type tables map[string]*pgx.Conn

// allTables leaves out only the ledger's database.
func allTables(t *testing.T, s *stack.Stack) tables {
	names := func(conn *pgx.Conn, query string) []string {
		rows, _ := conn.Query(t.Context(), query)
		return stack.Must(pgx.CollectRows(rows, pgx.RowTo[string]))(t)
	}
	all := tables{}
	for _, name := range names(database(t, s, "postgres"), "SELECT datname::text FROM pg_database WHERE NOT datistemplate AND datname <> 'ledger'") {
		conn := database(t, s, name)
		for _, table := range names(conn, "SELECT tablename::text FROM pg_tables WHERE schemaname = 'public'") {
			all[name+"."+table] = conn
		}
	}
	return all
}

// holding lists the tables that have any of the words, as text or as bytes.
func (all tables) holding(t *testing.T, words ...string) (found []string) {
	for _, word := range slices.Clone(words) {
		words = append(slices.Clip(words), hex.EncodeToString([]byte(word)))
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		_, table, _ := strings.Cut(name, ".")
		if count(t, all[name], table+" whole WHERE whole::text ~ $1", strings.Join(words, "|")) > 0 {
			found = append(found, name)
		}
	}
	return found
}

// filesOf lists those below a folder that have the marker, that are filed under the tenant, or that are drafts or on a shelf.
func filesOf(t *testing.T, folder string, n specimen) (found []string) {
	check(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			content, _ := os.ReadFile(path)
			within := func(name string) bool { return strings.Contains(path, "/"+name+"/") }
			if bytes.Contains(content, []byte(n.Marker)) || slices.ContainsFunc([]string{n.Tenant, ".drafts", "volumes"}, within) {
				found = append(found, path)
			}
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}))
	return found
}

func send(t *testing.T, url, body, header, value string) (status int) {
	request := stack.Must(http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body)))(t)
	request.Header.Set(header, value)
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer response.Body.Close()
	return response.StatusCode
}

// streamSubjects counts the events that a stopped instance's JetStream holds.
func streamSubjects(t *testing.T, s *stack.Stack) map[string]uint64 {
	broker := stack.Must(server.NewServer(&server.Options{JetStream: true, StoreDir: s.DataPath("nats"), DontListen: true, NoSigs: true}))(t)
	broker.Start()
	defer broker.WaitForShutdown()
	defer broker.Shutdown()
	stack.Equal(t, "NATS is ready", broker.ReadyForConnections(stack.Patience), true)
	nc := stack.Must(nats.Connect("", nats.InProcessServer(broker)))(t)
	defer nc.Close()
	stream := stack.Must(stack.Must(jetstream.New(nc))(t).Stream(t.Context(), bus.EventStream))(t)
	return stack.Must(stream.Info(t.Context(), jetstream.WithSubjectFilter(bus.Events)))(t).State.Subjects
}
