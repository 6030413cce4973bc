package cli

import (
	"strings"
	"testing"

	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestPolicyCheckSaysWhatAPolicyMeans(t *testing.T) {
	sh := operatorShell(t)
	cmd := sh.command("policy check -")
	cmd.Env = []string{"GLOVEBOX_DATA=" + sh.dir} // There is no instance here.
	cmd.Stdin = strings.NewReader("files: {deny: /etc/passwd, write: []}\nsyscalls: {profile: tool, allow: {name: ptrace, reason: debug}}")
	equal(t, squeeze(stack.Run(t, cmd).Stdout),
		"Network:|none\nRoot:|read-only\nRead:|everything\nWrite:|nothing\nDeny:|/etc/passwd\nSyscall profile:|tool\nSyscalls added:|ptrace\n"+
			"Approval:|for each risky request\nLimits:|100 risky writes, any number of requests and any upload for the whole task\n")

	sh.write("risky.yaml", "risk: [deploy, billing]\nlimits: {writes: 1, requests: 20, upload_mib: 0}")
	contains(t, sh.ok("policy check risky.yaml"), "once, before the start, for billing, deploy", "1 risky write, 20 requests and 0 B of upload")
	contains(t, sh.ok("policy check --json risky.yaml"), `"billing"`, `"writes": 1`, `"requests": 20`, `"uploadBytes": 0`)

	sh.write("rules.yaml", "two_approvers: [deploy]")
	equal(t, squeeze(sh.ok("policy check --rules rules.yaml")), "Rules:|valid")
	contains(t, stack.Run(t, sh.command("policy check --rules risky.yaml")).Stderr, "--rules risky.yaml is not valid", "line 1")
}

func TestPolicyCheckAndRunAgree(t *testing.T) {
	sh := newShell(t)
	sh.write("bad.yaml", "files:\n  deyn: [/a]\n  root: rw\n")
	faults := []string{`line 2: files: unknown key "deyn"; the nearest is "deny"`, "line 3: files.root"}
	sh.refused(1, "policy check bad.yaml", faults...)
	sh.refused(125, run+"--policy bad.yaml -- true", faults...)
	result := sh.try("policy check bad.yaml --json")
	verdict := decode(t, result.Stdout)
	if errors, _ := verdict["errors"].([]any); result.Code != 1 || verdict["valid"] != false || len(errors) != 2 {
		t.Errorf("got %+v", result)
	}

	// As Windows PowerShell saves it: UTF-16, with CRLF.
	sh.write("windows.yaml", "\xff\xfe"+strings.Join(strings.Split("files:\r\n  deny: [/etc/passwd]\r\n", ""), "\x00")+"\x00")
	contains(t, squeeze(sh.ok("policy check windows.yaml")), "Deny:|/etc/passwd\n")
	sh.refused(1, run+"--policy windows.yaml -- cat /etc/passwd", "Permission denied")

	sh.write("empty.yaml", "")
	sh.refused(0, run+"--policy empty.yaml -- true", "empty.yaml is empty")
}
