package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/services/hostagent/cgroup"
)

// The neighbour has the default sizes, and a disk.
var neighbourSizes = glovebox.SandboxOptions{Isolation: "process", CPUs: 1, MemoryMiB: 512, DiskMiB: 256, MaxProcesses: 512, TTL: time.Hour}

// burnLimit ends a burn that nobody stops. Every loop has a last turn, too.
const burnLimit = 30 * time.Second

// The burns are shell scripts. The disk's fills it, syncs and begins again.
// The CPU's is nice, so that it takes all that the other two leave and does not starve them.
const (
	burnCPU    = `for i in 1 2 3 4 5 6 7 8; do nice -n 19 sh -c 'head -c 100G /dev/zero | cksum' & done; wait`
	burnDisk   = `for i in $(seq 1000); do dd if=/dev/zero of=fill bs=1M count=300 status=none 2>/dev/null; sync fill; rm fill; done`
	burnOutput = `head -c 100G /dev/zero`
)

// neighbour times a command beside a sandbox that is idle, and beside one that uses all that it may.
func neighbour(ctx context.Context) error {
	return withInstance(func(g *instance) error {
		victim, err := isolated{g, "process"}.create(ctx)
		if err != nil {
			return err
		}
		noisy, err := g.Client.CreateSandbox(ctx, neighbourSizes)
		if err != nil {
			return err
		}
		device, err := checkLimits(ctx, noisy)
		if err != nil {
			return err
		}
		return compareNeighbours(ctx, g, victim, noisy, device)
	})
}

type nuisance struct {
	name    string
	scripts []string
}

func compareNeighbours(ctx context.Context, g *instance, victim, noisy *glovebox.Sandbox, device string) error {
	const perTurn = 50
	nuisances := []nuisance{
		{"nothing", nil}, {"CPU", []string{burnCPU}}, {"disk", []string{burnDisk}}, {"output", []string{burnOutput}},
		{"all three", []string{burnCPU, burnDisk, burnOutput}},
	}
	timings, outputs, writes := map[string]series{}, map[string]series{}, map[string]series{}
	for range scaled(9, 4) {
		for _, index := range rand.Perm(len(nuisances)) {
			n := nuisances[index]
			var output byteCount
			began, written := time.Now(), mibWritten(device)
			stop, err := burn(ctx, noisy, n.scripts, &output)
			if err != nil {
				return err
			}
			time.Sleep(300 * time.Millisecond)
			turn, err := g.timeCommands(ctx, []*glovebox.Sandbox{victim}, perTurn)
			seconds := time.Since(began).Seconds()
			outputs[n.name] = append(outputs[n.name], float64(output.Load())/(1<<20)/seconds)
			writes[n.name] = append(writes[n.name], (mibWritten(device)-written)/seconds)
			if err := errors.Join(err, stop()); err != nil {
				return err
			}
			timings[n.name] = append(timings[n.name], turn...)
		}
	}
	quiet := timings[nuisances[0].name]
	fmt.Printf("%-24s %9s %9s %9s   (ms, %d samples each)\n", "the neighbour burns", "median", "p90", "p99", len(quiet))
	for _, n := range nuisances {
		timings[n.name].print(n.name)
	}
	for _, n := range nuisances[1:] {
		atMost("a command beside a neighbour that burns "+n.name, timings[n.name].median()/quiet.median(), 2)
		fmt.Printf("%-60s %6.2f   it wrote %.0f MiB/s to disk, and %.0f of output\n", "  the same at p90",
			timings[n.name].quantile(0.9)/quiet.quantile(0.9), writes[n.name].median(), outputs[n.name].median())
	}
	return nil
}

type byteCount struct{ atomic.Int64 }

func (c *byteCount) Write(data []byte) (int, error) {
	c.Add(int64(len(data)))
	return len(data), nil
}

