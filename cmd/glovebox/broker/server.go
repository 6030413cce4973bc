// Package broker runs NATS with JetStream inside this process: for `glovebox up`, or as a member of a cell's cluster.
package broker

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// loginSeconds is long, since a machine under load can be slow to log in.
const loginSeconds = 10

// start returns once the server accepts connections. before, if set, gets it before any comes.
func start(options *server.Options, before func(*server.Server)) (*server.Server, error) {
	if err := os.MkdirAll(options.StoreDir, 0o700); err != nil {
		return nil, err
	}
	options.JetStream, options.NoSigs, options.AuthTimeout = true, true, loginSeconds
	s, err := server.NewServer(options)
	if err != nil {
		return nil, fmt.Errorf("NATS did not start: %w", err)
	}
	log := complaints{fatal: make(chan error, 1)}
	s.SetLogger(log, false, false)
	if before != nil {
		before(s)
	}
	s.Start()
	for began := time.Now(); err == nil; {
		select {
		case err = <-log.fatal:
		default:
			if s.ReadyForConnections(100 * time.Millisecond) {
				return s, nil
			} else if time.Since(began) > 30*time.Second {
				err = errors.New("it accepts no connection")
			}
		}
	}
	stop(s)
	return nil, fmt.Errorf("NATS did not start in %s: %w", options.StoreDir, err)
}

func stop(s *server.Server) {
	s.Shutdown()
	s.WaitForShutdown()
}

// complaints passes the server's on to our log.
type complaints struct{ fatal chan error }

func (complaints) Noticef(string, ...any) {}
func (complaints) Debugf(string, ...any)  {}
func (complaints) Tracef(string, ...any)  {}

func (complaints) Warnf(format string, args ...any) {
	// That warning is about passwords in a settings file. Ours are random, and never stored.
	if strings.HasPrefix(format, "Plaintext passwords detected") {
		return
	}
	slog.Warn(fmt.Sprintf(format, args...), "process", "nats")
}

func (complaints) Errorf(format string, args ...any) {
	slog.Error(fmt.Sprintf(format, args...), "process", "nats")
}

func (l complaints) Fatalf(format string, args ...any) {
	l.Errorf(format, args...)
	select {
	case l.fatal <- fmt.Errorf(format, args...):
	default:
	}
}
