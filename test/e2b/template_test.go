package e2b

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/glovebox-dev/glovebox/test/stack"
)

// The client has its default timeout and retries, so this takes as long as a create waits.
func TestASlowBuildIsNamed(t *testing.T) {
	t.Parallel()
	cache := stack.CacheOfBase(t)
	s := stack.Start(t, "--cache="+cache, "--pool-min=-1")
	// No build begins while another process has the cache's lock.
	lock := stack.Must(os.Create(filepath.Join(cache, "lock")))(t)
	t.Cleanup(func() { _ = lock.Close() })
	stack.Check(t, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))
	interpret := func() stack.Result {
		return stack.Run(t, client(t, s, filepath.Join(needClients(t)[0], "python"), "-c",
			"from e2b_code_interpreter import Sandbox\nwith Sandbox.create() as sandbox: print(sandbox.run_code('6 * 7').text)"))
	}
	stack.Contains(t, interpret().Stderr, "the host is building it", "glovebox template build data")

	stack.LendTemplate(t, cache, "data")
	stack.Equal(t, "once it is there", interpret(), stack.Result{Stdout: "42\n"})
}
