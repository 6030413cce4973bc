package sdk

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"io"
	"log"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/selfsigned"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// The scenarios run on the package that `npm pack` makes, and compiling their runner checks its types.
func init() {
	runners["typescript"] = func(t *testing.T) runner {
		clone, project := freshClone(t), newProject(t)
		packed, err := stack.NPM(filepath.Join(clone, "sdk/typescript"), "pack", "--pack-destination", project)
		must(t, err)
		lines := strings.Fields(packed)
		_, err = stack.NPM(project, "install", "./"+lines[len(lines)-1])
		must(t, err)
		must(t, os.CopyFS(project, os.DirFS("runners/typescript")))
		tools := filepath.Join(clone, "sdk/typescript/node_modules")
		compile(t, tools, project, "--typeRoots", filepath.Join(tools, "@types"), "--types", "node", "--skipLibCheck", "runner.mts")
		// This sees no types of Node, and checks the package's declarations too.
		must(t, os.WriteFile(filepath.Join(project, "typed.mts"), []byte(typedModule), 0o644))
		compile(t, tools, project, "--noEmit", "typed.mts")
		return startRunner(t, exec.Command("node", filepath.Join(project, "runner.mjs")))
	}
}

func freshClone(t *testing.T) string {
	t.Helper()
	clone := t.TempDir()
	must(t, stack.CopyTypeScript(clone))
	return clone
}

func newProject(t *testing.T) string {
	t.Helper()
	project := t.TempDir()
	must(t, os.WriteFile(filepath.Join(project, "package.json"), []byte("{}"), 0o644))
	return project
}

func compile(t *testing.T, tools, project string, args ...string) {
	t.Helper()
	_, err := stack.Program(project, filepath.Join(tools, ".bin/tsc"), append([]string{"--strict", "--target", "es2022", "--module", "nodenext"}, args...)...)
	must(t, err)
}

const (
	typedModule = `import { Sandbox } from "glovebox";
import { PackService } from "glovebox/gen/glovebox/tools/v1/pack_pb";

await using sandbox = await Sandbox.create();
console.log((await sandbox.run("echo hi")).stdout + PackService.name);
// @ts-expect-error The types are real ones.
await sandbox.run(7);
`
	requiringScript = `const { PackService } = require("glovebox/gen/glovebox/tools/v1/pack_pb");
require("glovebox").run(["echo", PackService.name]).then((run) => process.stdout.write(run.stdout));`
)

// firstExample returns a page's first program, which must also parse on the oldest Node.
func firstExample(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile(page)
	must(t, err)
	_, program, _ := strings.Cut(string(text), "```js\n")
	program, _, _ = strings.Cut(program, "```")
	if program == "" || strings.Contains(program, "using ") {
		t.Fatalf("%s must begin with a program for Node 20, not %q", page, program)
	}
	return program
}

// behindTLS returns an https address of the API, and the variable that makes Node trust it.
func behindTLS(t *testing.T, api string) (address, trust string) {
	t.Helper()
	target, err := url.Parse(api)
	must(t, err)
	server := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(target))
	certificate, path := selfsigned.New(t), filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(path, certificate.PEM, 0o644))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate.TLS}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL, "NODE_EXTRA_CA_CERTS=" + path
}

// TestCodingAgent installs from a folder, and the scenarios from a package.
func TestTypeScriptInstallsFromAGitURL(t *testing.T) {
	t.Parallel()
	clone, project := freshClone(t), newProject(t)
	_, err := stack.Program(clone, "sh", "-ec", "git init -q; git add -A; git -c user.name=test -c user.email=test@glovebox.example commit -qm test")
	must(t, err)
	_, err = stack.NPM(project, "install", "git+file://"+clone)
	must(t, err)

	s, tenant := stack.Shared(t), processTenant(t)
	_, err = s.Client.Tenants.UpdateTenant(t.Context(), &gloveboxv1.UpdateTenantRequest{
		Name: tenant.Name, Settings: &gloveboxv1.TenantSettings{Ceiling: new("egress: {allow: [{host: shop.example}]}")},
	})
	must(t, err)
	secure, trust := behindTLS(t, s.URL)
	node := func(t *testing.T, api string, args ...string) string {
		t.Helper()
		ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
		defer cancel()
		cmd := exec.CommandContext(ctx, "node", args...)
		cmd.Dir, cmd.Env = project, append(withoutInstance(), "GLOVEBOX_URL="+api, "GLOVEBOX_KEY="+tenant.Key, "SECURE_URL="+secure, trust)
		said, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("node %s: %v\n%s", args, err, said)
		}
		return string(said)
	}

	first := firstExample(t, "../../docs/sdk-typescript.md")
	if first != firstExample(t, "../../sdk/typescript/README.md") {
		t.Error("the package's README and the manual begin with different programs")
	}
	must(t, os.WriteFile(filepath.Join(project, "first.mjs"), []byte(first), 0o644))
	if got := node(t, secure, "first.mjs") + node(t, s.URL, "-e", requiringScript); got != "42\n\nPackService\n" {
		t.Errorf("got %q", got)
	}

	tests := filepath.Join(project, "node_modules/glovebox/sdk/typescript/test")
	must(t, os.CopyFS(tests, os.DirFS("../../sdk/typescript/test")))
	files, err := os.ReadDir(tests)
	must(t, err)
	for _, file := range files {
		t.Run(file.Name(), func(t *testing.T) {
			stack.Contains(t, node(t, s.URL, "--test-reporter=tap", filepath.Join(tests, file.Name())), "\nok 1 ", "# fail 0\n")
		})
	}
}

func TestTheRootManifestFollowsTheSDKs(t *testing.T) {
	var manifests [2]map[string]any
	for i, path := range []string{"../../package.json", "../../sdk/typescript/package.json"} {
		text, err := os.ReadFile(path)
		must(t, err)
		must(t, json.Unmarshal([]byte(strings.ReplaceAll(string(text), "./sdk/typescript/", "./")), &manifests[i]))
	}
	for _, field := range []string{"name", "version", "engines", "exports", "types", "dependencies"} {
		if root, sdk := manifests[0][field], manifests[1][field]; !reflect.DeepEqual(root, sdk) {
			t.Errorf("%s is %v at the root, and %v in the SDK", field, root, sdk)
		}
	}
}
