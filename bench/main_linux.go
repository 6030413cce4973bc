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

const defaultSamples = 300

var (
	only    = flag.String("only", "", "comma-separated `names` of the benchmarks to run (default: all but soak)")
	samples = flag.Int("samples", defaultSamples, "timings of each contender; 100 makes every benchmark quicker")
	span    = flag.Duration("span", 8*time.Second, "length of one turn in a test of rates")
	before  = flag.String("before", "", "an earlier glovebox `program`, to compare too in latency and gate")
	alive   = flag.Int("alive", 500, "idle sandboxes to hold")
)

var benchmarks = []struct {
	name string
	run  func(context.Context) error
}{
	{"latency", latency},
	{"sustained", sustained},
	{"idle", idle},
	{"density", density},
	{"neighbour", neighbour},
	{"soak", soak},
	{"gvisor", gvisorBench},
	{"microvm", microVMBench},
	{"egress", egress},
	{"gate", gate},
	{"ledger", ledgerBench},
	{"tools", toolsBench},
	{"sdk", sdkBench},
	{"placement", placementBench},
	{"cell", cellBench},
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
	chosen, err := choose()
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	release, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	fmt.Printf("%d CPUs, %s, Linux %s\n", runtime.NumCPU(), runtime.GOARCH, strings.TrimSpace(string(release)))
	var outcomes []outcome
	var errs []error
	for _, b := range benchmarks {
		if !slices.Contains(chosen, b.name) || ctx.Err() != nil {
			continue
		}
		fmt.Printf("\n== %s\n", b.name)
		began := time.Now()
		err := b.run(ctx)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", b.name, err))
		}
		outcomes, verdicts = append(outcomes, outcome{b.name, time.Since(began), verdicts, err}), nil
	}
	summarize(outcomes)
	return errors.Join(errs...)
}

// choose returns the names in -only.
func choose() ([]string, error) {
	var names []string
	for _, b := range benchmarks {
		names = append(names, b.name)
	}
	if *only == "" {
		return slices.DeleteFunc(names, func(name string) bool { return name == "soak" }), nil
	}
	chosen := strings.Split(*only, ",")
	for _, name := range chosen {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("-only: %q is not one of %s", name, strings.Join(names, ", "))
		}
	}
	return chosen, nil
}
