//go:build linux

package terraform

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/glovebox-dev/glovebox/test/stack"
	"github.com/glovebox-dev/glovebox/test/vaulttest"
)

const (
	deb       = "the package"
	hostToken = "s3/boot/join/AROAHOST:i-host-shared"
)

func variables(a *account, vault *vaulttest.Server, cache string) map[string]any {
	type object = map[string]any
	return object{
		"name": "cell", "region": "test-1", "host_role_id": "AROAHOST", "control_address": "control-balancer.example",
		"package":    object{"key": "packages/glovebox.deb", "sha256": fmt.Sprintf("%x", sha256.Sum256([]byte(deb)))},
		"host_cache": object{"key": "packages/cache.tar.gz", "sha256": fmt.Sprintf("%x", sha256.Sum256([]byte(cache)))},
		"schedulers": []string{"scheduler.example"},
		"buckets":    object{"staging": "staging", "published": "published", "templates": "templates", "boot": "boot"},
		"endpoints":  object{"api": "api-balancer.example", "tools": "tools-balancer.example", "previews": "previews.example"},
		"nats":       object{"nats-1": "nats-1.example", "nats-2": "nats-2.example", "nats-3": "nats-3.example"},
		"databases": object{
			"control": object{"address": "database.example", "secret_arn": "control_owner"},
			"ledger":  object{"address": "database.example", "secret_arn": "ledger_owner"},
		},
		"vault": object{"address": vault.Address, "ca_pem": read(vault.CAFile), "lease_paths": []string{"database/creds/{tenant}_"}},
		"host_groups": object{
			"shared": object{"tenancy": "shared", "overcommit": 24}, "dedicated": object{"tenancy": "dedicated", "overcommit": 1.5},
		},
		"settings": object{"api": object{"s3-endpoint": a.s3URL}, "hostagent": object{"isolations": []string{"process"}, "pool-min": -1}},
	}
}

