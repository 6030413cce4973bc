package cli

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
)

// screen collects what a running program prints.
type screen struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *screen) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

func (s *screen) await(t *testing.T, text string) {
	t.Helper()
	s.awaitWhile(t, text, func() {})
}

// awaitWhile repeats nudge until text appears.
func (s *screen) awaitWhile(t *testing.T, text string, nudge func()) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !strings.Contains(s.String(), text); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%q never appeared in %q", text, s)
		}
		nudge()
	}
}

// begin starts cmd with both its streams on one screen.
func begin(t *testing.T, cmd *exec.Cmd) *screen {
	t.Helper()
	s := new(screen)
	cmd.Stdout, cmd.Stderr = s, s
	must(t, cmd.Start())
	return s
}

func exitCode(cmd *exec.Cmd) int {
	_ = cmd.Wait() // The state says all that the error does.
	return cmd.ProcessState.ExitCode()
}

// terminal is a real pty of 30 rows and 100 columns.
type terminal struct {
	screen
	keyboard, tty *os.File
}

func newTerminal(t *testing.T) *terminal {
	t.Helper()
	term := new(terminal)
	var err error
	term.keyboard, term.tty, err = pty.Open()
	must(t, err)
	t.Cleanup(func() {
		_ = term.tty.Close()
		_ = term.keyboard.Close()
	})
	term.resize(t, 30, 100)
	go func() { _, _ = io.Copy(term, term.keyboard) }()
	return term
}

// start runs cmd in the foreground, as a login shell would.
func (term *terminal) start(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = term.tty, term.tty, term.tty
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	must(t, cmd.Start())
}

func (term *terminal) press(t *testing.T, keys string) {
	t.Helper()
	_, err := term.keyboard.WriteString(keys)
	must(t, err)
}

func (term *terminal) resize(t *testing.T, rows, columns uint16) {
	t.Helper()
	must(t, pty.Setsize(term.tty, &pty.Winsize{Rows: rows, Cols: columns}))
}
