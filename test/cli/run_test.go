package cli

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/glovebox-dev/glovebox/test/stack"
)

func randomText(size int) string {
	content := make([]byte, size)
	_, _ = rand.Read(content)
	return string(content)
}

func digest(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

func TestANewcomersFirstRun(t *testing.T) {
	sh := operatorShell(t)
	sh.write("sales.csv", "region,amount\nnorth,10\nsouth,32\n")
	cmd := sh.command(run+"--input sales.csv -- python3 -c",
		`import csv; print(sum(int(r["amount"]) for r in csv.DictReader(open("/inputs/sales.csv"))))`)
	cmd.Env = []string{"GLOVEBOX_DATA=" + sh.stack.Data}
	equal(t, stack.Run(t, cmd), stack.Result{Stdout: "42\n"})
}

func TestExitCodes(t *testing.T) {
	sh := newShell(t)
	for _, start := range []string{run, "sandbox exec " + sh.sandbox() + " "} {
		equal(t, sh.try(start+"-- sh -c", "echo out; echo err >&2; exit 3"), stack.Result{Stdout: "out\n", Stderr: "err\n", Code: 3})
		equal(t, sh.try(start+"-- sh -c", "exit 255"), stack.Result{Code: 255})
		equal(t, sh.try(start+"-- sh -c", "kill -TERM $$").Code, 128+15)
		sh.refused(124, start+"--timeout 200ms -- sleep 600", "timeout of 200ms")
		sh.refused(125, start+"--timeout 9999h -- true", "--timeout")
		sh.refused(126, start+"-- /etc/passwd", "permission denied")
		sh.refused(126, start+"--cwd /nowhere -- true", "/nowhere")
		sh.refused(127, start+"-- no-such-program", "no-such-program: command not found")
		contains(t, sh.try(start+"--", "echo hello").Stderr, "sh -c")
	}
}

func TestRunningOutOfMemoryIsNamedOnce(t *testing.T) {
	result := newShell(t).try(run+"--memory 32MiB -- python3 -c", "b'x' * (128 << 20)")
	equal(t, result.Code, 128+9)
	contains(t, result.Stderr, "--memory")
	equal(t, strings.Count(result.Stderr, "\n"), 1)
}

func TestStandardInputIsClosedUnlessAskedFor(t *testing.T) {
	sh, input := newShell(t), randomText(3<<20)
	for line, want := range map[string]string{"-- cat": "", "-i -- cat": input, "-i -- head -c 5": input[:5]} {
		cmd := sh.command(run + line)
		cmd.Stdin = strings.NewReader(input)
		equal(t, stack.Run(t, cmd), stack.Result{Stdout: want})
	}
}

func TestFlagsReachTheCommand(t *testing.T) {
	sh := newShell(t)
	cmd := sh.command(run+"--user root --cwd /tmp --env A=b=c,d --env HERE --template base sh -c", `echo $(id -un) $PWD $A $HERE "$1"`, "sh", "--json")
	cmd.Env = append(cmd.Env, "HERE=passed")
	equal(t, stack.Run(t, cmd), stack.Result{Stdout: "root /tmp b=c,d passed --json\n"})
}

func TestInputsOfEverySize(t *testing.T) {
	sh, large := newShell(t), randomText(20<<20)
	sh.write("data/2024/año uno.csv", "a\n")
	sh.write("empty", "")
	sh.write("large.bin", large)
	equal(t, sh.ok(run+"--input data --input empty -- sh -c", "find /inputs -type f | sort"), "/inputs/data/2024/año uno.csv\n/inputs/empty")
	equal(t, sh.ok(run+"--input large.bin -- sha256sum /inputs/large.bin"), digest(large)+"  /inputs/large.bin")
	sh.refused(124, run+"--input large.bin --timeout 200ms -- sleep 600", "timeout")
	sh.refused(125, run+"--input large.bin --memory 32MiB -- true", "--disk")
	sh.refused(125, run+"--input none.csv -- true", "--input", "none.csv")
	equal(t, sh.json("sandbox list").column(t, "id"), "")
}
