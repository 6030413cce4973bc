package cli

import (
	"io"
	"syscall"
	"testing"
)

// lastRun waits for the tenant's newest run to finish.
func (sh *shell) lastRun() object {
	sh.t.Helper()
	return sh.json("runs get --wait 1m " + sh.json("runs list --limit 1").column(sh.t, "id"))
}

func TestSignalsArePassedOn(t *testing.T) {
	sh := newShell(t)
	for signal, want := range map[syscall.Signal]int{syscall.SIGINT: 7, syscall.SIGTERM: 8} {
		cmd := sh.command(run+"-- sh -c", "trap 'exit 7' INT; trap 'exit 8' TERM; echo ready; while :; do sleep 0.1; done")
		begin(t, cmd).await(t, "ready")
		must(t, cmd.Process.Signal(signal))
		equal(t, exitCode(cmd), want)
	}
}

func TestASecondCtrlCKills(t *testing.T) {
	sh, term := newShell(t), newTerminal(t)
	cmd := sh.command(run+"-- sh -c", "trap 'echo ignored' INT; echo ready; while :; do sleep 0.1; done")
	term.start(t, cmd)
	term.await(t, "ready")
	term.press(t, "\x03")
	term.await(t, "ignored")
	term.press(t, "\x03")
	equal(t, exitCode(cmd), 128+9)
	equal(t, sh.lastRun().text("state"), "finished")
}

func TestAClosedPipeEndsTheRun(t *testing.T) {
	sh := newShell(t)
	cmd := sh.command(run + "--timeout 10m -- yes")
	output, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	_, err = io.CopyN(io.Discard, output, 100)
	must(t, err)
	must(t, output.Close())
	equal(t, exitCode(cmd), 128+int(syscall.SIGPIPE))
	equal(t, sh.lastRun().text("state"), "finished")
}

func TestCtrlCLeavesAnAttachedRunGoing(t *testing.T) {
	sh := newShell(t)
	id := sh.ok("sandbox exec "+sh.sandbox()+" -d -- sh -c", "echo ready; exec sleep 600")
	attach := sh.command("runs attach " + id)
	begin(t, attach).await(t, "ready")
	must(t, attach.Process.Signal(syscall.SIGINT))
	equal(t, exitCode(attach), 128+2)
	equal(t, sh.json("runs get "+id).text("state"), "running")

	sh.ok("runs signal " + id + " sigterm")
	result := sh.try("runs attach " + id)
	equal(t, result.Code, 128+15)
	equal(t, result.Stdout, "ready\n")
}

func TestAKilledSandboxIsReported(t *testing.T) {
	sh := newShell(t)
	id := sh.sandbox()
	cmd := sh.command("sandbox exec "+id+" -- sh -c", "echo ready; exec sleep 600")
	output := begin(t, cmd)
	output.await(t, "ready")
	sh.ok("sandbox kill " + id)
	equal(t, exitCode(cmd), 128+9)
	contains(t, output.String(), "killed")
}
