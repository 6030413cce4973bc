package conformance

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// unary runs a command with the call that holds the whole output in its reply.
func unary(t *testing.T, c command) *gloveboxv1.Run {
	t.Helper()
	run, err := instance(t).Client.Runs.CreateRun(bounded(t), &gloveboxv1.CreateRunRequest{Command: c.Args, Isolation: *isolation})
	check(t, err)
	return run
}

func TestStreamsAndExitCodes(t *testing.T) {
	t.Parallel()
	b := newBox(t, options{})
	for _, code := range []int32{0, 1, 42, 124, 125, 137, 159, 255} {
		c := sh(`printf a; printf 1 >&2; printf b > /dev/stdout; printf 2 > /dev/stderr; exit $1`, fmt.Sprint(code))
		for _, run := range []*gloveboxv1.Run{b.exec(t, c), unary(t, c)} {
			wantRun(t, run, "exited", code, "ab")
			if run.Stderr != "12" || run.Truncated || len(run.LimitsHit) > 0 {
				t.Errorf("got %v", run)
			}
		}
	}
}

func TestArgumentsAndEnvironmentArriveAsWritten(t *testing.T) {
	t.Parallel()
	b := newBox(t, options{Env: map[string]string{"KEPT": "sandbox", "BEATEN": "sandbox"}})
	args := []string{"", " two  words ", "*", "`id` $(id) ${PATH}", `back\slash 'single' "double"`, "line\nbreak", "--", "Ωμέγα 🧤", strings.Repeat("long", 25_000)}
	b.want(t, command{Args: append([]string{"printf", `%s\n`}, args...)}, strings.Join(args, "\n")+"\n")
	b.want(t, command{Args: []string{"printenv", "KEPT", "BEATEN", "ODD", "EMPTY"}, Env: map[string]string{"BEATEN": "run", "ODD": "a=b\n$c é", "EMPTY": ""}},
		"sandbox\nrun\na=b\n$c é\n\n")
}

func TestBothEnvironmentsShareOneLimit(t *testing.T) {
	t.Parallel()
	large := func(prefix string) map[string]string {
		env := map[string]string{}
		for i := range 6 {
			env[fmt.Sprint(prefix, i)] = strings.Repeat("x", 100_000)
		}
		return env
	}
	b := newBox(t, options{Env: large("A")})
	c := sh(`echo ${#A5}`)
	c.Env = large("B")
	wantCode(t, "1.2 MB in all", stack.ErrOf(b.Exec(bounded(t), c)), connect.CodeInvalidArgument)
	c.Env = large("A") // What a run overrides counts once.
	b.want(t, c, "100000\n")
}

func TestAScriptStartsAsItWouldFromAShell(t *testing.T) {
	t.Parallel()
	b := newBox(t, options{})
	b.want(t, sh(`mkdir -p ~/.local/bin; echo 'echo "$0 $# $2"' | tee bare > ~/.local/bin/tool
		printf '#!/bin/sh\r\necho dos\r\n' > dos; printf 'MZ\0\0' > foreign; chmod +x * ~/.local/bin/tool`), "")
	b.want(t, command{Args: []string{"./bare", "a", "b c"}}, "./bare 2 b c\n")
	b.want(t, command{Args: []string{"tool"}}, "/home/user/.local/bin/tool 0 \n")
	for program, want := range map[string]struct {
		code int32
		says string
	}{"./dos": {127, "#! line"}, "./foreign": {126, "exec format error"}, "ls -l": {127, "sh -c"}} {
		if run := b.exec(t, command{Args: []string{program}}); run.ExitCode != want.code || !strings.Contains(run.Message+run.Stderr, want.says) {
			t.Errorf("%s: got %v, want %v", program, run, want)
		}
	}
}

func TestASandboxRunsABoundedNumberOfCommands(t *testing.T) {
	t.Parallel()
	b := newBox(t, options{})
	var last *glovebox.Run
	for range 128 {
		var err error
		last, err = b.Background(bounded(t), command{Args: []string{"cat"}}, glovebox.BackgroundOptions{OpenStdin: true})
		check(t, err)
	}
	another := func() error {
		return stack.ErrOf(b.client.Runs.CreateRun(bounded(t), &gloveboxv1.CreateRunRequest{SandboxId: b.ID, Command: []string{"true"}}))
	}
	wantCode(t, "one more command", another(), connect.CodeResourceExhausted)
	check(t, stack.ErrOf(b.client.Runs.WriteRunInput(bounded(t), &gloveboxv1.WriteRunInputRequest{Id: last.Id, Close: true})))
	eventually(t, "an ended command makes room", func() bool { return another() == nil })
}

