package tools

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"connectrpc.com/connect"
	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/glovebox-dev/glovebox/internal/secretstore"
	"github.com/glovebox-dev/glovebox/internal/secretstore/embedded"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/test/stack"
	"github.com/glovebox-dev/glovebox/test/vaulttest"
)

// ownImports returns the packages of this project that those of a pattern link, however indirectly.
func ownImports(t *testing.T, patterns ...string) (paths []string) {
	cmd := exec.CommandContext(t.Context(), "go", append([]string{"list", "-deps"}, patterns...)...)
	cmd.Dir = "../.."
	result := stack.Run(t, cmd)
	for _, path := range strings.Fields(result.Stdout) {
		if rest, own := strings.CutPrefix(path, "github.com/glovebox-dev/glovebox/"); own {
			paths = append(paths, rest)
		}
	}
	if result.Code != 0 || len(paths) == 0 {
		t.Fatalf("go list: %+v", result)
	}
	return paths
}

// The lint rule sees only direct imports.
func TestTheLayersShareNoCodeButNeutralPackages(t *testing.T) {
	t.Parallel()
	within := func(path string, folders ...string) bool {
		return slices.ContainsFunc(folders, func(folder string) bool { return path == folder || strings.HasPrefix(path, folder+"/") })
	}
	neutral := []string{"sdk/go"}
	for _, name := range strings.Fields("database document fault hostname ids keyfile netguard pace page printable publicport replicas scrub secretstore telemetry") {
		neutral = append(neutral, "internal/"+name)
	}
	for _, path := range ownImports(t, "./services/tools/...") {
		if !within(path, "services/tools", "internal/pack") && !within(path, neutral...) {
			t.Errorf("the tool layer links %s", path)
		}
	}
	sandboxLayer := []string{"./guest/...", "./cmd/glovebox-guest"}
	services, err := os.ReadDir("../../services")
	stack.Check(t, err)
	for _, service := range services {
		if service.Name() != "tools" {
			sandboxLayer = append(sandboxLayer, "./services/"+service.Name()+"/...")
		}
	}
	for _, path := range ownImports(t, sandboxLayer...) {
		if within(path, "services/tools", "internal/pack", "sdk/go/gen/toolsv1") {
			t.Errorf("the sandbox layer links %s", path)
		}
	}
}

// settingOf returns a variable of a service's environment.
func settingOf(t *testing.T, s *stack.Stack, service, name string) string {
	t.Helper()
	environment, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", s.PID(t, service)))
	stack.Check(t, err)
	for entry := range strings.SplitSeq(string(environment), "\x00") {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value
		}
	}
	return ""
}

// putInBothLayers stores two values under the name `tickets`, and returns them by layer.
func putInBothLayers(t *testing.T, tenant *stack.Tenant) map[string]string {
	t.Helper()
	ours, theirs := connectorPut("tickets"), "sandbox-"+rand.Text()
	_, err := tenant.Tools.Connectors.PutCredential(t.Context(), ours)
	stack.Check(t, err)
	_, err = tenant.Secrets.PutSecret(t.Context(), &v1.PutSecretRequest{Name: "tickets", Value: theirs, Hosts: ours.Hosts, Scope: "tickets"})
	stack.Check(t, err)
	return map[string]string{"tools": ours.Value, "sandbox": theirs}
}

// oneSealedRow gives the embedded store a row that a test has read.
type oneSealedRow struct {
	embedded.Rows
	sealed []byte
}

func (r oneSealedRow) Get(context.Context, secretstore.Ref) ([]byte, error) { return r.sealed, nil }

func TestNeitherLayerOpensTheOthersDatabaseOrValues(t *testing.T) {
	r := newRegistrar(t)
	values := putInBothLayers(t, r.Tenant)
	layers := []struct{ name, service, table, keyFile, keyVariable string }{
		{"sandbox", "api", "secret_values", "secret.key", "GLOVEBOX_SECRET_KEY"},
		{"tools", "tools", "credential_values", "tools-secret.key", "GLOVEBOX_TOOLS_SECRET_KEY"},
	}
	for _, owner := range layers {
		ref, row := secretstore.Ref{Tenant: r.Name, Name: "tickets"}, oneSealedRow{}
		query := "SELECT version, sealed FROM " + owner.table + " WHERE tenant = $1"
		stack.Check(t, superuserOf(t, r.stack, owner.service).QueryRow(t.Context(), query, r.Name).Scan(&ref.Version, &row.sealed))
		if info, err := os.Stat(r.stack.DataPath(owner.keyFile)); err != nil || info.Mode() != 0o600 || info.Sys().(*syscall.Stat_t).Uid != 0 {
			t.Errorf("%s is not root's alone: %v", owner.keyFile, err)
		}
		for _, reader := range layers {
			own := reader == owner
			login, err := pgx.ParseConfig(settingOf(t, r.stack, reader.service, "GLOVEBOX_DATABASE_URL"))
			stack.Check(t, err)
			login.Database = owner.service
			conn, err := pgx.ConnectConfig(t.Context(), login)
			if err == nil {
				err = conn.Close(t.Context())
			}
			if (err == nil) != own {
				t.Errorf("the login of %s at the database of %s: %v", reader.service, owner.service, err)
			}
			store, err := embedded.New(row, secretstore.NewValue(settingOf(t, r.stack, reader.service, reader.keyVariable)))
			stack.Check(t, err)
			if value, err := store.Get(t.Context(), ref); (value.Reveal() == values[owner.name]) != own {
				t.Errorf("the key of %s on a value of %s: %v", reader.service, owner.service, err)
			}
			if has := settingOf(t, r.stack, reader.service, owner.keyVariable) != ""; has != own {
				t.Errorf("whether %s has the key of %s: %v", reader.service, owner.service, has)
			}
		}
	}
}

