package sandboxed

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
)

const (
	maxResultBytes = 16 << 20
	maxLogBytes    = 16 << 20
	// keptLogBytes of the end of standard error explain a failure.
	keptLogBytes     = 2 << 10
	maxProgressBytes = 4 << 10
	progressPrefix   = "::progress "
)

// resultStream collects a program's standard output. Its error makes the SDK kill the run.
type resultStream struct{ data []byte }

func (s *resultStream) Write(p []byte) (int, error) {
	if len(s.data)+len(p) > maxResultBytes {
		return 0, call.Errorf(call.Limit, "the pack's result is over %d MiB; large files belong in /outputs", maxResultBytes>>20)
	}
	s.data = append(s.data, p...)
	return len(p), nil
}

// logStream reports the progress in a program's standard error, and keeps the end of the rest.
type logStream struct {
	progress func(call.Progress)

	size       int
	line, kept []byte
}

func (s *logStream) Write(p []byte) (int, error) {
	if s.size += len(p); s.size > maxLogBytes {
		return 0, call.Errorf(call.Limit, "the pack wrote over %d MiB to standard error", maxLogBytes>>20)
	}
	for piece := range bytes.Lines(p) {
		if s.line = append(s.line, piece...); piece[len(piece)-1] == '\n' || len(s.line) > maxProgressBytes {
			s.endLine()
		}
	}
	return len(p), nil
}

func (s *logStream) endLine() {
	var news call.Progress
	encoded, marked := bytes.CutPrefix(s.line, []byte(progressPrefix))
	if marked && len(s.line) <= maxProgressBytes && json.Unmarshal(encoded, &news) == nil && news.Done >= 0 && news.Total >= 0 {
		s.progress(news)
	} else {
		s.kept = append(s.kept, s.line...)
		s.kept = s.kept[max(0, len(s.kept)-keptLogBytes):]
	}
	s.line = s.line[:0]
}

// end returns the last of what was not progress.
func (s *logStream) end() string {
	s.endLine()
	return strings.TrimSpace(strings.ToValidUTF8(string(s.kept), ""))
}

// head returns at most the first size bytes of text, in whole characters.
func head(text string, size int) string {
	return strings.ToValidUTF8(text[:min(size, len(text))], "")
}

// tail is [head] for the end.
func tail(text string, size int) string {
	return strings.ToValidUTF8(text[max(0, len(text)-size):], "")
}
