package sdk

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/glovebox-dev/glovebox/test/stack"
)

func init() {
	for name, layer := range map[string]string{"python": "sync", "python-async": "async"} {
		runners[name] = func(t *testing.T) runner { return startRunner(t, stack.Python(t, "runners/python/main.py", layer)) }
	}
}

// pythonTenant returns the variables that name a new tenant, whose sandboxes are `process` by default.
func pythonTenant(t *testing.T) []string {
	return []string{"GLOVEBOX_URL=" + stack.Shared(t).URL, "GLOVEBOX_KEY=" + processTenant(t).Key}
}

func runForPython(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd.Args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func TestWhatOnlyPythonHas(t *testing.T) {
	t.Parallel()
	cmd := stack.Python(t, "-m", "unittest", "discover", "../../sdk/python/tests")
	cmd.Env = append(cmd.Env, pythonTenant(t)...)
	stack.Contains(t, runForPython(t, cmd), "\nOK")
}

// Each new environment borrows the pinned dependencies, so pip checks the SDK's ranges and needs no registry.
func TestPythonInstallsOutsideTheCheckout(t *testing.T) {
	t.Parallel()
	clone, python := t.TempDir(), stack.Python(t).Path
	must(t, os.CopyFS(filepath.Join(clone, "sdk/python"), os.DirFS("../../sdk/python")))
	ignored, err := os.ReadFile("../../.gitignore")
	must(t, err)
	must(t, os.WriteFile(filepath.Join(clone, ".gitignore"), ignored, 0o644))

	for name, source := range map[string]string{
		"wheel": `"$PYTHON" -m flit_core.wheel --outdir . "$CLONE/sdk/python" >&2; set -- ./glovebox-*.whl`,
		"git": `git -C "$CLONE" init -q; git -C "$CLONE" add .
			git -C "$CLONE" -c user.name=test -c user.email=test@glovebox.example commit -qm sdk
			set -- "git+file://$CLONE#subdirectory=sdk/python"`,
	} {
		t.Run(name, func(t *testing.T) {
			cmd := exec.Command("sh", "-ec", source+`
				"$PYTHON" -m venv --without-pip env
				set -- "$1" env/lib/*/site-packages
				echo "${PYTHON%/bin/python}"/lib/*/site-packages > "$2/dependencies.pth"
				env/bin/python -m pip --isolated install --quiet --disable-pip-version-check \
					--no-index --no-build-isolation --no-compile --no-cache-dir "$1"
				test -e "$2/glovebox/py.typed"
				env/bin/python -c "$PROGRAM"`)
			cmd.Dir = t.TempDir()
			cmd.Env = append(pythonTenant(t), "PATH="+os.Getenv("PATH"), "PYTHON="+python, "CLONE="+clone, `PROGRAM=
import glovebox
with glovebox.Sandbox.create() as sandbox:
    print(sandbox.run("echo $((6 * 7))").stdout, glovebox.__file__)`)
			stack.Contains(t, runForPython(t, cmd), "42\n "+cmd.Dir+"/env/lib/")
		})
	}
}
