package secrets

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
	"github.com/glovebox-dev/glovebox/test/vaulttest"
)

// onlyTheAPIHas fails the test if another service has text in its environment, or any on its command line.
func onlyTheAPIHas(t *testing.T, s *stack.Stack, text string) {
	t.Helper()
	for _, name := range []string{"api", "scheduler", "hostagent"} {
		for _, file := range []string{"cmdline", "environ"} {
			if name == "api" && file == "environ" {
				continue
			}
			content, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", s.PID(t, name), file))
			if os.IsPermission(err) { // Without CAP_SYS_PTRACE, even root cannot read another user's.
				continue
			}
			must(t, err)
			lacks(t, name+"'s "+file, string(content), text)
		}
	}
	lacks(t, "the log", s.Log(), text)
}

func TestTheKeyIsRootsAndOutlastsARestart(t *testing.T) {
	const complaint = "the secret key is not the one"
	s := stack.Start(t, noPools)
	a, path := newAdmin(t, s), s.DataPath("secret.key")
	a.ok(newValue(), put)
	info, err := os.Stat(path)
	must(t, err)
	if info.Mode().Perm() != 0o600 || info.Sys().(*syscall.Stat_t).Uid != 0 {
		t.Errorf("the key file is %v", info.Mode())
	}
	key, err := os.ReadFile(path)
	must(t, err)
	onlyTheAPIHas(t, s, strings.TrimSpace(string(key)))

	s.Restart(t)
	lacks(t, "the log", s.Log(), complaint)

	must(t, os.Remove(path))
	s.Restart(t)
	contains(t, s.Log(), complaint)
	a.ok(newValue(), put)
}

func TestAnInstanceKeepsValuesInVault(t *testing.T) {
	server := vaulttest.Start(t)
	role, roleFile := server.NewRole(t, nil), filepath.Join(t.TempDir(), "role.id")
	must(t, os.WriteFile(roleFile, []byte(role.ID+"\n"), 0o600))
	s := stack.Prepare(t, noPools, "--vault-address", server.Address, "--vault-ca", server.CAFile,
		"--vault-role-id-file", roleFile, "--vault-lease-paths", "database/creds/{tenant}_,aws/creds/{tenant}_")

	for env, says := range map[string]string{
		"GLOVEBOX_VAULT_SECRET_ID=": "--vault-secret-id-file", "GLOVEBOX_VAULT_SECRET_ID=wrong-id": "Vault refused the API's login",
	} {
		s.Env = []string{env}
		if s.Launch() == nil {
			t.Fatalf("it started with %s", env)
		}
		contains(t, s.Log(), says)
	}
	s.Env = []string{"GLOVEBOX_VAULT_SECRET_ID=" + role.SecretID}
	must(t, s.Launch())
	onlyTheAPIHas(t, s, role.SecretID)

	a, value := newAdmin(t, s), newValue()
	folder := a.Name + "/tickets"
	holds := func(want ...string) {
		t.Helper()
		stack.Eventually(t, func() error {
			var got []string
			for _, version := range server.Keys(t, "sandbox/metadata/"+folder) {
				entry, err := server.Root.KVv2("sandbox").Get(t.Context(), folder+"/"+version)
				if err != nil {
					return err
				}
				got = append(got, fmt.Sprint(entry.Data["value"]))
			}
			if fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
				return fmt.Errorf("the store holds %q, want %q", got, want)
			}
			return nil
		})
	}
	a.ok(newValue(), put)
	a.ok(value+"\n", put)
	holds(value)

	leased := "secret put reports --host db.example --scope reports --vault-path "
	contains(t, a.ok("", leased+"aws/creds/"+a.Name+"_s3 --aws-region eu-west-1 --aws-service s3"), "vault", "eu-west-1")
	contains(t, a.try("", leased+"database/creds/default_reports --vault-field password").Stderr, "permission_denied")

	// An instance starts while Vault is sealed, and catches up after.
	must(t, server.Root.Sys().Seal())
	s.Restart(t)
	contains(t, a.try(newValue(), put).Stderr, "unavailable", "Vault is sealed")
	_, err := s.Client.Tenants.DeleteTenant(t.Context(), &v1.DeleteTenantRequest{Name: a.Name})
	must(t, err)
	server.Unseal(t)
	holds()
	lacks(t, "the log", s.Log(), value)
}
