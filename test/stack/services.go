package stack

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/glovebox-dev/glovebox/internal/postgres"
)

// PublicDir returns a folder that other users can enter, and that goes with the test.
func PublicDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "glovebox-test-")
	Check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	Check(t, os.Chmod(dir, 0o755))
	return dir
}

// Outside is a PostgreSQL and a NATS that no `glovebox up` knows of.
type Outside struct {
	NATSURL string

	config  postgres.Config
	cluster *postgres.Cluster
	natsDir string
	nats    *Process // nil while dead
}

// StartOutside starts both, until the test ends.
func StartOutside(t testing.TB) *Outside {
	t.Helper()
	dir := PublicDir(t)
	o := &Outside{config: postgres.Config{DataDir: dir + "/data", SocketDir: dir + "/socket"}}
	var err error
	o.cluster, err = postgres.Start(t.Context(), o.config)
	Check(t, err)
	t.Cleanup(func() { Check(t, o.cluster.Stop()) })
	o.natsDir = dir + "/nats"
	o.StartNATS(t)
	t.Cleanup(func() { o.KillNATS(t) })
	return o
}

// Database returns the URL of a database, which it makes if missing.
func (o *Outside) Database(t testing.TB, name string) string {
	t.Helper()
	url, err := o.cluster.Database(t.Context(), name)
	Check(t, err)
	return url
}

// LedgerDatabase returns the URLs of the ledger's role, and of its database's owner.
func (o *Outside) LedgerDatabase(t testing.TB) (url, ownerURL string) {
	t.Helper()
	url, ownerURL, err := o.cluster.GuardedDatabase(t.Context(), "ledger")
	Check(t, err)
	return url, ownerURL
}

// RestartPostgres leaves the URLs that were given out as they are.
func (o *Outside) RestartPostgres(t testing.TB) {
	t.Helper()
	Check(t, o.cluster.Stop())
	cluster, err := postgres.Start(t.Context(), o.config)
	Check(t, err)
	o.cluster = cluster
}

// Service is one `glovebox serve`, which nothing restarts but its test.
type Service struct {
	// Address is where it serves.
	Address string

	bin, logPath string
	args, env    []string
	process      *Process // nil once killed
}

var readyLine = regexp.MustCompile(`msg=ready .*address=(\S+)`)

// Serve starts `glovebox serve args…`, and returns once that is ready. It stops with the test.
func (s *Stack) Serve(t testing.TB, env []string, args ...string) *Service {
	t.Helper()
	service := &Service{bin: s.Bin, logPath: filepath.Join(t.TempDir(), "log"), args: args, env: append(os.Environ(), env...)}
	t.Cleanup(func() {
		var err error
		if service.process != nil {
			err = service.process.Stop()
		}
		if log, _ := os.ReadFile(service.logPath); err != nil || t.Failed() {
			t.Errorf("%s: %v\n%s", args[0], err, log[max(0, len(log)-16<<10):])
		}
	})
	service.Start(t)
	return service
}

// Start starts a service that was killed, and returns once that is ready. flags are added to those that it had.
func (s *Service) Start(t testing.TB, flags ...string) {
	t.Helper()
	s.args = append(s.args, flags...)
	cmd := exec.Command(s.bin, append([]string{"serve"}, s.args...)...)
	cmd.Env = s.env
	earlier, _ := os.ReadFile(s.logPath)
	var err error
	s.process, err = Spawn(cmd, s.logPath)
	Check(t, err)
	for deadline := time.After(Patience); ; {
		log, _ := os.ReadFile(s.logPath)
		if match := readyLine.FindSubmatch(log[len(earlier):]); match != nil {
			s.Address = string(match[1])
			return
		}
		select {
		case <-s.process.Done():
			t.Fatalf("%s ended", s.args[0])
		case <-deadline:
			t.Fatalf("%s is not ready after %v", s.args[0], Patience)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// Kill sends SIGKILL, and returns once the service is dead.
func (s *Service) Kill(t testing.TB) {
	t.Helper()
	Check(t, s.process.cmd.Process.Kill())
	<-s.process.Done()
	s.process = nil
}

// Signal sends one, and does not wait.
func (s *Service) Signal(t testing.TB, signal os.Signal) {
	t.Helper()
	Check(t, s.process.cmd.Process.Signal(signal))
}