func TestOutputIsExact(t *testing.T) {
	t.Parallel()
	b := newBox(t, options{})
	// Characters of one to four bytes, in a period that no chunk size divides.
	text := python(`sys.stdout.buffer.write('aé語🧤.'.encode() * 60000)`)
	wantRun(t, b.exec(t, text), "exited", 0, strings.Repeat("aé語🧤.", 60000))
	wantRun(t, unary(t, text), "exited", 0, strings.Repeat("aé語🧤.", 60000))

	every := make([]byte, 256)
	for i := range every {
		every[i] = byte(i)
	}
	binary := python(`os.write(1, bytes(range(256))); os.write(2, b'cut \xe8\xaa')`)
	for _, run := range []*gloveboxv1.Run{b.exec(t, binary), unary(t, binary)} {
		if !bytes.Equal(run.StdoutRaw, every) || string(run.StderrRaw) != "cut \xe8\xaa" {
			t.Errorf("got %q and %q", run.StdoutRaw, run.StderrRaw)
		}
	}
}

func TestLongOutputIsCutAndSaysSo(t *testing.T) {
	t.Parallel()
	const kept = 4 << 20
	for _, size := range []int{kept, kept + 1, 5 * kept} {
		run := unary(t, sh(`yes | head -c $1; echo end >&2`, strconv.Itoa(size)))
		wantRun(t, run, "exited", 0, strings.Repeat("y\n", kept/2))
		if run.Truncated != (size > kept) || run.Stderr != "end\n" {
			t.Errorf("%d bytes: truncated is %v, stderr %q", size, run.Truncated, run.Stderr)
		}
	}
}

func TestCommandsThatCannotStart(t *testing.T) {
	t.Parallel()
	b := newBox(t, options{})
	b.want(t, sh(`echo 'echo hi' > plain; printf '\0\1' > garbage; printf '#!/no/interpreter\n' > orphan; chmod +x garbage orphan`), "")
	for _, c := range []struct {
		command
		code int32
		says string
	}{
		{command{Args: []string{"absent-tool"}}, 127, "absent-tool: command not found"},
		{command{Args: []string{"/opt/absent"}}, 127, "/opt/absent"},
		{command{Args: []string{"ls"}, Env: map[string]string{"PATH": "/opt"}}, 127, "ls"},
		{command{Args: []string{"./orphan"}}, 127, "./orphan"},
		{command{Args: []string{"./plain"}}, 126, "permission denied"},
		{command{Args: []string{"./garbage"}}, 126, "exec format"},
		{command{Args: []string{"/tmp"}}, 126, "permission denied"},
		{command{Args: []string{"true"}, Cwd: "absent"}, 126, "/workspace/absent"},
	} {
		run := b.exec(t, c.command)
		wantRun(t, run, "exited", c.code, "")
		if !strings.Contains(run.Message, c.says) {
			t.Errorf("%q: the message %q lacks %q", c.Args, run.Message, c.says)
		}
	}
}

func TestIdentity(t *testing.T) {
	t.Parallel()
	b := newBox(t, options{})
	who := sh(`echo $(id -un) $USER ~ $PWD $(umask) $(nproc)`)
	b.want(t, who, "user user /home/user /workspace 0022 1\n")
	who.Cwd = "/tmp"
	b.want(t, as("root", who), "root root /root /tmp 0022 1\n")
}

func TestManyCommandsAtOnce(t *testing.T) {
	t.Parallel()
	b := newLimitedBox(t, options{})
	var all sync.WaitGroup
	for i := range 100 {
		all.Go(func() {
			run, err := b.Exec(bounded(t), command{Args: []string{"echo", strconv.Itoa(i)}})
			if err != nil {
				t.Error(err)
				return
			}
			wantRun(t, run, "exited", 0, strconv.Itoa(i)+"\n")
		})
	}
	all.Wait()
	// More in all than may run at once: ended ones must not count.
	for range 40 {
		b.want(t, command{Args: []string{"true"}}, "")
	}
}
