package kernel

import (
	"bytes"
	"os"
	"runtime/metrics"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// Shed does what Linux does at a memory limit: it kills the largest process, and waits until its memory is free.
// The guest's own memory is no reason to.
func (l *limits) Shed(excess uint64) {
	own := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	if metrics.Read(own); excess <= own[0].Value.Uint64()-own[1].Value.Uint64() {
		return
	}
	victim, most := 0, 0
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, _ := strconv.Atoi(entry.Name()); pid > 1 {
			if pages := residentPages(pid); pages > most {
				victim, most = pid, pages
			}
		}
	}
	if victim == 0 {
		return
	}
	l.shed.Add(1)
	_ = unix.Kill(victim, unix.SIGKILL)
	for tries := 0; tries < 500 && residentPages(victim) > 0; tries++ {
		time.Sleep(2 * time.Millisecond)
	}
}

func residentPages(pid int) (pages int) {
	sizes, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/statm")
	if words := bytes.Fields(sizes); len(words) > 1 {
		pages, _ = strconv.Atoi(string(words[1]))
	}
	return pages
}
