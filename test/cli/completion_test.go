package cli

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/glovebox-dev/glovebox/test/stack"
)

// complete returns what a shell is offered for the word that begins with prefix.
func (sh *shell) complete(line, prefix string) (words []string) {
	sh.t.Helper()
	for offer := range strings.Lines(sh.ok("__completeNoDesc "+line, prefix)) {
		if !strings.HasPrefix(offer, ":") {
			words = append(words, strings.TrimSpace(offer))
		}
	}
	return words
}

func TestCompletionOffersNamesAndLiveObjects(t *testing.T) {
	sh := newShell(t)
	id := sh.sandbox()
	sh.script(id, "mkdir reports; touch reports/q1.csv 'reports/$(reboot)'")
	for _, c := range []struct{ line, prefix, want string }{
		{"", "sand", "sandbox"},
		{"run", "--iso", "--isolation"},
		{"run --isolation", "", "process gvisor microvm"},
		{"run --template", "", "base browser data"},
		{"audit list --sandbox", "", id},
		{"audit export --format", "", "jsonl ocsf otlp"},
		{"usage --by", "", "key task day"},
		{"sandbox kill", "", id},
		{"sandbox exec", "sbx", id},
		{"sandbox exec " + id + " --user", "", "user root"},
		{"sandbox exec " + id, "--time", "--timeout"},
		{"sandbox cp", "sbx", id + ":"},
		{"sandbox cp", id + ":rep", id + ":reports/"},
		{"sandbox rm " + id, "reports/", "reports/q1.csv"},
	} {
		if got := strings.Join(sh.complete(c.line, c.prefix), " "); got != c.want {
			t.Errorf("%s %s<Tab>: got %q, want %q", c.line, c.prefix, got, c.want)
		}
	}
	equal(t, len(sh.withKey("wrong").complete("sandbox kill", "")), 0)
}

func TestCompletionScripts(t *testing.T) {
	sh := operatorShell(t)
	for _, name := range []string{"zsh", "fish", "powershell"} {
		contains(t, sh.ok("completion "+name), "__complete")
	}
	sh.write("completion.bash", sh.ok("completion bash"))
	loaded := stack.Run(t, exec.Command("bash", "-c", `source "$0" && complete -p glovebox`, sh.path("completion.bash")))
	contains(t, loaded.Stdout, "-F __start_glovebox glovebox")
}
