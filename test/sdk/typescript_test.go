package sdk

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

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
	firstModule = `import { Sandbox } from "glovebox";
import { PackService } from "glovebox/gen/glovebox/tools/v1/pack_pb";

await using sandbox = await Sandbox.create({ isolation: "process" });
console.log((await sandbox.run("echo hi")).stdout + PackService.name);
// @ts-expect-error The types are real ones.
void (() => sandbox.run(7));
`
	firstScript = `require("glovebox").run(["echo", "hi"], { isolation: "process" }).then((run) => process.stdout.write(run.stdout));`
)

func TestTypeScriptInstallsFromAClone(t *testing.T) {
	t.Parallel()
	clone := freshClone(t)
	_, err := stack.Program(clone, "sh", "-ec", "git init -q; git add -A; git -c user.name=test -c user.email=test@glovebox.example commit -qm test")
	must(t, err)
	s, sdk := stack.Shared(t), filepath.Join(clone, "sdk/typescript")
	install := func(source string) string {
		project := newProject(t)
		_, err := stack.NPM(project, "install", source)
		must(t, err)
		return project
	}
	expect := func(project, want string, args ...string) {
		cmd := exec.Command("node", args...)
		cmd.Dir, cmd.Env = project, append(withoutInstance(), "GLOVEBOX_URL="+s.URL, "GLOVEBOX_KEY="+s.NewTenant(t).Key)
		if got, err := cmd.CombinedOutput(); err != nil || string(got) != want {
			t.Errorf("node %s: %v\n%s", args, err, got)
		}
	}
	expect(install(sdk), "hi\n", "-e", firstScript)

	// This project has no types of Node, and checks the package's declarations too.
	project := install("git+file://" + clone)
	must(t, os.WriteFile(filepath.Join(project, "first.mts"), []byte(firstModule), 0o644))
	compile(t, filepath.Join(sdk, "node_modules"), project, "first.mts")
	expect(project, "hi\nPackService\n", "first.mjs")

	t.Run("the package's own tests", func(t *testing.T) {
		tests, err := filepath.Glob(filepath.Join(sdk, "test/*.test.js"))
		must(t, err)
		if len(tests) == 0 {
			t.Fatal("there are none")
		}
		cmd := exec.Command("node", append([]string{"--test"}, tests...)...)
		cmd.Env = append(withoutInstance(), "GLOVEBOX_URL="+s.URL, "GLOVEBOX_KEY="+s.NewTenant(t).Key)
		if said, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, said)
		}
	})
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
