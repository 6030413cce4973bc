package cluster

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/glovebox-dev/glovebox/test/stack"
)

// part is one program of the cluster, which only a fault stops or starts.
type part struct {
	name    string
	machine *machine
	// host is the id of the host that it belongs to, if any.
	host      string
	args, env []string
	// readyText is what it logs once it serves, after which prepare, if set, has more to do.
	readyText string
	prepare   func(*testing.T)
	// forks is set if its children are part of it.
	forks bool

	logPath  string
	logStart int
	cmd      *exec.Cmd
	process  *stack.Process
}

func (p *part) launch(t *testing.T) {
	line := p.machine.inside(p.args...)
	p.cmd, p.logStart = exec.Command(line[0], line[1:]...), len(p.log())
	p.cmd.Dir, p.cmd.Env = "/", append([]string{"PATH=" + os.Getenv("PATH")}, p.env...)
	var err error
	p.process, err = stack.Spawn(p.cmd, p.logPath)
	stack.Check(t, err)
}

// start launches the parts at once, and waits until each serves.
func start(t *testing.T, parts ...*part) {
	t.Helper()
	for _, p := range parts {
		p.launch(t)
	}
	for _, p := range parts {
		stack.Eventually(t, func() error {
			if p.mustLive(t); !strings.Contains(p.log()[p.logStart:], p.readyText) {
				return fmt.Errorf("%s is not ready:\n%s", p.name, p.logTail())
			}
			return nil
		})
		if p.prepare != nil {
			p.prepare(t)
		}
	}
}

// mustLive ends the test if the part has ended by itself.
func (p *part) mustLive(t *testing.T) {
	t.Helper()
	select {
	case <-p.process.Done():
		t.Fatalf("%s ended by itself (%s):\n%s", p.name, p.cmd.ProcessState, p.logTail())
	default:
	}
}

func (p *part) log() string {
	text, _ := os.ReadFile(p.logPath)
	return string(text)
}

func (p *part) logTail() string {
	log := p.log()
	return log[max(0, len(log)-3000):]
}

func (p *part) signal(signal syscall.Signal) {
	pid := p.cmd.Process.Pid
	if p.forks {
		_ = syscall.Kill(pid, syscall.SIGSTOP) // It must fork no other meanwhile.
		children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", pid))
		for child := range strings.FieldsSeq(string(children)) {
			if number, err := strconv.Atoi(child); err == nil {
				_ = syscall.Kill(number, signal)
			}
		}
	}
	_ = p.cmd.Process.Signal(signal)
}

func (p *part) kill() {
	p.signal(syscall.SIGKILL)
	<-p.process.Done()
}

// processes returns a file of /proc for each process of the cluster that has not ended, by process id.
func processes(file string) map[int]string {
	found := map[int]string{}
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		if arguments, _ := os.ReadFile(dir + "/cmdline"); len(arguments) > 0 {
			pid, _ := strconv.Atoi(filepath.Base(dir))
			text, _ := os.ReadFile(dir + "/" + file)
			found[pid] = string(text)
		}
	}
	return found
}
