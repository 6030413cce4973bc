//go:build linux

package terraform

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/instance"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// render returns each machine's user data, from the one module that makes it.
func render(t *testing.T, variables map[string]any) (userData map[string]string) {
	dir := t.TempDir()
	stack.Check(t, os.CopyFS(dir, os.DirFS("../../deploy/terraform/modules/boot")))
	text, err := json.Marshal(variables)
	stack.Check(t, err)
	write(t, dir+"/terraform.tfvars.json", string(text))
	tofu := func(args ...string) string {
		cmd := exec.Command(os.Getenv(tofuEnv), args...)
		cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir}
		return output(t, cmd)
	}
	tofu("apply", "-auto-approve", "-no-color")
	stack.Check(t, json.Unmarshal([]byte(tofu("output", "-json", "user_data")), &userData))
	return userData
}

// A machine has an address, and its own /etc, /opt, /usr/share, /run and /var/lib.
type machine struct {
	account   *account
	name, dir string
	runcmd    []string
}

// launch does cloud-init's part, short of running the command.
func (a *account) launch(t *testing.T, name, userData string) *machine {
	var config struct {
		Files  []struct{ Path, Content string } `yaml:"write_files"`
		Runcmd [][]string
	}
	if stack.Check(t, yaml.Unmarshal([]byte(userData), &config)); !strings.HasPrefix(userData, "#cloud-config\n") || len(config.Runcmd) != 1 {
		t.Fatalf("%s has this user data:\n%s", name, userData)
	}
	m := &machine{account: a, name: name, dir: a.path("machines/" + name), runcmd: config.Runcmd[0]}
	for _, folder := range []string{"/etc", "/opt", "/usr/share"} {
		upper, work := m.dir+"/upper"+folder, m.dir+"/work"+folder
		for _, dir := range []string{upper, work, m.dir + folder, m.dir + instance.RunRoot, m.dir + "/var/lib"} {
			stack.Check(t, os.MkdirAll(dir, 0o755))
		}
		stack.Check(t, syscall.Mount("overlay", m.dir+folder, "overlay", 0, fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s", folder, upper, work)))
	}
	// Host agents agree there on their sandboxes' ids, also with those of other tests.
	stack.Check(t, syscall.Mount(instance.RunRoot, m.dir+instance.RunRoot, "", syscall.MS_BIND, ""))
	hosts := "127.0.0.1 localhost\n"
	for name, address := range addresses {
		hosts += address + " " + name + ".example\n"
	}
	write(t, m.dir+"/etc/hosts", hosts)
	stack.Check(t, errors.Join(os.RemoveAll(m.dir+"/etc/glovebox"), os.MkdirAll(m.dir+"/etc/systemd/system", 0o755)))
	for _, file := range config.Files {
		write(t, m.dir+file.Path, file.Content)
	}
	t.Cleanup(func() {
		if t.Failed() {
			logs, _ := filepath.Glob(m.dir + "/*.log")
			for _, path := range logs {
				log := read(path)
				t.Logf("%s of %s:\n%s", filepath.Base(path), name, log[max(0, len(log)-2000):])
			}
		}
	})
	return m
}

func (m *machine) command(args ...string) *exec.Cmd {
	const enter = `cd /; for d in /etc /opt /usr/share /var/lib /run; do mount -n --rbind "$MACHINE$d" $d; done; exec "$@"`
	cmd := m.account.command("unshare", append([]string{"--mount", "bash", "-ec", enter, "-"}, args...)...)
	cmd.Env = append(cmd.Env, "MACHINE="+m.dir, "INSTANCE=i-"+m.name, "ADDRESS="+addresses[m.name])
	return cmd
}

// boot starts the machine's script, and returns a function that waits for its success.
func (m *machine) boot(t *testing.T) (wait func()) {
	process, err := stack.Spawn(m.command(m.runcmd...), m.dir+"/console.log")
	stack.Check(t, err)
	t.Cleanup(func() { _ = process.Stop() })
	return func() {
		t.Helper()
		select {
		case <-process.Done():
			stack.Check(t, process.Stop())
		case <-time.After(3 * stack.Patience):
			t.Fatalf("%s has not finished its boot", m.name)
		}
	}
}

// stop ends a unit, if it was started.
func (m *machine) stop(t *testing.T, unit string) {
	pid, err := strconv.Atoi(strings.TrimSpace(read(m.dir + "/" + unit + ".pid")))
	if err != nil {
		return
	}
	stack.Check(t, os.Remove(m.dir+"/"+unit+".pid"))
	_ = syscall.Kill(pid, syscall.SIGTERM)
	stack.Eventually(t, func() error {
		if syscall.Kill(pid, 0) == nil {
			return fmt.Errorf("%s of %s still runs", unit, m.name)
		}
		return nil
	})
}
