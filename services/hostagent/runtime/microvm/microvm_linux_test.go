package microvm

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/microvm/firecracker"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/microvm/firecracker/firecrackertest"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/microvm/image"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/slot"
	"github.com/glovebox-dev/glovebox/services/hostagent/template"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// These run the runtime on Firecracker's double. test/conformance runs it on a real monitor.

func TestMain(m *testing.M) {
	firecrackertest.Main(guest)
	os.Exit(m.Run())
}

// guest counts the lines that it is sent, in its memory, and says that and what its machine has.
func guest(conn net.Conn, machine *firecrackertest.Machine) {
	for lines := bufio.NewScanner(conn); lines.Scan(); {
		machine.Memory[0]++
		_, _ = fmt.Fprintln(conn, machine.Memory[0], len(machine.Drives), strings.HasSuffix(machine.KernelArguments, "=vsock"))
	}
}

var check = stack.Check

type rig struct {
	*Runtime
	t    *testing.T
	root template.Template
}

func newRig(t *testing.T) *rig {
	dir := t.TempDir()
	program, err := stack.Binary()
	check(t, errors.Join(err, os.Chmod(dir, 0o711), os.Chmod(filepath.Dir(dir), 0o711)))
	config := Config{Link: channel.ByVsock, Image: dir}
	var errs [3]error
	config.Monitor, errs[0] = firecracker.New(firecrackertest.Install(t, firecrackertest.Version))
	config.Disks, errs[1] = image.FindDisks(t.Context())
	config.Slots, errs[2] = slot.Open(slot.Config{
		StateDir: dir + "/state", DataDir: dir + "/data", CgroupFolder: "glovebox-test-" + rand.Text(), GuestBinary: program + "-guest",
	})
	check(t, errors.Join(errs[:]...))
	t.Cleanup(func() { check(t, config.Slots.Close()) })
	check(t, errors.Join(os.WriteFile(dir+image.KernelFile, []byte("\x7fELF"), 0o444), os.WriteFile(dir+"/modules.cpio", nil, 0o444), os.Mkdir(dir+"/rootfs", 0o755)))
	r := &rig{t: t, root: template.Template{Root: dir + "/rootfs", Digest: "sha256:1"}}
	r.Runtime, err = New(config)
	check(t, err)
	check(t, r.Prepare(t.Context(), r.root))
	return r
}

func (r *rig) keep(instance runtime.Instance, _ *guestv1.Setup, err error) runtime.Instance {
	r.t.Helper()
	check(r.t, err)
	r.t.Cleanup(func() { check(r.t, instance.Destroy()) })
	return instance
}

func (r *rig) want(instance runtime.Instance, want string) {
	r.t.Helper()
	conn, err := instance.Dial(r.t.Context())
	check(r.t, err)
	defer conn.Close()
	_, _ = fmt.Fprintln(conn)
	if got, err := bufio.NewReader(conn).ReadString('\n'); got != want+"\n" {
		r.t.Errorf("got %q and %v, want %q", got, err, want)
	}
}

func TestMachinesStartFromOneUntouchedKernel(t *testing.T) {
	r := newRig(t)
	for range 3 {
		r.want(r.keep(r.Start(t.Context(), fleet.DefaultShape("microvm"), r.root)), "1 1 true")
	}
	seeds, _ := os.ReadDir(r.DataDir + "/seeds")
	// A seed that will not open costs only time.
	check(t, os.Truncate(r.DataDir+"/seeds/"+seeds[0].Name()+"/vm.state", 1))
	for range 2 {
		r.want(r.keep(r.Start(t.Context(), fleet.DefaultShape("microvm"), r.root)), "1 1 true")
	}
	check(t, r.Wipe())
	if left, _ := os.ReadDir(r.DataDir + "/seeds"); len(seeds) != 1 || len(left) != 0 {
		t.Errorf("there were %d seeds, and %d after a wipe", len(seeds), len(left))
	}
}

func TestASnapshotGoesOnBesideItsOriginal(t *testing.T) {
	r, folder, shape := newRig(t), t.TempDir(), fleet.DefaultShape("microvm")
	shape.DiskMib = 16
	original := r.keep(r.Start(t.Context(), shape, r.root))
	r.want(original, "1 2 true")
	check(t, original.Save(t.Context(), folder))
	if original.Save(t.Context(), folder+"/missing") == nil {
		t.Error("it was saved in a folder that is not there")
	}
	r.want(original, "2 2 true")
	r.want(original, "3 2 true")
	r.want(r.keep(r.Restore(t.Context(), shape, r.root, folder)), "2 2 true")

	check(t, os.WriteFile(folder+rootNote, []byte("1"), 0o600))
	if _, _, err := r.Restore(t.Context(), shape, r.root, folder); err == nil || !strings.Contains(err.Error(), "another layout") {
		t.Errorf("on another root disk: %v", err)
	}
	if slots, _ := os.ReadDir(r.StateDir + "/sandboxes"); len(slots) != 2 {
		t.Errorf("%d machines are left, want 2", len(slots))
	}
}

func TestAMachineThatWasLeftPausedIsTakenUp(t *testing.T) {
	r := newRig(t)
	first := r.keep(r.Start(t.Context(), fleet.DefaultShape("microvm"), r.root)).(*instance)
	r.want(first, "1 1 true")
	check(t, first.monitor.Pause(t.Context(), first.vm))
	found, err := r.Recover()
	if check(t, err); len(found) != 1 {
		t.Fatalf("found %d machines", len(found))
	}
	r.want(found[0], "2 1 true")
}
