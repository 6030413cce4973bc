// Package cluster runs a whole cell in network namespaces, loads it, harms each part in turn, and checks what clients were promised.
//
// The tests run in a second copy of the test binary, which has network, mount, PID and IPC namespaces of its own.
// So no packet leaves them, and however that copy ends, the kernel takes its processes, mounts and links along.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/instance"
	"github.com/glovebox-dev/glovebox/cmd/glovebox/serve"
	"github.com/glovebox-dev/glovebox/services/hostagent/template"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// homeEnv marks the second copy, and names the folder that it works in.
const homeEnv = "GLOVEBOX_TEST_CLUSTER_HOME"

// enter stays as the first process, to collect the orphans of killed services.
const enter = `mount --make-rslave / && mount -t proc proc /proc && "$@"; exit $?`

func TestMain(m *testing.M) {
	if os.Getenv(homeEnv) != "" {
		os.Exit(m.Run())
	}
	if err := runApart(); err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		os.Exit(1)
	}
}

func runApart() error {
	if os.Geteuid() != 0 {
		return errors.New("the cluster needs root: run `make test` or `make test-chaos`, which use sudo")
	}
	for program, provider := range map[string]string{"ip": "iproute2", "nft": "nftables", "nsenter": "util-linux"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("the cluster needs %s: sudo apt-get install %s", program, provider)
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer stop()
	// Building these takes the machine's network.
	bin, binErr := stack.Binary()
	self, selfErr := os.Executable()
	templates, err := template.Open(serve.DefaultCache())
	if err := cmp.Or(binErr, selfErr, err); err != nil {
		return err
	}
	if err := templates.EnsureBase(ctx, os.Stderr); err != nil {
		return err
	}
	home, err := os.MkdirTemp("", "glovebox-cluster-")
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "sh", append([]string{"-c", enter, "sh", self}, os.Args[1:]...)...)
	cmd.Env = append(os.Environ(), homeEnv+"="+home, "GLOVEBOX_TEST_BIN="+filepath.Dir(bin))
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWIPC,
		Setsid:     true, Pdeathsig: syscall.SIGKILL,
	}
	runtime.LockOSThread() // The signal is tied to the thread that starts the program.
	err = errors.Join(cmp.Or(os.Chmod(home, 0o755), cmd.Run()), removeHosts(hostPrefix(home)), os.RemoveAll(filepath.Join(home, "data")))
	if err := errors.Join(err, stack.NoLeftovers(hostPrefix(home), home)); err != nil {
		return fmt.Errorf("%w\nthe logs and the history are kept in %s", err, home)
	}
	if flag.Parse(); *keep {
		fmt.Println("the logs and the history are kept in", home)
		return nil
	}
	return os.RemoveAll(home)
}

// hostPrefix begins the id of each host, and so keeps their cgroups apart from all others on the machine.
func hostPrefix(home string) string {
	return "cell" + strings.TrimPrefix(filepath.Base(home), "glovebox-cluster-") + "-"
}

// removeHosts removes what no namespace takes along of the hosts whose ids begin with prefix. Their processes must have ended.
func removeHosts(prefix string) (err error) {
	var groups []string
	for _, pattern := range []string{"/sys/fs/cgroup/glovebox-", "/sys/fs/cgroup/*/glovebox-"} {
		tops, _ := filepath.Glob(pattern + prefix + "*")
		for _, top := range tops {
			_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
				if err == nil && entry.IsDir() {
					groups = append(groups, path)
				}
				return nil
			})
		}
	}
	for _, group := range slices.Backward(groups) {
		if failed := os.Remove(group); !errors.Is(failed, fs.ErrNotExist) { // Controllers that share a hierarchy have several names.
			err = errors.Join(err, failed)
		}
	}
	folders, _ := filepath.Glob(filepath.Join(instance.RunRoot, prefix+"*"))
	for _, folder := range folders {
		err = errors.Join(err, os.RemoveAll(folder))
	}
	return err
}
