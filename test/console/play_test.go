package console

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/glovebox-dev/glovebox/test/stack"
)

// browsers has room for as many as may run at once.
var browsers = make(chan struct{}, 2)

// play runs specs/NAME.spec.ts against the shared instance, with more variables. Several
// names, with spaces between them, share one runner and one browser, which saves their starts.
func play(t *testing.T, names string, env ...string) {
	t.Helper()
	sharedScene(t).play(t, names, env...)
}

func (s *scene) play(t *testing.T, names string, env ...string) {
	t.Helper()
	var files []string
	for name := range strings.FieldsSeq(names) {
		file := "specs/" + name + ".spec.ts"
		_, err := os.Stat(file)
		stack.Check(t, err)
		files = append(files, file)
	}
	report, err := s.runPlaywright(t, files, env)
	if err != nil {
		t.Fatalf("%s: %v\n%s", names, err, report)
	}
	t.Log(report)
}

func (s *scene) runPlaywright(t *testing.T, args, env []string) (report string, err error) {
	browsers <- struct{}{}
	defer func() { <-browsers }()
	cmd := exec.CommandContext(t.Context(), "../../scripts/play-console", append(args, "--forbid-only")...)
	cmd.Env = append(append(os.Environ(), "FORCE_COLOR=0", "GLOVEBOX_TEST_OUTPUT="+t.TempDir()), append(s.env(), env...)...)
	// An interrupted runner closes its browser.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGINT}
	cmd.WaitDelay = stack.Patience
	output, err := cmd.CombinedOutput()
	return string(output), err
}
