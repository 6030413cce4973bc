package conformance

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestLargeFileStreamsThroughADisk(t *testing.T) {
	t.Parallel()
	const allowedKiB = 64 << 10
	// The services are the same for every isolation, and the slower ones need only more than their memory.
	size, o := int64(stack.Rounds(256, 1024))<<20, options{DiskMiB: 1100, MemoryMiB: uint32(stack.Rounds(128, 512))}
	if ownKernel() {
		size, o = 80<<20, options{DiskMiB: 100, MemoryMiB: 64}
	}
	// An instance of its own, so that no other test's memory is counted.
	s := stack.Start(t, append(offer(), "--pool-min=-1")...)
	ownStacks.Store(t.Name(), s)
	b := newLimitedBox(t, o)
	procs := map[string]string{}
	if !ownKernel() {
		procs["guest"] = "/proc/" + strconv.Itoa(number(t, b.resident(t, "user")+"/status", "PPid:"))
	}
	for _, name := range []string{"up", "api", "scheduler", "hostagent"} {
		procs[name] = "/proc/" + strconv.Itoa(s.PID(t, name))
	}
	before := map[string]int{}
	for name, proc := range procs {
		// This resets the kernel's record of the peak, which then misses nothing.
		check(t, os.WriteFile(proc+"/clear_refs", []byte("5"), 0))
		before[name] = number(t, proc+"/status", "VmRSS:")
	}

	in, out := sha256.New(), sha256.New()
	began := time.Now()
	info, err := b.WriteFile(t.Context(), "large", io.TeeReader(noise(size), in), 0)
	check(t, err)
	stored := time.Now()
	check(t, stack.ErrOf(b.ReadFile(t.Context(), "large", out)))
	t.Logf("in took %v, out %v", stored.Sub(began), time.Since(stored))
	if sent, got := fmt.Sprintf("%x", in.Sum(nil)), fmt.Sprintf("%x", out.Sum(nil)); int64(info.Size) != size || sent != got {
		t.Errorf("sent %s, stored %d bytes, got %s", sent, info.Size, got)
	}
	for name, proc := range procs {
		grown := number(t, proc+"/status", "VmHWM:") - before[name]
		t.Logf("%s grew by %.1f MiB", name, float64(grown)/1024)
		if grown > allowedKiB {
			t.Errorf("%s grew by more than %d MiB", name, allowedKiB>>10)
		}
	}
}