func TestACellBootsFromItsUserData(t *testing.T) {
	a, vault := newAccount(t), vaulttest.Start(t)
	write(t, a.path("s3/boot/packages/glovebox.deb"), deb)
	// The hosts unpack it into this machine's cache, which has the templates.
	unpacked := filepath.Join(stack.MachineCache(), "from-the-boot-bucket")
	t.Cleanup(func() { _ = os.Remove(unpacked) })
	write(t, a.path(filepath.Base(unpacked)), "cached")
	output(t, a.command("tar", "-czf", a.path("s3/boot/packages/cache.tar.gz"), "-C", a.dir, filepath.Base(unpacked)))
	userData := render(t, variables(a, vault, read(a.path("s3/boot/packages/cache.tar.gz"))))

	// These are the README's steps.
	cell := a.path("cell")
	output(t, a.command(a.path("glovebox/glovebox"), "cluster", "init", cell))
	for service, role := range map[string]vaulttest.Role{"api": vault.NewRole(t, nil), "tools": vault.NewToolsRole(t)} {
		write(t, filepath.Join(cell, service, "vault-role-id"), role.ID)
		write(t, filepath.Join(cell, service, "vault-secret-id"), role.SecretID)
	}
	store := func(names ...string) *exec.Cmd {
		return a.command("../../deploy/terraform/store-credentials", append([]string{"cell", cell}, names...)...)
	}
	if out, err := store("api", "scaler").CombinedOutput(); err == nil || !strings.Contains(string(out), "scaler/key is missing") || read(a.path("calls")) != "" {
		t.Fatalf("storing half of the credentials gave %v: %s", err, out)
	}
	output(t, store("api", "scheduler", "gate", "ledger", "tools", "nats"))

	machines, boots := map[string]*machine{}, []func(){}
	for _, name := range []string{"setup", "nats-1", "nats-2", "nats-3", "scheduler", "gate", "ledger", "api", "tools"} {
		machines[name] = a.launch(t, name, userData[name])
		boots = append(boots, machines[name].boot(t))
	}
	for _, wait := range boots {
		wait()
	}
	for _, service := range []string{"gate", "ledger", "api", "tools"} {
		stack.Contains(t, read(a.path("calls")), completed("cell-"+service, "launch", "i-"+service))
	}
	stack.Contains(t, read(a.path("calls")), "systemctl poweroff")

	operatorKey := strings.TrimSpace(read(cell + "/api/operator.key"))
	glovebox := func(args ...string) *exec.Cmd {
		cmd := machines["setup"].command(append([]string{"glovebox"}, args...)...)
		cmd.Env = append(cmd.Env, "GLOVEBOX_URL=https://api-balancer.example", "GLOVEBOX_TOOLS_URL=https://tools-balancer.example", "GLOVEBOX_KEY="+operatorKey)
		return cmd
	}
	var scaler struct{ Key string }
	created := output(t, glovebox("key", "create", "--role", "autoscaler", "--name", "scaler", "--json"))
	stack.Check(t, json.Unmarshal([]byte(created), &scaler))
	if write(t, cell+"/scaler/key", created); store("scaler").Run() == nil {
		t.Error("a whole reply was stored as the scaler's key")
	}
	write(t, cell+"/scaler/key", scaler.Key+"\n")
	output(t, store("scaler"))
	machines["scaler"] = a.launch(t, "scaler", userData["scaler"])
	machines["scaler"].boot(t)()

	t.Run("both layers keep secrets in Vault", func(t *testing.T) {
		for _, layer := range []string{"sandbox", "tools"} {
			put := glovebox("secret", "put", "tickets", "--layer", layer, "--host", "api.tickets.example", "--scope", "tickets")
			put.Stdin = strings.NewReader("a value of a secret")
			if output(t, put); len(vault.Keys(t, layer+"/metadata")) != 1 {
				t.Errorf("the mount %s is empty", layer)
			}
		}
	})

	t.Run("the setup can run again", func(t *testing.T) {
		before := read(a.path("secrets/cell/database/api"))
		if machines["setup"].boot(t)(); read(a.path("secrets/cell/database/api")) != before {
			t.Error("it changed a password that is in use")
		}
	})

	t.Run("a service cannot open another's database", func(t *testing.T) {
		url := strings.Replace(strings.TrimSpace(read(machines["tools"].dir+"/etc/glovebox/credentials/database.url")), "/tools?", "/api?", 1)
		out, _ := machines["tools"].command("psql", url, "-c", "SELECT").CombinedOutput()
		stack.Contains(t, string(out), `permission denied for database "api"`)
	})

	t.Run("a package with another checksum is not installed", func(t *testing.T) {
		write(t, a.path("s3/boot/packages/glovebox.deb"), "another")
		defer write(t, a.path("s3/boot/packages/glovebox.deb"), deb)
		m := a.launch(t, "host-dedicated", userData["host-dedicated"])
		if out, err := m.command(m.runcmd...).CombinedOutput(); err == nil || !strings.Contains(string(out), "glovebox.deb: FAILED") {
			t.Errorf("its boot gave %v: %s", err, out)
		}
		output(t, m.command("glovebox", "serve", "hostagent", "--config", "/etc/glovebox/hostagent.yaml", "--check"))
	})

	machines["host-shared"] = a.launch(t, "host-shared", userData["host-shared"])
	token := playHost(t, machines["scaler"], machines["host-shared"], glovebox)
	stack.Equal(t, "what the host unpacked", read(unpacked), "cached")

	// The user data and the console can be read by anyone who may describe a machine, and arguments by any user on it.
	secrets := []string{token, operatorKey, scaler.Key, "PRIVATE KEY", "pass/word", read(cell + "/api/vault-secret-id"), read(a.path("secrets/cell/database/api"))}
	for name, m := range machines {
		for i, secret := range secrets {
			if strings.Contains(userData[name]+read(m.dir+"/console.log")+read(a.path("calls")), secret) {
				t.Errorf("%s shows secret %d", name, i)
			}
		}
	}
}

