package template

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	tailLines = 15
	// countEvery is how many packages pass between two progress lines.
	countEvery = 50
)

// stages maps the start of a line from mmdebstrap to what a person is told.
var stages = map[string]string{
	"I: running apt-get update":        "fetching and verifying the package lists",
	"I: downloading packages with apt": "downloading the essential packages",
	"I: installing essential packages": "installing the essential packages",
	"I: installing remaining packages": "installing tools and languages",
	"I: running --essential-hook":      "installing what the base template lacks",
	"I: running --customize-hook":      "preparing Python's libraries",
	"I: cleaning package lists":        "cleaning up",
}

var (
	packageTotal = regexp.MustCompile(`^\d+ upgraded, (\d+) newly installed`)
	packageSteps = map[string]string{"Get:": "downloaded", "Unpacking ": "unpacked", "Setting up ": "set up"}
	unverified   = regexp.MustCompile(`NO_PUBKEY|EXPKEYSIG|Missing key|is not signed`)
)

// report condenses mmdebstrap's thousands of lines into a few dozen, and keeps the last ones for an error.
type report struct {
	out     io.Writer
	start   time.Time
	partial []byte
	last    []string
	// total is how many packages the present stage installs, or zero if it does not say.
	total      int
	done       map[string]int
	unverified bool
}

func (r *report) say(text string) {
	elapsed := int(time.Since(r.start).Seconds())
	fmt.Fprintf(r.out, "  [%d:%02d] %s\n", elapsed/60, elapsed%60, text)
}

func (r *report) Write(data []byte) (int, error) {
	r.partial = append(r.partial, data...)
	for {
		line, rest, whole := bytes.Cut(r.partial, []byte("\n"))
		if !whole {
			return len(data), nil
		}
		r.partial = rest
		r.read(withoutCredentials(strings.TrimSpace(string(line))))
	}
}

func (r *report) read(line string) {
	r.last = append(r.last[max(0, len(r.last)-tailLines+1):], line)
	r.unverified = r.unverified || unverified.MatchString(line)
	for prefix, stage := range stages {
		if strings.HasPrefix(line, prefix) {
			r.total = 0
			r.say(stage)
		}
	}
	if match := packageTotal.FindStringSubmatch(line); match != nil {
		r.total, _ = strconv.Atoi(match[1])
		r.done = map[string]int{}
	}
	for prefix, step := range packageSteps {
		if r.total > 0 && strings.HasPrefix(line, prefix) {
			r.done[step]++
			if done := r.done[step]; done%countEvery == 0 || done == r.total {
				r.say(fmt.Sprintf("%s %d of %d packages", step, done, r.total))
			}
		}
	}
}

func (r *report) tail() string { return "  " + strings.Join(r.last, "\n  ") }
