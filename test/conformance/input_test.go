package conformance

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// noise is the same size bytes on every call.
func noise(size int64) io.Reader { return io.LimitReader(rand.NewChaCha8([32]byte{}), size) }

func digest(t *testing.T, r io.Reader) string {
	t.Helper()
	hash := sha256.New()
	check(t, stack.ErrOf(io.Copy(hash, r)))
	return fmt.Sprintf("%x", hash.Sum(nil))
}

func fed(c command, stdin io.Reader) command {
	c.Stdin = stdin
	return c
}

func TestStandardInput(t *testing.T) {
	t.Parallel()
	b := newBox(t, options{})
	b.want(t, sh(`wc -c; read -r line || echo closed`), "0\nclosed\n")
	b.want(t, fed(sh(`wc -c`), strings.NewReader("")), "0\n")
	b.want(t, fed(sh(`cat /dev/stdin`), strings.NewReader("no newline")), "no newline")
	// Input that the command never reads is no error.
	b.want(t, fed(sh(`head -c 3 | wc -c`), noise(8<<20)), "3\n")

	var echoed bytes.Buffer
	b.want(t, command{Args: []string{"cat"}, Stdin: noise(12 << 20), Stdout: &echoed}, "")
	if digest(t, &echoed) != digest(t, noise(12<<20)) {
		t.Error("what went through cat came back changed")
	}
}

func TestConversation(t *testing.T) {
	t.Parallel()
	stdin, keys := io.Pipe()
	defer keys.Close()
	process, out := newBox(t, options{}).start(t, fed(sh(`echo ready; while read -r n; do echo "=$((n * n))"; done; exit 3`), stdin))
	for _, n := range []int{4, 9} {
		check(t, stack.ErrOf(fmt.Fprintln(keys, n)))
		out.await(t, fmt.Sprintf("=%d\n", n*n))
	}
	check(t, keys.Close())
	wantRun(t, wait(t, process), "exited", 3, "")
}

func onTerminal(c command) command {
	c.Terminal = &glovebox.TerminalSize{Rows: 30, Columns: 100}
	return c
}

func TestTerminal(t *testing.T) {
	t.Parallel()
	b := newBox(t, options{})
	for _, user := range users {
		b.want(t, as(user, onTerminal(sh(`[ -t 0 -a -t 1 -a -t 2 ] && stty size; echo $TERM >&2; echo named > $(tty)`))),
			"30 100\r\nxterm-256color\r\nnamed\r\n")
		if !differs(t, "no-dev-tty") {
			b.want(t, as(user, onTerminal(sh(`echo own > /dev/tty`))), "own\r\n")
		}
	}
	b.want(t, onTerminal(sh(`trap '' HUP; sleep 600 & yes | head -n 50000`)), strings.Repeat("y\r\n", 50000))
	b.want(t, sh(`[ -t 0 -o -t 1 ] || echo none`), "none\n")

	stdin, keys := io.Pipe()
	defer keys.Close()
	process, out := b.start(t, fed(onTerminal(python(`
import signal, time
signal.signal(signal.SIGINT, signal.SIG_DFL)
signal.signal(signal.SIGWINCH, lambda *_: os.write(1, b'now %dx%d' % tuple(os.get_terminal_size())))
os.write(1, b'ready')
while True:
    time.sleep(0.05)`)), stdin))
	check(t, process.Resize(bounded(t), &glovebox.TerminalSize{Rows: 50, Columns: 132}))
	out.await(t, "now 132x50")
	check(t, stack.ErrOf(keys.Write([]byte{3}))) // Ctrl-C
	wantRun(t, wait(t, process), "signaled", 130, "")

	piped, _ := b.start(t, sh(`echo ready; sleep 600`))
	wantCode(t, "resize without a terminal", piped.Resize(bounded(t), &glovebox.TerminalSize{Rows: 1, Columns: 1}), connect.CodeFailedPrecondition)
}

func TestEndOfInputOnATerminal(t *testing.T) {
	t.Parallel()
	b := newBox(t, options{})
	// A line editor meets the end, though it changes the terminal's mode after the input has ended.
	for editor, typed := range map[string]string{"bash --norc": "echo $((6*7))\n", "python3": "6*7\n", "node": "6*7\n"} {
		b.output(t, onTerminal(sh(`sleep 0.1; exec `+editor)))
		if out := b.output(t, fed(onTerminal(sh(`exec `+editor)), strings.NewReader(typed))); !strings.Contains(out, "42") {
			t.Errorf("%s printed %q", editor, out)
		}
	}

	for _, typed := range []string{"", "a whole line\n", "half a line"} {
		b.want(t, fed(onTerminal(sh(`cat > typed`)), strings.NewReader(typed)), strings.ReplaceAll(typed, "\n", "\r\n"))
		b.want(t, sh(`cat typed`), typed)
	}
	// Every reader meets the end, not only the first.
	b.want(t, onTerminal(sh(`cat; cat; read -r line || echo closed`)), "closed\r\n")

	background, err := b.Background(bounded(t), onTerminal(sh(`cat; echo closed`)), glovebox.BackgroundOptions{})
	check(t, err)
	process, err := b.client.Attach(bounded(t), background.Id, glovebox.AttachOptions{})
	check(t, err)
	wantRun(t, wait(t, process), "exited", 0, "closed\r\n")
}

func TestSignals(t *testing.T) {
	t.Parallel()
	b := newBox(t, options{})
	for name, signal := range map[string]int32{"HUP": 1, "INT": 2, "USR1": 10, "TERM": 15} {
		process, _ := b.start(t, sh(`echo ready; exec sleep 600`))
		check(t, process.Signal(bounded(t), name))
		wantRun(t, wait(t, process), "signaled", 128+signal, "")
		wantCode(t, "signal an ended run", process.Signal(bounded(t), name), connect.CodeFailedPrecondition)
	}
	for name, signal := range map[string]int32{"ABRT": 6, "KILL": 9, "SEGV": 11, "PIPE": 13} {
		wantRun(t, b.exec(t, sh(`echo last words; kill -$1 $$`, name)), "signaled", 128+signal, "last words\n")
	}

	// The whole group gets it, and may handle it.
	mark := newMark()
	process, out := b.start(t, sh(`sleep $1 & trap 'echo handled; exit 5' TERM; echo ready; while :; do sleep 0.05; done`, mark))
	b.awaitSleepers(t, mark, 1)
	check(t, process.Signal(bounded(t), "TERM"))
	wantRun(t, wait(t, process), "exited", 5, "")
	out.await(t, "handled")
	b.awaitSleepers(t, mark, 0)
}
