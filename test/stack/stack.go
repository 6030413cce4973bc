// Package stack starts a real `glovebox up` for tests, and fails a test whose
// instance leaves a process, mount, cgroup or socket behind.
//
// A test that only uses Glovebox takes [Shared] and a tenant of its own. One
// that stops, kills or configures it calls [Start]. Instances do not meet, so
// several may run at once. All of this needs root.
package stack

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/instance"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
)

const (
	// startPatience covers a first start, which builds the base template.
	startPatience = 15 * time.Minute
	stopPatience  = 90 * time.Second
)

// Stack is one instance, on a free loopback port and with a temporary data folder.
type Stack struct {
	// Instance has the data folder, the host's id and the paths that follow from them.
	instance.Instance
	// Bin is the glovebox program.
	Bin string
	// URL, Key and Client are the operator's, and an admin's of the tenant `default`.
	URL, Key string
	Client   *glovebox.Client
	// ToolsURL is the tool layer's, and Tools calls it with Key.
	ToolsURL string
	Tools    *glovebox.Tools
	// PreviewURL reaches the preview port.
	PreviewURL string
	// Flags and Env are added to each start of `glovebox up`.
	Flags, Env []string

	dir string
	up  *Process // nil while stopped
}

// New prepares an instance without starting it. Tests use [Start] or [Prepare].
func New(flags ...string) (*Stack, error) {
	if os.Geteuid() != 0 {
		return nil, errors.New("sandboxes need root: run `make test`, which uses sudo")
	}
	bin, err := Binary()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "glovebox-test-")
	if err != nil {
		return nil, err
	}
	s := &Stack{Bin: bin, Flags: flags, dir: dir}
	data := filepath.Join(dir, "data")
	if err = errors.Join(os.Chmod(dir, 0o755), os.Mkdir(data, 0o711)); err == nil {
		s.Instance, err = instance.At(data)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return s, nil
}

// Launch runs `glovebox up` and waits until it is ready. Later launches keep the first one's port.
func (s *Stack) Launch() (err error) {
	listen := "127.0.0.1:0"
	if previous, err := url.Parse(s.URL); err == nil && previous.Port() != "" {
		listen = "127.0.0.1:" + previous.Port()
	}
	// A killed instance leaves its admin.env.
	_ = os.Remove(s.AdminEnv())
	cmd := exec.Command(s.Bin, append([]string{"up", "--data", s.Data, "--listen", listen}, s.Flags...)...)
	cmd.Env = append(os.Environ(), s.Env...)
	up, err := Spawn(cmd, s.logPath())
	if err != nil {
		return err
	}
	for deadline := time.After(startPatience); !s.readAdminEnv(); {
		select {
		case <-up.Done():
			return fmt.Errorf("glovebox up ended: %s", cmd.ProcessState)
		case <-deadline:
			return errors.Join(errors.New("glovebox up did not get ready"), up.Stop())
		case <-time.After(20 * time.Millisecond):
		}
	}
	s.up = up
	if s.Client, err = glovebox.New(glovebox.Options{URL: s.URL, Key: s.Key}); err != nil {
		return err
	}
	s.Tools, err = glovebox.NewTools(glovebox.Options{URL: s.ToolsURL, Key: s.Key})
	return errors.Join(err, s.findPreviews())
}

func (s *Stack) readAdminEnv() bool {
	text, err := os.ReadFile(s.AdminEnv())
	for line := range strings.Lines(string(text)) {
		switch name, value, _ := strings.Cut(strings.TrimSpace(line), "="); name {
		case "GLOVEBOX_URL":
			s.URL = value
		case "GLOVEBOX_TOOLS_URL":
			s.ToolsURL = value
		case "GLOVEBOX_KEY":
			s.Key = value
		}
	}
	return err == nil
}

// halt stops the instance if it runs, and reports what it left.
func (s *Stack) halt() (err error) {
	if s.up != nil {
		s.Client.Close()
		s.Tools.Close()
		err = s.up.Stop()
		s.up = nil
	}
	return errors.Join(err, NoLeftovers(s.HostID, s.Data))
}

// Close stops the instance and removes its data. The error lists what it left.
func (s *Stack) Close() error {
	if err := s.halt(); err != nil {
		return fmt.Errorf("%w\n%s is kept; the end of its log:\n%s", err, s.dir, s.LogTail())
	}
	return os.RemoveAll(s.dir)
}

func (s *Stack) logPath() string { return filepath.Join(s.dir, "up.log") }

// Log is all that the instance and its services have printed, over every start.
func (s *Stack) Log() string {
	text, _ := os.ReadFile(s.logPath())
	return string(text)
}

// LogTail is the end of [Stack.Log].
func (s *Stack) LogTail() string {
	log := s.Log()
	return log[max(0, len(log)-16<<10):]
}

// awaitPID waits until name serves as another process than previous.
func (s *Stack) awaitPID(name string, previous int) (int, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	for {
		status, err := s.Status(ctx)
		if err != nil {
			return 0, fmt.Errorf("wait for the process %q: %w", name, err)
		}
		if pid := status.PIDs[name]; pid != 0 && pid != previous {
			return pid, nil
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// Instances offer only the cheapest isolation, unless a test names others with --isolations.
func init() { _ = os.Setenv("GLOVEBOX_ISOLATIONS", "process") }
