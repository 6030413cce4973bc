package secrets

import (
	"bufio"
	"io"
	"strings"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestEachKindIsPutFromItsFlags(t *testing.T) {
	a := newAdmin(t, stack.Shared(t))
	for flags, shown := range map[string][]string{
		"--host *.files.example --risk READ --swap-in query:key --swap-in body:token --header X-Key:{}": {
			"static", "api.tickets.example, *.files.example", "query:key, body:token", "X-Key: {}",
		},
		"--oauth-token-url https://login.example/token --oauth-client-id agent --oauth-scope a --oauth-scope b": {
			"oauth", "https://login.example/token", "agent", "a b",
		},
		"--aws-region eu-west-1 --aws-service s3 --aws-access-key-id AKIDEXAMPLE": {"aws", "eu-west-1", "s3", "AKIDEXAMPLE"},
	} {
		value := newValue()
		lacks(t, "the output", a.ok(value+"\n", put+flags), value)
		contains(t, a.ok("", "secret get tickets"), shown...)
	}
	a.ok(newValue()+"\r\n", put)
	lacks(t, "a secret that was replaced whole", a.ok("", "secret get tickets"), "eu-west-1")
	contains(t, a.ok("", "secret list --json"), `"items"`, `"name": "tickets"`, `"layer": "sandbox"`)
	a.ok("", "secret delete tickets")
	contains(t, a.ok("", "secret list --json"), `"items": []`)
}

func TestAMistakenPutSaysWhatToDo(t *testing.T) {
	a, value := newAdmin(t, stack.Shared(t)), newValue()
	for _, c := range []struct{ input, line, says string }{
		{"", put, "standard input is empty"},
		{value + "\n\n", put, "line break"},
		{"\xff\xfe" + value, put, "not UTF-8"},
		{strings.Repeat("a", 1<<20), put, "16 KiB"},
		{"", put + value, "read from standard input"},
		{value, "secret put tickets --scope s", "--host is missing"},
		{value, put + "--layer browser", "sandbox or tools"},
		{value, put + "--layer tools --swap-in query:key", "--swap-in is only for the layer sandbox"},
		{value, put + "--oauth-client-id agent", "--oauth-token-url is missing"},
		{value, put + "--aws-region eu-west-1 --aws-service s3", "--aws-access-key-id is missing"},
		{"", put + "--vault-path database/creds/a --vault-field password", "--vault-address"},
	} {
		got := a.try(c.input, c.line)
		contains(t, got.Stderr, c.says)
		lacks(t, "an error", got.Stderr, value)
		if got.Code == 0 {
			t.Errorf("%s succeeded", c.line)
		}
	}
}

func TestATerminalDoesNotEchoTheValue(t *testing.T) {
	a, value := newAdmin(t, stack.Shared(t)), newValue()
	for keys, says := range map[string]string{
		value + "\r":                           "tickets:read",
		value + "\x03":                         "nothing was stored",
		value + "\x15" + "12345678\x7f" + "\r": "shorter than 8 bytes",
	} {
		keyboard, tty, err := pty.Open()
		must(t, err)
		cmd := a.command(put)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = tty, tty, tty
		must(t, cmd.Start())
		screen := bufio.NewReader(keyboard)
		_, err = screen.ReadString(':')
		must(t, err)
		_, err = keyboard.WriteString(keys)
		must(t, err)
		_ = cmd.Wait() // The screen says how it ended.
		modes, err := unix.IoctlGetTermios(int(tty.Fd()), unix.TCGETS)
		must(t, err)
		if modes.Lflag&unix.ECHO == 0 {
			t.Error("the terminal is left without echo")
		}
		must(t, tty.Close())
		shown, _ := io.ReadAll(screen) // A closed terminal ends with an error.
		must(t, keyboard.Close())
		contains(t, string(shown), says)
		lacks(t, "the screen", string(shown), value)
	}
}
