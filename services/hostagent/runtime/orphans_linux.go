package runtime

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ReapDead collects the dead children of this process that it chooses. As a subreaper, the host agent
// inherits orphans, and must leave alone those for which another part of it will wait.
func ReapDead(choose func(pid, uid int) bool) {
	lists, _ := filepath.Glob("/proc/self/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			pid, _ := strconv.Atoi(child)
			// The start of a siginfo_t, as waitid fills it.
			var dead struct {
				_        [4]int32
				pid, uid uint32
				_        [104]byte
			}
			err := unix.Waitid(unix.P_PID, pid, (*unix.Siginfo)(unsafe.Pointer(&dead)), unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|unix.WALL, nil)
			if err == nil && dead.pid != 0 && choose(pid, int(dead.uid)) {
				_, _ = unix.Wait4(pid, nil, unix.WNOHANG|unix.WALL, nil)
			}
		}
	}
}

var sweepDue atomic.Bool

// ReapDaemonsSoon collects, within a second and off the caller's path, what programs left by detaching.
// A child that somebody here waits for is in this process's session, or leads one. These are neither.
func ReapDaemonsSoon() {
	if sweepDue.Swap(true) {
		return
	}
	time.AfterFunc(time.Second, func() {
		sweepDue.Store(false)
		own, _ := unix.Getsid(0)
		ReapDead(func(pid, _ int) bool {
			session, err := unix.Getsid(pid)
			return err == nil && session != own && session != pid
		})
	})
}