func TestASecretsNameMeansNothingInTheOtherLayer(t *testing.T) {
	r := newRegistrar(t)
	putInBothLayers(t, r.Tenant)
	stack.AddPack(t, r.Tools, fixedRequestManifest("tickets"))
	stack.ApprovePack(t, r.Tools, "tickets.list", nil)
	_, err := r.Tools.Connectors.DeleteCredential(t.Context(), &toolsv1.DeleteCredentialRequest{Name: "tickets"})
	stack.Check(t, err)
	_, err = r.Tools.Call(t.Context(), "tickets.list", nil, glovebox.CallOptions{})
	stack.Contains(t, fmt.Sprint(err), "the credential tickets is not stored")

	const policy = "{egress: {allow: [{host: api.tickets.example, token_scope: tickets}]}}"
	_, err = r.Tenants.UpdateTenant(t.Context(), &v1.UpdateTenantRequest{Name: r.Name, Settings: &v1.TenantSettings{Ceiling: new(policy)}})
	stack.Check(t, err)
	missing := func() []string {
		report, err := r.Policies.CheckPolicy(t.Context(), &v1.CheckPolicyRequest{Policy: policy})
		stack.Check(t, err)
		return report.Warnings
	}
	if warnings := missing(); warnings != nil {
		t.Errorf("the sandbox layer lost its secret: %q", warnings)
	}
	_, err = r.Tools.Connectors.PutCredential(t.Context(), connectorPut("tickets"))
	stack.Check(t, err)
	_, err = r.Secrets.DeleteSecret(t.Context(), &v1.DeleteSecretRequest{Name: "tickets"})
	stack.Check(t, err)
	if missing() == nil {
		t.Error("a sandbox's policy finds the connector credential")
	}
	_, err = r.Tools.Connectors.GetCredential(t.Context(), &toolsv1.GetCredentialRequest{Name: "tickets"})
	stack.Check(t, err)
}

func TestNeitherLayersLoginReadsTheOthersMountInVault(t *testing.T) {
	t.Parallel()
	server := vaulttest.Start(t)
	roles := map[string]vaulttest.Role{"sandbox": server.NewRole(t, nil), "tools": server.NewToolsRole(t)}
	s := stack.Prepare(t, "--pool-min=-1", "--vault-address", server.Address, "--vault-ca", server.CAFile)
	logins := func(tools vaulttest.Role) []string {
		return []string{
			"GLOVEBOX_VAULT_ROLE_ID=" + roles["sandbox"].ID, "GLOVEBOX_VAULT_SECRET_ID=" + roles["sandbox"].SecretID,
			"GLOVEBOX_TOOLS_VAULT_ROLE_ID=" + tools.ID, "GLOVEBOX_TOOLS_VAULT_SECRET_ID=" + tools.SecretID,
		}
	}
	if s.Env = logins(roles["sandbox"]); s.Launch() == nil {
		t.Fatal("it started with one login for both layers")
	}
	stack.Contains(t, s.Log(), "each layer needs its own")
	s.Env = logins(roles["tools"])
	stack.Check(t, s.Launch())
	for service, variable := range map[string]string{"api": "GLOVEBOX_TOOLS_VAULT_SECRET_ID", "hostagent": "GLOVEBOX_TOOLS_VAULT_SECRET_ID", "tools": "GLOVEBOX_VAULT_SECRET_ID"} {
		if settingOf(t, s, service, variable) != "" {
			t.Errorf("%s has %s", service, variable)
		}
	}

	tenant := s.NewTenant(t)
	for mount, value := range putInBothLayers(t, tenant) {
		versions := server.Keys(t, mount+"/metadata/"+tenant.Name+"/tickets")
		if len(versions) != 1 {
			t.Fatalf("the mount %s has the versions %q", mount, versions)
		}
		for layer, role := range roles {
			client, err := server.Root.Clone()
			stack.Check(t, err)
			client.SetToken(server.Write(t, "auth/approle/login", map[string]any{"role_id": role.ID, "secret_id": role.SecretID}).Auth.ClientToken)
			if entry, err := client.KVv2(mount).Get(t.Context(), tenant.Name+"/tickets/"+versions[0]); layer != mount {
				stack.Contains(t, fmt.Sprint(err), "permission denied")
			} else if err != nil || entry.Data["value"] != value {
				t.Errorf("%s does not read its own value: %v", layer, err)
			}
		}
	}
}

func TestTheSandboxAPIRefusesAnAgentsKey(t *testing.T) {
	r := newRegistrar(t)
	key := r.NewKey(t, "agent").GetKey()
	stack.ApprovePack(t, r.Tools, "python.run", nil)
	r.lists(r.stack.ToolsFor(t, key), "python.run")
	_, err := r.stack.ClientFor(t, key).Run(t.Context(), glovebox.SandboxOptions{Isolation: "process"}, glovebox.Command{Args: []string{"true"}})
	stack.Refused(t, err, connect.CodePermissionDenied, "agent")

	protoregistry.GlobalFiles.RangeFilesByPackage("glovebox.v1", func(file protoreflect.FileDescriptor) bool {
		for i := range file.Services().Len() {
			service := file.Services().Get(i)
			for j := range service.Methods().Len() {
				method := service.Methods().Get(j)
				if method.IsStreamingClient() || method.IsStreamingServer() { // They take another content type, and the same check.
					continue
				}
				if got := r.send(http.MethodPost, fmt.Sprintf("%s/%s/%s", r.stack.URL, service.FullName(), method.Name()), key, "{}"); !strings.HasPrefix(got, "403 ") {
					t.Errorf("%s: %s", method.Name(), got)
				}
			}
		}
		return true
	})
}
