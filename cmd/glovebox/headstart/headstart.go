// Package headstart puts off the first garbage collection. The libraries' initializers would cause four,
// which take a third of a short command's processor time. Import it, and nothing else is needed.
package headstart

import (
	"os"
	"runtime"
	"runtime/debug"
	"sync"
)

// percent lets the heap grow to 24 MiB.
const percent = 600

// End brings back Go's default now, and not only after the first collection.
var End = func() {}

func init() {
	if os.Getenv("GOGC") != "" {
		return
	}
	usual := debug.SetGCPercent(percent)
	end := sync.OnceFunc(func() { debug.SetGCPercent(usual) })
	End = end
	// An object with a pointer is never batched with others, and so is freed by the next collection.
	runtime.AddCleanup(new(*byte), func(struct{}) { end() }, struct{}{})
}
