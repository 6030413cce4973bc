package main

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"time"
)

// series is the measurements of one contender.
type series []float64

func (s series) quantile(q float64) float64 {
	sorted := slices.Sorted(slices.Values(s))
	return sorted[max(int(math.Ceil(q*float64(len(sorted))))-1, 0)]
}

func (s series) median() float64 { return s.quantile(0.5) }

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// print writes one row of a table of timings.
func (s series) print(name string) {
	fmt.Printf("%-24s %9.2f %9.2f %9.2f\n", name, s.median(), s.quantile(0.9), s.quantile(0.99))
}

// scaled is a number of turns, made for the default of -samples, at its present value.
func scaled(turns, least int) int { return max(turns**samples/defaultSamples, least) }

// settle waits for the machine to go quiet, so that no contender is timed
// while another cleans up. On a busy machine it gives up.
func settle() {
	deadline := time.Now().Add(300 * time.Millisecond)
	for calm := 0; calm < 8 && time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		load, _ := os.ReadFile("/proc/loadavg")
		if calm++; !bytes.Contains(load, []byte(" 1/")) { // The one running task is this one.
			calm = 0
		}
	}
}

// kibibytes reads one line of a file such as /proc/meminfo.
func kibibytes(path, field string) (float64, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	for line := range bytes.Lines(text) {
		if words := bytes.Fields(line); len(words) > 1 && string(words[0]) == field+":" {
			return strconv.ParseFloat(string(words[1]), 64)
		}
	}
	return 0, fmt.Errorf("%s has no %s", path, field)
}
