// Package vaulttest starts a real Vault on loopback, set up as docs/secrets.md says.
package vaulttest

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/vault/api"

	"github.com/glovebox-dev/glovebox/test/selfsigned"
	"github.com/glovebox-dev/glovebox/test/stack"
)

const configuration = `
%[4]s
disable_mlock      = true
disable_clustering = true
api_addr           = "https://%[1]s"
listener "tcp" {
  address       = %[1]q
  tls_cert_file = %[2]q
  tls_key_file  = %[3]q
}`

// Server is an unsealed Vault with AppRole, the KV mount `sandbox` and the policy `glovebox`.
type Server struct {
	Address, CAFile string
	Roots           *x509.CertPool
	// Root may do anything.
	Root *api.Client
	// Process is Vault's own.
	Process *os.Process

	unsealKey string
}

// Start returns a server that ends with the test.
func Start(t testing.TB) *Server {
	t.Helper()
	s := launch(t)
	s.Initialize(t)
	return s
}

// Initialize waits for a new server to listen, unseals it and sets it up.
func (s *Server) Initialize(t testing.TB) {
	t.Helper()
	var keys *api.InitResponse
	stack.Eventually(t, func() (err error) {
		keys, err = s.Root.Sys().Init(&api.InitRequest{SecretShares: 1, SecretThreshold: 1})
		return err
	})
	s.Root.SetToken(keys.RootToken)
	s.unsealKey = keys.Keys[0]
	s.Unseal(t)
	s.Write(t, "sys/auth/approle", map[string]any{"type": "approle"})
	s.mount(t, "sandbox", "glovebox")
}

// mount makes a layer's KV mount, and the policy for it.
func (s *Server) mount(t testing.TB, layer, policy string) {
	t.Helper()
	s.Write(t, "sys/mounts/"+layer, map[string]any{"type": "kv-v2"})
	s.Write(t, "sys/policies/acl/"+policy, map[string]any{"policy": documentedPolicy(t, layer)})
	stack.Eventually(t, func() error { // A new KV mount refuses calls for a moment.
		_, err := s.Root.Logical().Read(layer + "/config")
		return err
	})
}

// Prepare returns a server that has yet to be run, by the command that it also returns.
// storage is a stanza of Vault's configuration.
func Prepare(t testing.TB, address, storage string) (*Server, *exec.Cmd) {
	t.Helper()
	program, err := exec.LookPath("vault")
	if err != nil {
		t.Fatal(`this test needs Vault: run it through 'make test', or after PATH="$(scripts/tools vault):$PATH"`)
	}
	host, _, err := net.SplitHostPort(address)
	check(t, err)
	dir, certificate := t.TempDir(), selfsigned.New(t, host)
	write := func(name string, content []byte) string {
		check(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
		return filepath.Join(dir, name)
	}
	s := &Server{Address: "https://" + address, CAFile: write("vault.pem", certificate.PEM), Roots: certificate.Roots}
	config := write("vault.hcl", fmt.Appendf(nil, configuration, address, s.CAFile, write("vault.key", certificate.KeyPEM), storage))
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: s.Roots}}
	t.Cleanup(transport.CloseIdleConnections)
	s.Root, err = api.NewClient(&api.Config{Address: s.Address, HttpClient: &http.Client{Transport: transport}})
	check(t, err)

	cmd := exec.Command(program, "server", "-config", config)
	// With these it reports to nobody, and its drivers look for no session bus.
	cmd.Env = []string{"HOME=" + dir, "CHECKPOINT_DISABLE=1", "OPTOUT_LICENSE_REPORTING=true", "DBUS_SESSION_BUS_ADDRESS=/dev/null"}
	return s, cmd
}

func launch(t testing.TB) *Server {
	t.Helper()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	check(t, free.Close())
	s, cmd := Prepare(t, free.Addr().String(), `storage "inmem" {}`)
	logPath := filepath.Join(t.TempDir(), "vault.log")
	process, err := stack.Spawn(cmd, logPath)
	check(t, err)
	s.Process = cmd.Process
	t.Cleanup(func() {
		_ = s.Process.Kill()
		<-process.Done()
		if log, _ := os.ReadFile(logPath); t.Failed() {
			t.Logf("Vault logged:\n%s", log[max(0, len(log)-3000):])
		}
	})
	return s
}

// documentedPolicy makes every test prove that the manual's policy for a mount is enough.
func documentedPolicy(t testing.TB, mount string) string {
	t.Helper()
	dir, err := os.Getwd()
	check(t, err)
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if manual, err := os.ReadFile(filepath.Join(dir, "docs", "secrets.md")); err == nil {
			start := `path "` + mount
			_, rest, _ := strings.Cut(string(manual), "```hcl\n"+start)
			policy, _, _ := strings.Cut(rest, "```")
			return start + policy
		}
	}
	t.Fatal("no folder above this one has docs/secrets.md")
	return ""
}

// Unseal returns once Vault serves.
func (s *Server) Unseal(t testing.TB) {
	t.Helper()
	_, err := s.Root.Sys().Unseal(s.unsealKey)
	check(t, err)
}

// Write calls a path as root.
func (s *Server) Write(t testing.TB, path string, data map[string]any) *api.Secret {
	t.Helper()
	reply, err := s.Root.Logical().Write(path, data)
	check(t, err)
	return reply
}

// Keys lists what is under a path.
func (s *Server) Keys(t testing.TB, path string) (keys []string) {
	t.Helper()
	reply, err := s.Root.Logical().List(path)
	check(t, err)
	if reply != nil {
		listed, _ := reply.Data["keys"].([]any)
		for _, key := range listed {
			keys = append(keys, fmt.Sprint(key))
		}
	}
	return keys
}

// Role is an AppRole.
type Role struct{ Name, ID, SecretID string }

// NewRole makes a role that has the policy `glovebox` alone, with settings such as `token_ttl`.
func (s *Server) NewRole(t testing.TB, settings map[string]any) Role {
	t.Helper()
	role := Role{Name: strings.ToLower(rand.Text()), ID: rand.Text()}
	data := map[string]any{"role_id": role.ID, "token_policies": "glovebox", "token_no_default_policy": true}
	maps.Copy(data, settings)
	s.Write(t, "auth/approle/role/"+role.Name, data)
	role.SecretID = fmt.Sprint(s.Write(t, "auth/approle/role/"+role.Name+"/secret-id", nil).Data["secret_id"])
	return role
}

// NewToolsRole makes the mount `tools`, and a role that has the tool layer's policy alone.
func (s *Server) NewToolsRole(t testing.TB) Role {
	t.Helper()
	s.mount(t, "tools", "glovebox-tools")
	return s.NewRole(t, map[string]any{"token_policies": "glovebox-tools"})
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
