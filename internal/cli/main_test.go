package cli

import (
	"io"
	"strings"
	"testing"
)

func TestFailuresThatNeedNoInstance(t *testing.T) {
	t.Setenv("GLOVEBOX_DATA", t.TempDir())
	t.Setenv("GLOVEBOX_URL", "")
	for _, c := range []struct {
		line string
		code int
		says string
	}{
		{"run -- true", 125, "glovebox up"},
		{"run", 125, "command is missing"},
		{"run --bogus -- true", 125, "unknown flag"},
		{"run --memory 512 -- true", 125, "512MiB"},
		{"run --memory 0g -- true", 125, "--memory cannot be"},
		{"run --cpus 0 -- true", 125, "--cpus cannot be"},
		{"run --policy= -- true", 125, "--policy cannot be"},
		{"run --timeout 0s -- true", 125, "above zero"},
		{"run -- echo \xff", 125, "not UTF-8"},
		{"sandbox exec", 125, "ID is missing"},
		{"sandbox exec -- true", 125, "ID is missing"},
		{"sandbox exec sbx_1 --user root", 125, "command is missing"},
		{"sandbox exec sbx_1 --bogus -- true", 125, "unknown flag"},
		{"sandbox exec sbx_1 --drop-output -- true", 125, "--detach"},
		{"run --isolation docker -- true", 125, `--isolation cannot be "docker": write process, gvisor or microvm`},
		{"run --isolation= -- true", 125, "--isolation cannot be"},
		{"run --cpus 0,5 -- true", 125, "write a number, such as"},
		{"run --max-processes 99999999999 -- true", 125, "too large"},
		{"sandbox exec sbx_1 --user bob -- true", 125, "write user or root"},
		{"key create --role boss", 2, "auditor or autoscaler"},
		{"tenant update acme --max-sandboxes -1", 2, "zero or more"},
		{"approval list --state open", 2, "pending, approved, denied, expired or void"},
		{"approval approve", 2, "ID is missing"},
		{"artifact list --state published", 2, "staged, promoted"},
		{"tenant update acme --two-person=maybe", 2, "true or false"},
		{"tenant update acme --two-person false", 2, `unexpected argument "false"`},
		{"run --budget $5 -- true", 125, "such as 12.50"},
		{"run --budget 5 --task task_1 -- true", 125, "--budget makes a new task"},
		{"tenant update acme --budget=", 2, "or none"},
		{"task create --budget 0.0000001", 2, "6 places"},
		{"usage --from 2026-02-30", 2, "YYYY-MM-DD"},
		{"usage --by week", 2, "key, task or day"},
		{"invoice --month 3", 2, "as YYYY-MM\n"},
		{"audit list --since yesterday", 2, "how long ago"},
		{"audit export out --format csv", 2, "jsonl, ocsf or otlp"},
		{"sandbox ls", 2, "glovebox sandbox list"},
		{"sandbox --bogus", 2, "unknown flag"},
		{"--bogus", 2, "unknown flag"},
		{"help sandbx", 2, `did you mean "sandbox"`},
		{"completion csh", 2, "unknown command"},
		{"policy check none.yaml", 1, "no such file"},
		{"sandbox list", 1, "glovebox up"},
		{"sandbox get", 2, "ID is missing"},
		{"sandbox get a b", 2, `unexpected argument "b"`},
		{"sandbox lst", 2, `did you mean`},
		{"rnu --isolation process", 2, `did you mean "run"`},
	} {
		root := newRoot("test", nil)
		root.SetArgs(strings.Split(c.line, " "))
		root.SetOut(io.Discard)
		var stderr strings.Builder
		cmd, err := root.ExecuteC()
		if code := report(&stderr, cmd, err); code != c.code || !strings.Contains(stderr.String(), c.says) {
			t.Errorf("%q: exit %d, %q", c.line, code, stderr.String())
		}
	}
}

func TestCompletionOffersNothingAShellWouldExpand(t *testing.T) {
	for word, want := range map[string]bool{"sbx_1:data/é-1.csv": true, "$(id)": false, "`id`": false, "a b": false, "a\n:0": false, "\x1b[2J": false} {
		if plainWord(word) != want {
			t.Errorf("%q: want %v", word, want)
		}
	}
}
