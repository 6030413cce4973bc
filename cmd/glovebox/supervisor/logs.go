package supervisor

import (
	"bytes"
	"fmt"
	"log/slog"
	"regexp"
	"strings"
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

// brokerLog passes the NATS server's complaints on to our log.
type brokerLog struct{ fatal chan error }

func (brokerLog) Noticef(string, ...any) {}
func (brokerLog) Debugf(string, ...any)  {}
func (brokerLog) Tracef(string, ...any)  {}

func (brokerLog) Warnf(format string, args ...any) {
	// That warning is about passwords in a settings file. Ours are random, and never stored.
	if strings.HasPrefix(format, "Plaintext passwords detected") {
		return
	}
	slog.Warn(fmt.Sprintf(format, args...), "process", "nats")
}

func (brokerLog) Errorf(format string, args ...any) {
	slog.Error(fmt.Sprintf(format, args...), "process", "nats")
}

func (l brokerLog) Fatalf(format string, args ...any) {
	l.Errorf(format, args...)
	select {
	case l.fatal <- fmt.Errorf(format, args...):
	default:
	}
}