// playHost takes a host through its life in a group, and returns the token that it joined with.
func playHost(t *testing.T, scaler, host *machine, glovebox func(...string) *exec.Cmd) (token string) {
	a := host.account
	halt := func() {
		host.stop(t, "glovebox-hostagent")
		host.stop(t, "glovebox-egress")
	}
	t.Cleanup(halt)
	python := stack.Python(t).Path
	// await has Auto Scaling show the host in a state, or not at all, until the scaler has made a call.
	await := func(state, call string) {
		t.Helper()
		instances := fmt.Sprintf(`{"InstanceId": "i-host-shared", "HealthStatus": "Healthy", "LifecycleState": %q}`, state)
		if state == "" {
			instances = ""
		}
		write(t, a.path("groups"), `{"AutoScalingGroups": [{"AutoScalingGroupName": "cell-host-shared", "Instances": [`+instances+`],
			"Tags": [{"Key": "glovebox:overcommit", "Value": "24"}, {"Key": "glovebox:drain-minutes", "Value": "60"}]}]}`)
		stack.Eventually(t, func() error {
			const pass = `set -a; source /etc/glovebox/boot.env; CREDENTIALS_DIRECTORY=/etc/glovebox/credentials "$0" /opt/glovebox/scaler.py`
			out, err := scaler.command("bash", "-c", pass, python).CombinedOutput()
			if err != nil {
				return fmt.Errorf("the scaler's pass: %w: %s", err, out)
			}
			if !strings.Contains(read(a.path("calls")), call) {
				return fmt.Errorf("no call %q after the scaler's pass: %s", call, out)
			}
			return nil
		})
	}

	booted := host.boot(t)
	await("Pending:Wait", "aws s3 cp - s3://boot/join/AROAHOST:i-host-shared")
	token = strings.TrimSpace(read(a.path(hostToken)))
	booted()
	stack.Contains(t, read(a.path("calls")), "install-firecracker")
	await("Pending:Wait", completed("cell-host-shared", "launch", "i-host-shared"))
	await("InService", "--namespace Glovebox/cell --metric-name CapacityUsed --unit Percent --dimensions Group=cell-host-shared --value ")

	sandbox := output(t, glovebox("sandbox", "create", "--isolation", "process", "--ttl", "1h"))
	stack.Contains(t, output(t, glovebox("sandbox", "exec", sandbox, "--", "echo", "hello")), "hello")
	released := completed("cell-host-shared", "terminate", "i-host-shared")
	for range 2 {
		await("Terminating:Wait", "")
	}
	if stack.Contains(t, output(t, glovebox("host", "get", "i-host-shared", "--json")), `"draining"`, `"deadline"`); strings.Contains(read(a.path("calls")), released) {
		t.Fatal("a host was released with a sandbox on it")
	}
	output(t, glovebox("sandbox", "kill", sandbox))
	await("Terminating:Wait", released)

	halt()
	write(t, a.path("s3/boot/join/AROAHOST:i-never-joined"), "its token")
	await("", "aws s3 rm s3://boot/join/AROAHOST:i-never-joined")
	await("", "aws s3 rm s3://boot/join/AROAHOST:i-host-shared")
	stack.Eventually(t, func() error {
		if log := output(t, glovebox("audit", "list", "--json")); !strings.Contains(log, "host.removed") {
			return fmt.Errorf("the ledger has no removal: %.2000s", log)
		}
		return nil
	})
	return token
}

func completed(group, hook, instance string) string {
	return fmt.Sprintf("--auto-scaling-group-name %s --lifecycle-hook-name %s --instance-id %s --lifecycle-action-result CONTINUE", group, hook, instance)
}

func TestTheScalersDecisions(t *testing.T) {
	cmd := stack.Python(t, "testdata/decisions.py")
	cmd.Env = append(cmd.Env, "PYTHONPATH=../../deploy/terraform/modules/boot/files")
	output(t, cmd)
}
