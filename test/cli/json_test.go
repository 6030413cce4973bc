package cli

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/glovebox-dev/glovebox/test/stack"
)

// commands lists every command that has none below it, as shell completion finds them.
func (sh *shell) commands(parent string) (all []string) {
	_, below, _ := strings.Cut(sh.ok(parent+" --help"), "Usage:")
	if !strings.Contains(below, "[command]") {
		return []string{strings.TrimSpace(parent)}
	}
	for _, name := range sh.complete(parent, "") {
		all = append(all, sh.commands(parent+" "+name)...)
	}
	return all
}

func TestEveryCommandPrintsJSON(t *testing.T) {
	sh, name := operatorShell(t), newName()
	sh.write("file", "files: {}")
	id, task, key := sh.sandbox(), sh.ok("task create"), sh.json("key create --role runner").text("id")
	sleeper, finished := sh.ok("sandbox exec "+id+" -d sleep 600"), sh.ok("sandbox exec "+id+" -d true")
	snapshot := sh.ok("snapshot create " + id)
	provider.Join(t, stack.Shared(t).URL, sh.ok("member group put "+name+" --role runner"))
	member := sh.json("member list").column(t, "id")
	sh.write("no-rules", "")
	sh.write("empty.tar", string(make([]byte, 1024)))
	runner := sh.withKey(sh.json("key create --role runner").text("key"))
	staged := func() string {
		return sh.json("artifact list --run "+runner.json(run+"-- touch /outputs/a").text("id")).column(t, "id")
	}
	pending := func() string { return runner.json("artifact promote " + staged()).text("approvalId") }
	logged := sh.json(run + "-- true").text("id")
	sh.awaitReceipt(logged)
	sh.write("audit.key", sh.ok("audit key"))
	sh.write("api.yaml", "{openapi: 3.1.0, servers: [{url: 'https://api.tickets.example'}], paths: {/tickets: {get: {}}}}")
	sh.writePack("mirror", "mirror.json", "read")
	const hook = "https://hooks.example/ --event write.unknown" // No test causes that event, so nothing is posted.

	// test/up covers the commands that start and stop servers, and test/stored backups. The rest here print no reply.
	untried := map[string]bool{}
	for _, command := range sh.commands("") {
		if first, _, _ := strings.Cut(command, " "); !slices.Contains([]string{"up", "down", "backup", "restore", "serve", "help", "completion"}, first) {
			untried[command] = true
		}
	}
	for _, c := range []struct{ command, args, field string }{
		{"run", "--isolation process true", "exitCode"},
		{"sandbox create", "--isolation process --ttl 1s", "state"},
		{"console", "", "url"},
		{"sandbox list", "", "items"},
		{"sandbox get", id, "isolation"},
		{"sandbox extend", id, "expiresAt"},
		{"sandbox exec", id + " true", "stdout"},
		{"sandbox cp", "file " + id + ":", "path"},
		{"sandbox ls", id, "items"},
		{"sandbox stat", id + " file", "size"},
		{"sandbox mkdir", id + " folder", "path"},
		{"sandbox mv", id + " file folder", "path"},
		{"sandbox rm", id + " folder/file", ""},
		{"sandbox pause", id, "pausedAt"},
		{"sandbox resume", id, "state"},
		{"sandbox fork", id + " --ttl 1s", "items"},
		{"snapshot create", id, "preserves"},
		{"snapshot list", "--sandbox " + id, "items"},
		{"snapshot get", snapshot, "format"},
		{"sandbox create", "--snapshot " + snapshot + " --idle-pause 1m --ttl 1s", "idlePause"},
		{"snapshot delete", snapshot, ""},
		{"sandbox ports", id, "items"},
		{"sandbox metrics", id, "items"},
		{"preview create", id + " 8000", "url"},
		{"preview list", id, "items"},
		{"preview delete", sh.json("preview create " + id + " 8000").text("id"), ""},
		{"sandbox cell", id + " 6*7 --language javascript", "results"},
		{"kernel create", id + " --language javascript", "cwd"},
		{"kernel list", id, "items"},
		{"kernel restart", id + " javascript", "language"},
		{"kernel delete", id + " javascript", ""},
		{"volume create", name + " --size 16MiB", "sizeMib"},
		{"volume list", "", "items"},
		{"volume get", name, "usedBytes"},
		{"volume save", name, "name"},
		{"volume delete", name, ""},
		{"runs list", "", "items"},
		{"runs get", sleeper, "state"},
		{"runs attach", finished, "ending"},
		{"runs signal", sleeper, ""},
		{"task create", "", "id"},
		{"task list", "", "items"},
		{"task get", task, "state"},
		{"task stop", task, "state"},
		{"tenant create", name, "settings"},
		{"tenant update", name + " --max-sandboxes 3", "settings"},
		{"tenant get", name, "name"},
		{"tenant list", "", "items"},
		{"tenant stop", name, "stoppedAt"},
		{"tenant resume", name, "name"},
		{"tenant delete", name, ""},
		{"member list", "", "items"},
		{"member block", member, "blockedAt"},
		{"member unblock", member, "owner"},
		{"member group put", name + " --role auditor --cleared pii", "cleared"},
		{"member group list", "", "items"},
		{"member group delete", name, ""},
		{"key create", "--role auditor", "key"},
		{"key list", "", "items"},
		{"key stop", key, "stoppedAt"},
		{"key resume", key, "id"},
		{"key revoke", key, "revokedAt"},
		{"policy check", "file", "valid"},
		{"policy put", name + " file", "updatedAt"},
		{"policy get", name, "policy"},
		{"policy list", "", "items"},
		{"policy apply", id + " @" + name, "labels"},
		{"policy test", "https://a.example/ --task " + id, "outcome"},
		{"policy allow", id + " https://a.example/", "verdict"},
		{"policy show", id, "syscallProfile"},
		{"policy delete", name, ""},
		{"policy suggest", id, "policy"},
		{"input put", "file --label legal", "id"},
		{"input list", "", "items"},
		{"input delete", sh.ok("input put file --label legal"), ""},
		{"secret put", name + " --host a.example --scope " + name, "hosts"},
		{"secret get", name, "scope"},
		{"secret list", "", "items"},
		{"secret delete", name, ""},
		{"secret put", name + " --layer tools --host a.example", "layer"},
		{"secret get", name + " --layer tools", "header"},
		{"secret list", "--layer tools", "items"},
		{"secret delete", name + " --layer tools", ""},
		{"pack new", "words.count", "path"},
		{"pack check", "words.count", "valid"},
		{"pack import", "api.yaml --all", "items"},
		{"pack add", "mirror", "items"},
		{"pack approve", "mirror.json --isolation process", "items"},
		{"pack list", "--all", "items"},
		{"pack show", "mirror.json", "inputSchema"},
		{"pack call", "mirror.json", "outputJson"},
		{"pack revoke", "mirror.json", "state"},
		{"pack delete", "mirror.json", ""},
		{"mcp config", "", "stdio"},
		{"e2b env", "", "E2B_API_KEY"},
		{"approval list", "--all", "items"},
		{"approval show", pending(), "promotion"},
		{"approval approve", pending(), "decisions"},
		{"approval deny", pending(), "decisions"},
		{"artifact list", "", "items"},
		{"artifact get", staged(), "sha256"},
		{"artifact promote", staged(), "promotedAt"},
		{"artifact reject", staged(), "state"},
		{"rule put", "no-rules", "updatedAt"},
		{"rule get", "", "rules"},
		{"webhook create", hook, "secret"},
		{"webhook list", "", "items"},
		{"webhook delete", sh.json("webhook create " + hook).text("id"), ""},
		{"audit list", "--limit 3", "items"},
		{"audit count", "", "items"},
		{"audit prove", "0 --key audit.key", "entries"},
		{"audit export", "audit.jsonl", "path"},
		{"audit key", "", "key"},
		{"audit checkpoint", "", "note"},
		{"audit receipt", logged, "entries"},
		{"audit verify", "audit.jsonl --key audit.key", "entries"},
		{"audit status", "", "waiting"},
		{"usage", "", "items"},
		{"invoice", "", "total"},
		{"prices", "", "prices"},
		{"template import", name + " empty.tar", "digest"},
		{"template build", name + " --isolation process --from " + name + "", "env"},
		{"template get", name, "user"},
		{"template list", "", "items"},
		{"template delete", name, ""},
		{"host list", "", "items"},
		{"host get", stack.Shared(t).HostID, "dedication"},
		{"host uncordon", stack.Shared(t).HostID, "dedication"},
		{"cluster init", "cell", "expires_at"},
		{"cluster renew", "cell", "expires_at"},
		{"doctor", "", "items"},
		{"prepare", "", "kernel"},
		{"status", "", "url"},
		{"version", "", "version"},
		{"sandbox kill", sh.sandbox(), "ending"},
	} {
		delete(untried, c.command)
		cmd := sh.command(c.command + " --json " + c.args)
		cmd.Stdin = strings.NewReader("made-up-value") // Only `secret put` reads it.
		result := stack.Run(t, cmd)
		if result.Code != 0 {
			t.Fatalf("%s: %+v", c.command, result)
		}
		if reply := decode(t, result.Stdout); c.field != "" && reply[c.field] == nil {
			t.Errorf("%s: %v lacks %s", c.command, reply, c.field)
		}
	}
	for command, args := range map[string]string{"events": "--sandbox " + id, "sandbox watch": id} {
		delete(untried, command)
		cmd := sh.command(command + " --json " + args)
		output := begin(t, cmd)
		output.await(t, `"type":"ready"`)
		sh.script(id, "touch news")
		output.await(t, "}\n{")
		must(t, cmd.Process.Signal(syscall.SIGTERM))
		exitCode(cmd)
		for line := range strings.Lines(output.String()) {
			if decode(t, line).text("type") == "" {
				t.Errorf("%s: %q is no event", command, line)
			}
		}
	}
	delete(untried, "host cordon") // The other tests need the one host, so test/hosts tries these two.
	delete(untried, "host drain")
	for _, command := range []string{"host token", "host remove", "join"} { // These need a cell, which test/identity has.
		delete(untried, command)
	}
	delete(untried, "sandbox port")
	forward := sh.command("sandbox port --json " + id + " 8000 --listen 0")
	output := new(screen)
	forward.Stdout = output
	must(t, forward.Start())
	output.await(t, "}\n")
	must(t, forward.Process.Signal(syscall.SIGTERM))
	exitCode(forward)
	contains(t, decode(t, output.String()).text("address"), "127.0.0.1:")
	if len(untried) > 0 {
		t.Errorf("add these commands to this test: %q", slices.Sorted(maps.Keys(untried)))
	}
}

func TestJSONHoldsTheOutputAndKeepsTheExitCode(t *testing.T) {
	result := newShell(t).try(run+"--json -- sh -c", `echo héllo; printf '\377' >&2; exit 3`)
	reply := decode(t, result.Stdout)
	equal(t, result.Code, 3)
	equal(t, reply["exitCode"], any(3.0))
	equal(t, reply.text("stdout"), "héllo\n")
	equal(t, reply.text("stderrRaw"), base64.StdEncoding.EncodeToString([]byte{0xff}))
}
