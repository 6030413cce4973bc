package cli

import (
	"regexp"
	"strings"
	"testing"
	"time"
)

// squeeze takes the padding out of a table.
func squeeze(table string) string { return regexp.MustCompile(` {2,}`).ReplaceAllString(table, "|") }

func TestASandboxsLife(t *testing.T) {
	sh := newShell(t)
	equal(t, sh.ok("sandbox list --json"), "{\n  \"items\": []\n}")
	id := sh.sandbox("--cpus", "0.5", "--memory", "1GiB", "--disk", "64MiB", "--ttl", "30m", "--env", "A=b")
	sh.script(id, "echo $A > note")
	equal(t, sh.ok("sandbox exec "+id+" cat -n note"), "     1\tb")
	contains(t, squeeze(sh.ok("sandbox list")), "ID|STATE|ISOLATION|TEMPLATE|CPUS|MEMORY|CREATED|ENDS\n"+id+"|running|process|base|0.5|1 GiB|")
	contains(t, squeeze(sh.ok("sandbox get "+id)), "ID:|"+id+"\n", "Disk:|64 MiB\n")

	life := func(info object) time.Duration {
		created, err := time.Parse(time.RFC3339, info.text("createdAt"))
		must(t, err)
		expires, err := time.Parse(time.RFC3339, info.text("expiresAt"))
		must(t, err)
		return expires.Sub(created).Round(10 * time.Minute)
	}
	equal(t, life(sh.json("sandbox get "+id)), 30*time.Minute)
	equal(t, life(sh.json("sandbox extend --ttl 2h "+id)), 2*time.Hour)

	equal(t, sh.ok("sandbox kill "+id), id)
	equal(t, sh.json("sandbox list").column(t, "id"), "")
	contains(t, sh.ok("sandbox list --state ended"), id, "ended (killed)")
	sh.refused(125, "sandbox exec "+id+" -- true", "has ended")
	newShell(t).refused(1, "sandbox get "+id, "not_found")
}

func TestFileCommands(t *testing.T) {
	sh := newShell(t)
	id := sh.sandbox()
	sh.script(id, `echo hello > a; touch "$(printf 'x\033[2Jy')"`)
	sh.ok("sandbox mkdir " + id + " deep/er")
	sh.ok("sandbox mv " + id + " a deep")
	contains(t, squeeze(sh.ok("sandbox stat "+id+" deep/a")), "Size:|6\n", "Path:|/workspace/deep/a")
	equal(t, sh.json("sandbox ls "+id+" deep").column(t, "name"), "a er")
	if table := sh.ok("sandbox ls " + id); strings.Contains(table, "\x1b") || !strings.Contains(table, `x\x1b[2Jy`) {
		t.Errorf("a name that a sandbox chose is not escaped: %q", table)
	}
	sh.refused(1, "sandbox rm "+id+" deep", "not empty")
	sh.ok("sandbox rm -r " + id + " deep")
	sh.refused(1, "sandbox ls "+id+" deep", "not_found")
}

func TestATaskHoldsItsSandboxes(t *testing.T) {
	sh := newShell(t)
	sh.write("policy.yaml", "files:\n  deny: [/etc/passwd]\n")
	task := sh.ok("task create --name report --policy policy.yaml")
	id := sh.sandbox("--task", task)
	sh.sandbox()
	sh.refused(1, run+"--task "+task+" -- cat /etc/passwd", "Permission denied")
	equal(t, sh.json("sandbox list --task "+task).column(t, "id"), id)
	contains(t, squeeze(sh.ok("task get "+task)), "State:|active", "Name:|report", "Policy:|files:\n|deny: [/etc/passwd]")

	equal(t, sh.ok("task stop "+task), task)
	equal(t, sh.json("sandbox get "+id).text("state"), "ended")
	sh.refused(125, run+"--task "+task+" -- true", "stopped")
}
