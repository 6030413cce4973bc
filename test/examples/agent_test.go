package examples

import (
	"bufio"
	"crypto/tls"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/selfsigned"
	"github.com/glovebox-dev/glovebox/test/stack"
)

const gitHost, gitToken = "git.corp.example", "the-real-token-of-the-repository"

// servePrivateRepository returns the folder of a repository whose test fails, and the flags that route to it.
func servePrivateRepository(t *testing.T) (folder string, flags []string) {
	git, err := exec.LookPath("git")
	if err != nil {
		t.Fatal("git is missing; run `apt-get install git`")
	}
	root := t.TempDir()
	_, err = stack.Program(root, "sh", "-ec", `git init -q -b main work; cd work
		echo 'def add(a, b): return a - b' > calc.py
		echo 'import calc; assert calc.add(2, 2) == 4' > test.py
		git add .; git -c user.name=test -c user.email=test@glovebox.example commit -qm start; git clone -q --bare . ../app.git`)
	stack.Check(t, err)
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=agent"}}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+gitToken {
			http.Error(w, "this repository is private", http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	certificate, authority := selfsigned.New(t, gitHost), filepath.Join(root, "ca.pem")
	stack.Check(t, os.WriteFile(authority, certificate.PEM, 0o644))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate.TLS}}
	server.StartTLS()
	t.Cleanup(server.Close)
	return filepath.Join(root, "app.git"), []string{"--egress-ca=" + authority, "--egress-route=" + gitHost + ":443=" + server.Listener.Addr().String()}
}

func TestCodingAgent(t *testing.T) {
	t.Parallel()
	clone := t.TempDir()
	example := filepath.Join(clone, "examples/coding-agent")
	stack.Check(t, stack.CopyTypeScript(clone, "examples/coding-agent"))
	_, err := stack.NPM(example, "install")
	stack.Check(t, err)

	repository, flags := servePrivateRepository(t)
	onServer := func(args ...string) string {
		said, err := stack.Program(repository, "git", args...)
		stack.Check(t, err)
		return said
	}
	s := stack.Start(t, flags...)
	_, err = s.Client.Tenants.UpdateTenant(t.Context(), &gloveboxv1.UpdateTenantRequest{Name: "default", Settings: &gloveboxv1.TenantSettings{DefaultIsolation: new("process")}})
	stack.Check(t, err)
	_, err = s.Client.Secrets.PutSecret(t.Context(), &gloveboxv1.PutSecretRequest{Name: "git", Value: gitToken, Hosts: []string{gitHost}, Scope: "repo"})
	stack.Check(t, err)

	// This agent shows what it has and tries another host, and mends the code once it has seen the failure.
	const agent = `env; cat .git/config; curl -s https://paste.example; grep -q AssertionError && sed -i 's/a - b/a + b/' calc.py`
	cmd := exec.CommandContext(t.Context(), "npm", "start", "--silent", "--", "https://"+gitHost+"/app.git", agent, "python3 -B test.py")
	cmd.Dir, cmd.Env = example, append(os.Environ(), "GLOVEBOX_URL="+s.URL, "GLOVEBOX_KEY="+s.Key)
	output, err := cmd.StdoutPipe()
	stack.Check(t, err)
	cmd.Stderr = cmd.Stdout
	stack.Check(t, cmd.Start())
	var printed, branch string
	for lines := bufio.NewScanner(output); lines.Scan(); {
		printed += lines.Text() + "\n"
		if id, ok := strings.CutPrefix(lines.Text(), "waiting for: glovebox approval approve "); ok {
			if early := onServer("branch", "--list", "agent/*"); early != "" {
				t.Errorf("%s arrived before its approval", early)
			}
			_, err := s.Client.Approvals.Approve(t.Context(), &gloveboxv1.ApproveRequest{Id: id})
			stack.Check(t, err)
		} else if name, ok := strings.CutPrefix(lines.Text(), "pushed "); ok {
			branch = name
		}
	}
	if err := cmd.Wait(); err != nil || strings.Contains(printed, gitToken) {
		t.Fatalf("it failed or showed the token: %v\n%s", err, printed)
	}
	stack.Contains(t, printed, "blocked paste.example", "attempt 1: the tests fail", "attempt 2: the tests pass", "git push of refs/heads/agent/", "waiting for")
	stack.Contains(t, onServer("show", branch+":calc.py"), "a + b")
}
