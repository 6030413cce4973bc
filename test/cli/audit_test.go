package cli

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/glovebox-dev/glovebox/test/stack"
)

// awaitReceipt returns once the log has the end of a run.
func (sh *shell) awaitReceipt(runID string) {
	sh.t.Helper()
	stack.Eventually(sh.t, func() error {
		if result := sh.try("audit receipt " + runID); result.Code != 0 {
			return errors.New(result.Stderr)
		}
		return nil
	})
}

func (sh *shell) loggedRun(script string) object {
	sh.t.Helper()
	finished := sh.json(run+"-- sh -c", script)
	sh.awaitReceipt(finished.text("id"))
	return finished
}

func TestAnExportVerifiesAndExtendsACheckpoint(t *testing.T) {
	sh := newShell(t)
	sh.write("key", sh.try("audit key").Stdout)
	sh.loggedRun("true")
	sh.write("checkpoint", sh.try("audit checkpoint").Stdout)
	sh.ok("audit export first")
	sh.loggedRun("echo second")
	export := sh.try("audit export -").Stdout
	sh.write("second", export)

	entries := fmt.Sprintf(": %d entries, 0 without payload", strings.Count(export, "\n")-1)
	contains(t, sh.ok("audit verify second --key key --since checkpoint"), entries, "extends")
	contains(t, sh.ok("audit verify second --key key --since first"), entries, "extends")
	sh.refused(1, "audit verify first --key key --since second", "already had")

	before, _, _ := strings.Cut(export, "echo second")
	sh.write("edited", strings.Replace(export, "echo second", "echo edited", 1))
	sh.refused(1, "audit verify edited --key key", fmt.Sprintf("entry %d was changed", strings.Count(before, "\n")-1))

	sh.write("other", newShell(t).try("audit checkpoint").Stdout)
	sh.refused(1, "audit verify second --key key --since other", "this is the log of the tenant")

	contains(t, sh.ok("audit export - --format ocsf"), `"type_uid":100701`, "echo second")
	contains(t, sh.ok("audit export - --format otlp"), `"eventName":"glovebox.run.finished"`)
}

func TestARefusedExportLeavesTheFileAsItWas(t *testing.T) {
	sh := newShell(t)
	sh.write("export", "old")
	sh.withKey(sh.json("key create --role runner").text("key")).refused(1, "audit export export", "permission_denied")
	files, err := os.ReadDir(sh.dir)
	must(t, err)
	equal(t, len(files), 1)
	equal(t, sh.read("export"), "old")
	sh.refused(1, "audit export .", "is a folder")
	sh.refused(2, "audit export - --json", "both need standard output")
}

func TestAReceiptVerifies(t *testing.T) {
	sh := newShell(t)
	id := sh.loggedRun("echo hi; touch /outputs/report").text("id")
	sh.write("key", sh.ok("audit key"))
	contains(t, sh.ok("audit receipt --output receipt "+id),
		"| sh -c", "process", "exited, with exit code 0", fmt.Sprintf("%x", sha256.Sum256([]byte("hi\n"))), fmt.Sprintf("%x", sha256.Sum256(nil)))
	contains(t, sh.ok("audit verify receipt --key key"), "the receipt of "+id)
	sh.write("forged", strings.Replace(sh.read("receipt"), `"isolation": "process"`, `"isolation": "microvm"`, 1))
	sh.refused(1, "audit verify forged --key key", "isolation does not follow")
	newShell(t).refused(1, "audit receipt "+id, "not_found")
}

func TestListingAndFollowingTheLog(t *testing.T) {
	sh := newShell(t)
	first, second := sh.loggedRun("true"), sh.loggedRun("true")
	types := func(flags string) string { return sh.json("audit list "+flags).column(t, "type") }
	equal(t, types("--type run"), "run.started run.finished run.started run.finished")
	equal(t, types("--type run.* --limit 3"), "run.finished run.started run.finished")
	equal(t, types("--type run --since 1h --run "+first.text("id")), "run.started run.finished")
	equal(t, types("--type sandbox.created --sandbox "+second.text("sandboxId")), "sandbox.created")
	equal(t, types("--type run.started --task "+second.text("taskId")), "run.started")
	equal(t, types("--until 1h"), "")
	equal(t, types("--type sandbox.created,run --except run.finished --task "+first.text("taskId")), "sandbox.created run.started")
	equal(t, types("--type run --search TRUE"), "run.started run.started")
	numbers := strings.Fields(sh.json("audit list --type run").column(t, "number"))
	equal(t, types("--type run --limit 1 --from "+numbers[1]), "run.finished")
	equal(t, types("--type run --limit 2 --to "+numbers[2]), "run.finished run.started")
	equal(t, types("--type run --from "+numbers[2]+" --to "+numbers[2]), "run.started")
	sh.refused(2, "audit list --from 5 --to 4", "is below")
	sh.refused(1, "audit list --type run --except Usage", "except")
	contains(t, strings.Join(strings.Fields(sh.ok("audit count --task "+first.text("taskId"))), " "), "run.started 1 "+numbers[0])
	sh.write("key", sh.ok("audit key"))
	contains(t, sh.ok("audit prove --key key "+numbers[0]), `"type":"run.started"`, "verified entry "+numbers[0])
	sh.refused(1, "audit prove --key key 99999", "no entry 99999")
	sh.refused(2, "audit list --sandbox=", "--sandbox cannot be")
	sh.refused(2, "audit list --follow --until 1h", "no end")
	sh.refused(1, "audit list --type Run", "--type")

	cmd := sh.command("audit list --type run.finished --limit 1 --follow --json")
	output := begin(t, cmd)
	output.await(t, second.text("id"))
	third := sh.json(run + "-- true")
	output.await(t, third.text("id"))
	must(t, cmd.Process.Signal(syscall.SIGTERM))
	exitCode(cmd)
	var runs []string
	for line := range strings.Lines(output.String()) {
		runs = append(runs, decode(t, line).text("runId"))
	}
	equal(t, strings.Join(runs, " "), second.text("id")+" "+third.text("id"))
}

func TestTheLogCannotDriveATerminal(t *testing.T) {
	sh := newShell(t)
	id := sh.sandbox()
	sh.write("file", "text")
	sh.ok("sandbox cp file", id+":\x1b[2J\u202ename")
	finished := sh.json("sandbox exec "+id+" -- true", "\x1b[2J\u202ename").text("id")
	sh.awaitReceipt(finished)
	stack.Eventually(t, func() error {
		if sh.ok("audit list --type file") == "" {
			return errors.New("the upload is not in the log")
		}
		return nil
	})
	for line, says := range map[string]string{
		"audit list --type file":    `\x1b[2J\u202ename`,
		"audit receipt " + finished: "[2J",
		"audit export -":            "to a terminal",
	} {
		term, cmd := newTerminal(t), sh.command(line)
		term.start(t, cmd)
		exitCode(cmd)
		term.await(t, says)
		if strings.ContainsAny(term.String(), "\x1b\u202e") {
			t.Errorf("%s printed %q", line, term.String())
		}
	}
}