// burn starts the scripts, and reads their output as fast as it can. stop fails if one had ended by itself.
func burn(ctx context.Context, sandbox *glovebox.Sandbox, scripts []string, output *byteCount) (stop func() error, _ error) {
	var burning []*glovebox.Process
	for _, script := range scripts {
		process, err := sandbox.Start(ctx, glovebox.Command{Args: []string{"sh", "-c", script}, Timeout: burnLimit, Stdout: output})
		if err != nil {
			return nil, err
		}
		burning = append(burning, process)
	}
	return func() error {
		for _, process := range burning {
			signalErr := process.Signal(ctx, "KILL")
			if run, err := process.Wait(); err != nil || run.Ending != "killed" {
				return errors.Join(fmt.Errorf("a burn did not last: %s %s", run.GetEnding(), run.GetStderr()), signalErr, err)
			}
		}
		// No turn is to pay for the writes of the one before.
		_, err := shell(ctx, sandbox, "rm -f fill; sync -f .")
		settle()
		return err
	}, nil
}

// checkLimits reads the neighbour's limits from the kernel, and returns its disk's device number.
func checkLimits(ctx context.Context, sandbox *glovebox.Sandbox) (device string, _ error) {
	groups, groupsErr := shell(ctx, sandbox, "cat /proc/self/cgroup")
	disk, diskErr := shell(ctx, sandbox, "stat -f -c '%b %S' . && stat -c %Hd:%Ld .")
	if err := errors.Join(groupsErr, diskErr); err != nil {
		return "", err
	}
	var blocks, blockSize uint64
	if _, err := fmt.Sscan(disk, &blocks, &blockSize, &device); err != nil {
		return "", fmt.Errorf("read the size of the disk from %q: %w", disk, err)
	}
	quota, memory, processes := limitOf(groups, "cpu", "cpu.cfs_quota_us", "cpu.max"),
		limitOf(groups, "memory", "memory.limit_in_bytes", "memory.max"), limitOf(groups, "pids", "pids.max", "pids.max")
	cpus, diskMiB := float64(quota)/100_000, blocks*blockSize>>20
	fmt.Printf("the kernel holds the neighbour to %g CPUs, %d MiB, %d processes and a disk of %d MiB\n", cpus, memory>>20, processes, diskMiB)
	if want := neighbourSizes; cpus != want.CPUs || memory>>20 != uint64(want.MemoryMiB) || processes != uint64(want.MaxProcesses) || diskMiB > uint64(want.DiskMiB)*11/10 {
		return "", errors.New("those are not the limits that were asked for")
	}
	return device, nil
}

// limitOf reads a number from the cgroup that groups, the text of /proc/PID/cgroup, names. It is zero if there is none.
func limitOf(groups, controller, v1File, v2File string) uint64 {
	var path string
	for line := range strings.Lines(groups) {
		if parts := strings.SplitN(strings.TrimSpace(line), ":", 3); len(parts) < 3 {
			continue
		} else if slices.Contains(strings.Split(parts[1], ","), controller) {
			path = controller + parts[2] + "/" + v1File
		} else if parts[1] == "" && path == "" {
			path = parts[2] + "/" + v2File
		}
	}
	return field(cgroup.Root+"/"+path, 0)
}

func mibWritten(device string) float64 {
	const sectorsWritten = 6
	return float64(field("/sys/dev/block/"+device+"/stat", sectorsWritten)) * 512 / (1 << 20)
}

// field is one of a file's words as a number, or zero.
func field(path string, index int) (number uint64) {
	text, _ := os.ReadFile(path)
	if words := strings.Fields(string(text)); index < len(words) {
		number, _ = strconv.ParseUint(words[index], 10, 64)
	}
	return number
}

// shell returns what a script prints, if it succeeds.
func shell(ctx context.Context, sandbox *glovebox.Sandbox, script string) (string, error) {
	run, err := sandbox.Exec(ctx, glovebox.Command{Args: []string{"sh", "-c", script}, Timeout: time.Minute})
	if err == nil && (run.Ending != "exited" || run.ExitCode != 0) {
		err = fmt.Errorf("%s: %s with code %d: %s %s", script, run.Ending, run.ExitCode, run.Stderr, run.Message)
	}
	return run.GetStdout(), err
}
