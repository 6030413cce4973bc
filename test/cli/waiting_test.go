package cli

import (
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/glovebox-dev/glovebox/test/stack"
)

// office is a tenant in which a runner asks, and an admin of another owner decides.
type office struct {
	runner, admin *shell
	tenant        string
}

const risky = "--policy risky.yaml "

func newOffice(t *testing.T) office {
	t.Helper()
	sh := operatorShell(t)
	sh.write("risky.yaml", "risk: [deploy]\n")
	o := office{tenant: sh.stack.NewTenant(t).Name}
	o.runner, o.admin = o.hire(sh, "runner", "ann"), o.hire(sh, "admin", "bob")
	return o
}

func (o office) hire(sh *shell, role, owner string) *shell {
	return sh.withKey(sh.withKey(sh.stack.Key).json("key create --role " + role + " --owner " + owner + " --tenant " + o.tenant).text("key"))
}

var approveLine = regexp.MustCompile(`glovebox approval approve (\S+)\r?\n`)

// approval waits for the nth command that approves something to be shown, and returns its id.
func (s *screen) approval(t *testing.T, n int) string {
	t.Helper()
	for deadline := time.Now().Add(stack.Patience); ; time.Sleep(10 * time.Millisecond) {
		if shown := approveLine.FindAllStringSubmatch(s.String(), n); len(shown) == n {
			return shown[n-1][1]
		}
		if time.Now().After(deadline) {
			t.Fatalf("approval %d never appeared in %q", n, s)
		}
	}
}

func TestARunWaitsForItsApproval(t *testing.T) {
	o := newOffice(t)
	cmd := o.runner.command(run+risky+"--timeout 2s -- sh -c", "echo ran \x1b[2J >/dev/null\necho $((6*7)); exit 3")
	output := begin(t, cmd)
	id := output.approval(t, 1)
	timeoutPassed := time.After(2500 * time.Millisecond)
	contains(t, output.String(), "waiting for approval "+id, "deploy")
	contains(t, squeeze(o.admin.ok("approval list --state pending")), id+"|pending|deploy|ann|")
	equal(t, strings.Join(o.admin.complete("approval approve", ""), " "), id)
	contains(t, squeeze(o.admin.ok("approval show "+id)),
		"Asked by:|ann", `| echo ran \x1b[2J`, "| risk: [deploy]", "Covers:|deploy", "Expires:", "To deny:|glovebox approval deny "+id)
	o.admin.refused(1, "approval show "+id+" --body file", "only a held request or a call has a body")
	o.runner.refused(1, "approval approve "+id, "permission_denied")

	<-timeoutPassed
	equal(t, o.admin.ok("approval approve "+id+" --comment", "go ahead"), id+" approved")
	equal(t, exitCode(cmd), 3)
	contains(t, output.String(), "42\n", id+" was approved by bob", `"go ahead"`)
	equal(t, strings.Count(output.String(), "approval approve"), 1)
	contains(t, squeeze(o.admin.ok("approval show "+id)), "Outcome:|the grant was used")
}

func TestWhatWaitsIsDeniedOrWithdrawn(t *testing.T) {
	o := newOffice(t)
	for _, line := range []string{run + risky + "-- echo ran", "sandbox create --isolation process " + risky} {
		cmd := o.runner.command(line)
		output := begin(t, cmd)
		o.admin.ok("approval deny "+output.approval(t, 1)+" --comment", "not on a Friday")
		equal(t, exitCode(cmd), 125)
		equal(t, strings.Count(output.String(), "not on a Friday"), 1)

		cmd = o.runner.command(line)
		id := begin(t, cmd).approval(t, 1)
		must(t, cmd.Process.Signal(syscall.SIGINT))
		equal(t, exitCode(cmd), 128+2)
		equal(t, o.admin.json("sandbox list").column(t, "id"), "")
		stack.Eventually(t, func() error { return o.admin.listed("approval list --state pending", "") })
		o.admin.refused(1, "approval approve "+id)
	}
}

func TestATerminalWaitsToo(t *testing.T) {
	o := newOffice(t)
	line := run + risky + "--env PS1=ready> -it -- bash --norc"
	term, cmd := newTerminal(t), o.runner.command(line)
	term.start(t, cmd)
	term.approval(t, 1)
	term.press(t, "\x03")
	equal(t, exitCode(cmd), 128+2)

	term, cmd = newTerminal(t), o.runner.command(line)
	term.start(t, cmd)
	o.admin.ok("approval approve " + term.approval(t, 1))
	term.await(t, "was approved")
	term.await(t, "ready>")
	term.press(t, "sh -c 'echo asleep $((1+2)); exec sleep 600'\r")
	term.await(t, "asleep 3")
	term.press(t, "\x03") // The terminal is raw again, so this is the job's.
	term.await(t, "^C")
	term.press(t, "exit 7\r")
	equal(t, exitCode(cmd), 7)
}

func TestASandboxWithLargeInputsWaitsAndKeepsItsLife(t *testing.T) {
	o := newOffice(t)
	o.runner.write("large", strings.Repeat("x", 9<<20))
	o.runner.refused(125, run+"--input large:pii -- true", "after the start", "risk: [pii]")
	o.runner.write("pii.yaml", "risk: [pii]")
	cmd := o.runner.command("sandbox create --isolation process --input large:pii --policy pii.yaml")
	output := begin(t, cmd)
	id := output.approval(t, 1)
	contains(t, o.admin.ok("approval show "+id), "any: this is a sandbox")
	o.admin.ok("approval approve " + id)
	equal(t, exitCode(cmd), 0)
	sandbox := o.runner.json("sandbox list").column(t, "id")
	contains(t, output.String(), "was approved", sandbox+"\n")
	equal(t, o.admin.script(sandbox, "wc -c < /inputs/large"), "9437184")
	ends, err := time.Parse(time.RFC3339, o.runner.json("sandbox get "+sandbox).text("expiresAt"))
	if left := time.Until(ends); err != nil || left < 4*time.Minute || left > 5*time.Minute {
		t.Errorf("it has %s to live, %v", left, err)
	}
	o.runner.ok("sandbox kill " + sandbox)
}
