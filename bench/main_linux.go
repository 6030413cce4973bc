// Command bench measures Glovebox beside its peers, in one run on one machine.
// docs/benchmarks.md gives the method. It needs root: use `make bench`.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

var (
	only    = flag.String("only", "", "comma-separated `names` of the benchmarks to run (default: all)")
	samples = flag.Int("samples", 300, "timings of each contender")
	span    = flag.Duration("span", 8*time.Second, "length of one turn in a test of rates")
	before  = flag.String("before", "", "a glovebox `program` from before the gate, whose reads to compare too")
	alive   = flag.Int("alive", 500, "idle sandboxes to hold")
)

var benchmarks = []struct {
	name string
	run  func(context.Context) error
}{
	{"latency", latency},
	{"sustained", sustained},
	{"idle", idle},
	{"gvisor", gvisorBench},
	{"microvm", microVMBench},
	{"egress", egress},
	{"gate", gate},
	{"ledger", ledgerBench},
	{"tools", toolsBench},
	{"sdk", sdkBench},
}

func main() {
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	if part := os.Getenv(roleEnv); part != "" {
		return play(part)
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	release, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	fmt.Printf("%d CPUs, %s, Linux %s\n", runtime.NumCPU(), runtime.GOARCH, strings.TrimSpace(string(release)))
	ran := false
	for _, b := range benchmarks {
		if *only != "" && !slices.Contains(strings.Split(*only, ","), b.name) {
			continue
		}
		ran = true
		fmt.Printf("\n== %s\n", b.name)
		if err := b.run(ctx); err != nil {
			return fmt.Errorf("%s: %w", b.name, err)
		}
	}
	if !ran {
		return errors.New("-only names no benchmark")
	}
	return nil
}
