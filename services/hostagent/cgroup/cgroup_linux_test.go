package cgroup

import (
	"crypto/rand"
	"errors"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"
)

func TestASignalFailsNoLimit(t *testing.T) {
	tree, err := Open("glovebox-test-" + rand.Text())
	if err != nil {
		t.Fatalf("cgroups need root, which `make test` has: %v", err)
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	thread := unix.Gettid()
	var done atomic.Bool
	var signals sync.WaitGroup
	signals.Go(func() {
		for !done.Load() {
			_ = unix.Tgkill(os.Getpid(), thread, unix.SIGURG) // As Go sends it to preempt.
		}
	})
	limits := Limits{MilliCPUs: 1000, MemoryBytes: 64 << 20, Processes: 10}
	for i := 0; i < 50 && err == nil; i++ {
		err = errors.Join(tree.Create("box", limits, limits), tree.Remove("box"))
	}
	done.Store(true)
	signals.Wait()
	if err = errors.Join(err, tree.Close()); err != nil {
		t.Error(err)
	}
}
