// Package install tests what `make dist` and `make install` give, outside the checkout.
package install

import (
	"flag"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/glovebox-dev/glovebox/test/stack"
)

var (
	distFlag   = flag.String("dist", "", "the `FOLDER` that `make dist` filled (default: pack the programs under test)")
	prefixFlag = flag.String("prefix", "", "a `FOLDER` that `make install` filled, to try as well")
)

func run(t *testing.T, dir string, args ...string) string {
	t.Helper()
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "DIST_COMPRESSION=1")
	result := stack.Run(t, cmd)
	if result.Code != 0 {
		t.Fatalf("%q: %+v", args, result)
	}
	return result.Stdout + result.Stderr
}

func only(t *testing.T, pattern ...string) string {
	t.Helper()
	found, _ := filepath.Glob(filepath.Join(pattern...))
	if len(found) != 1 {
		t.Fatalf("%q matches %q, want one file", pattern, found)
	}
	return found[0]
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	stack.Check(t, err)
	return string(text)
}

func TestEachWayToInstall(t *testing.T) {
	dist := *distFlag
	if dist == "" {
		program, err := stack.Binary()
		stack.Check(t, err)
		dist = t.TempDir()
		run(t, "../..", "scripts/dist", filepath.Dir(program), dist, "v1.2.0-rc1-3-gabc1234", runtime.GOARCH)
		only(t, dist, "glovebox_1.2.0~rc1+3.gabc1234_"+runtime.GOARCH+".deb")
	}
	run(t, dist, "sha256sum", "--check", "SHA256SUMS")
	t.Chdir("/")

	t.Run("tarball", func(t *testing.T) {
		prefix := t.TempDir()
		run(t, prefix, "tar", "--strip-components=1", "-xzf", only(t, dist, "*.tar.gz"))
		stack.Contains(t, read(t, prefix, "share/doc/glovebox/THIRD-PARTY"), "==== github.com/jackc/pgx/v5@", "==== react@", "Permission is hereby granted")
		stack.Contains(t, read(t, prefix, "lib/systemd/system/glovebox-api.service"), "ExecStart=/usr/local/bin/glovebox ")
		serves(t, prefix, "share/glovebox/glovebox.yaml")
	})
	t.Run("deb", func(t *testing.T) {
		root := t.TempDir()
		dpkg := []string{"dpkg", "--root=" + root, "--log=/dev/null", "--force-script-chrootless", "--force-depends"}
		run(t, root, append(dpkg, "--install", only(t, dist, "*.deb"))...)
		verifyUnits(t, root)
		serves(t, filepath.Join(root, "usr"), "../etc/glovebox/glovebox.yaml")
		run(t, root, append(dpkg, "--purge", "glovebox")...)
		if left, _ := filepath.Glob(root + "/usr/*/*"); len(left) > 0 {
			t.Errorf("a purge left %q", left)
		}
	})
	if *prefixFlag != "" {
		t.Run("make install", func(t *testing.T) { serves(t, *prefixFlag, os.DevNull) })
	}
}

// serves starts the program as its unit would, and has it run a sandbox and serve the console.
func serves(t *testing.T, prefix, config string) {
	if !filepath.IsAbs(config) {
		config = filepath.Join(prefix, config)
	}
	s := stack.Prepare(t, "--config", config, "--pool-min=-1")
	systemd, err := net.ListenPacket("unixgram", "@"+s.HostID)
	stack.Check(t, err)
	defer systemd.Close()
	s.Bin, s.Env = filepath.Join(prefix, "bin/glovebox"), []string{"NOTIFY_SOCKET=@" + s.HostID}
	stack.Check(t, s.Launch())
	defer s.Stop(t)

	stack.Check(t, systemd.SetDeadline(time.Now().Add(stack.Patience)))
	message := make([]byte, 64)
	if n, _, err := systemd.ReadFrom(message); string(message[:n]) != "READY=1" {
		t.Errorf("systemd got %q and %v", message[:n], err)
	}
	if got := s.CLI(t, "run", "--isolation", "process", "--", "sh", "-c", "echo $((6*7))$NOTIFY_SOCKET"); got.Stdout != "42\n" {
		t.Errorf("the run gave %+v", got)
	}
	script := regexp.MustCompile(`src="(/console/[^"]+\.js)"`).FindStringSubmatch(get(t, s.URL+"/console/default/", "text/html"))
	if script == nil || get(t, s.URL+script[1], "text/javascript") == "" {
		t.Errorf("the console has no script: %q", script)
	}
}

func get(t *testing.T, url, contentType string) string {
	t.Helper()
	reply, err := http.Get(url)
	stack.Check(t, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode != http.StatusOK || !strings.HasPrefix(reply.Header.Get("Content-Type"), contentType) {
		t.Fatalf("%s: %s, %v, %v", url, reply.Status, reply.Header, err)
	}
	return string(body)
}

// verifyUnits has systemd read each unit, and checks that its user exists and that the program takes its flags.
func verifyUnits(t *testing.T, root string) {
	if _, err := exec.LookPath("systemd-analyze"); err != nil {
		t.Fatal("systemd-analyze is missing; run: sudo apt-get install systemd")
	}
	units, _ := filepath.Glob(root + "/usr/lib/systemd/system/*.service")
	if len(units) != 9 {
		t.Fatalf("the package has the units %q", units)
	}
	moved, verify := t.TempDir(), []string{"systemd-analyze", "verify", "--man=no", "--recursive-errors=no"}
	for _, unit := range units {
		name := filepath.Base(unit)
		text := strings.ReplaceAll(read(t, unit), "=/usr/bin/glovebox", "="+root+"/usr/bin/glovebox")
		stack.Check(t, os.WriteFile(filepath.Join(moved, name), []byte(text), 0o644))
		verify = append(verify, "./"+name)

		text = strings.ReplaceAll(text, "%j", strings.TrimSuffix(strings.TrimPrefix(name, "glovebox-"), ".service"))
		for line := range strings.Lines(text) {
			switch key, value, _ := strings.Cut(strings.TrimSpace(line), "="); key {
			case "User":
				stack.Contains(t, read(t, root, "etc/passwd"), value+":x:")
			case "ExecStart":
				stack.Contains(t, run(t, "/", append(strings.Fields(value), "--help")...), "--config FILE")
			}
		}
	}
	if said := run(t, moved, verify...); strings.Contains(said, "glovebox") {
		t.Errorf("systemd-analyze says:\n%s", said)
	}
}
