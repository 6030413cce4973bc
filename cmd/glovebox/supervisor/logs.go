package supervisor

import (
	"bytes"
	"log/slog"
	"regexp"
)

// postgresTrouble matches what an operator should see. The API reports a failed statement itself.
var postgresTrouble = regexp.MustCompile(`\] (WARNING|FATAL|PANIC): |was terminated by`)

// postgresRoutine matches what every start and stop prints.
var postgresRoutine = regexp.MustCompile(`system is starting up|not yet accepting connections|due to administrator command`)

// postgresLog passes PostgreSQL's complaints on to our log.
type postgresLog struct{ partial []byte }

func (l *postgresLog) Write(p []byte) (int, error) {
	l.partial = append(l.partial, p...)
	for {
		line, rest, whole := bytes.Cut(l.partial, []byte("\n"))
		if !whole {
			return len(p), nil
		}
		if postgresTrouble.Match(line) && !postgresRoutine.Match(line) {
			slog.Warn(string(line), "process", "postgres")
		}
		l.partial = rest
	}
}
