package cli

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/term"
)

const (
	// progressDelay keeps short copies silent.
	progressDelay    = 500 * time.Millisecond
	progressInterval = 100 * time.Millisecond
	eraseLine        = "\r\x1b[K"
)

// progress keeps one line up to date on standard error, if that is a terminal.
type progress struct {
	label          string
	enabled, drawn bool
	began, next    time.Time
}

func newProgress(label string) *progress {
	now := time.Now()
	return &progress{label: label, enabled: isTerminal(os.Stderr), began: now, next: now.Add(progressDelay)}
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func (p *progress) update(copied, total int64) {
	if !p.enabled || time.Now().Before(p.next) {
		return
	}
	p.next, p.drawn = time.Now().Add(progressInterval), true
	amount := formatBytes(uint64(copied))
	if total > 0 && copied <= total {
		amount += fmt.Sprintf(" of %s (%d%%)", formatBytes(uint64(total)), 100*copied/total)
	}
	rate := float64(copied) / time.Since(p.began).Seconds()
	fmt.Fprintf(os.Stderr, "%s%s: %s, %s/s", eraseLine, p.label, amount, formatBytes(uint64(rate)))
}

func (p *progress) clear() {
	if p.drawn {
		fmt.Fprint(os.Stderr, eraseLine)
		p.drawn = false
	}
}

// progressWriter counts what is written to it as copied.
type progressWriter struct {
	bar           *progress
	copied, total int64
}

func (w *progressWriter) Write(p []byte) (int, error) {
	w.copied += int64(len(p))
	w.bar.update(w.copied, w.total)
	return len(p), nil
}
