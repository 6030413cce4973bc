package cli

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestAnInteractiveShell(t *testing.T) {
	sh, term := newShell(t), newTerminal(t)
	modes := func() unix.Termios {
		modes, err := unix.IoctlGetTermios(int(term.tty.Fd()), unix.TCGETS)
		must(t, err)
		return *modes
	}
	before := modes()
	cmd := sh.command(run + "--env PS1=ready> -it -- bash --norc")
	term.start(t, cmd)
	term.await(t, "ready>")
	term.press(t, "stty size\r")
	term.await(t, "30 100")

	term.press(t, `until [ "$(stty size)" = "41 123" ]; do sleep 0.05; done; echo resized $((1+1))`+"\r")
	term.resize(t, 41, 123)
	term.await(t, "resized 2")

	// Ctrl-C goes to the job in the foreground, and the shell lives on.
	term.press(t, "sh -c 'echo asleep $((1+2)); exec sleep 600'\r")
	term.await(t, "asleep 3")
	term.press(t, "\x03")
	term.await(t, "^C")
	term.press(t, "exit $(($? - 100))\r")
	equal(t, exitCode(cmd), 30)
	equal(t, modes(), before)
}

func TestCtrlCWorksOnATerminalWithoutInput(t *testing.T) {
	sh, term := newShell(t), newTerminal(t)
	cmd := sh.command(run+"-t -- sh -c", "echo ready; exec sleep 600")
	term.start(t, cmd)
	term.await(t, "ready")
	term.press(t, "\x03")
	equal(t, exitCode(cmd), 128+2)
}

func TestATerminalForAScriptHasNoInput(t *testing.T) {
	equal(t, newShell(t).ok(run+"-t -- sh -c", "stty size; cat; echo done >&2"), "24 80\r\ndone\r")
}

func TestPipedInputEndsOnATerminal(t *testing.T) {
	sh := newShell(t)
	for input, want := range map[string]string{"a\nb\n": "[4]", "a\nb": "[3]"} {
		cmd := sh.command(run+"-it -- sh -c", `echo "[$(wc -c)]"`)
		cmd.Stdin = strings.NewReader(input)
		contains(t, stack.Run(t, cmd).Stdout, want)
	}
}
