package process

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/internal/rootfs"
	"github.com/glovebox-dev/glovebox/services/hostagent/cgroup"
	"github.com/glovebox-dev/glovebox/services/hostagent/pool"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
	"github.com/glovebox-dev/glovebox/services/hostagent/template"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A hybrid machine's v2 hierarchy sets no limits, but its groups are made, entered and emptied in the same way.
func TestSandboxOverCgroupV2(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Fatal("sandboxes need root: run `make test`, which uses sudo")
	}
	mount, controllers := cgroup.Root, []string{"cpu", "memory", "pids"}
	if version, _ := cgroup.Version(); version == 1 {
		mount, controllers = cgroup.Root+"/unified", nil
	}
	if _, err := os.Stat(mount + "/cgroup.controllers"); err != nil {
		t.Fatalf("this test needs cgroup v2: mkdir %s && mount -t cgroup2 none %[1]s", mount)
	}
	dir := t.TempDir()
	check(t, os.Chmod(filepath.Dir(dir), 0o711))
	if mount != cgroup.Root {
		// A start hides the usual place from crun.
		check(t, os.Mkdir(dir+"/v2", 0o755))
		check(t, rootfs.Bind(mount, dir+"/v2"))
		mount = dir + "/v2"
		defer func() { check(t, unix.Unmount(mount, unix.MNT_DETACH)) }()
	}
	build := exec.Command("go", "build", "-o", dir+"/guest", "github.com/glovebox-dev/glovebox/cmd/glovebox-guest")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("build the guest: %v\n%s", err, out)
	}
	store, err := template.Open(template.DefaultCache)
	check(t, err)
	check(t, store.EnsureBase(t.Context(), nil))
	base, err := store.Resolve(template.Base)
	check(t, err)

	folder := "glovebox-test-" + rand.Text()
	tree, err := cgroup.OpenV2(mount, folder, controllers)
	check(t, err)
	rt, err := New(Config{StateDir: dir + "/state", DiskDir: dir + "/disks", GuestBinary: dir + "/guest", Cgroups: tree})
	check(t, err)
	defer func() {
		check(t, rt.Close())
		if _, err := os.Stat(filepath.Join(mount, folder)); err == nil {
			t.Error("the tree is left")
		}
	}()
	check(t, rt.Use("crun"))
	machine, err := pool.Boot(t.Context(), rt, fleet.DefaultShape("process"), base)
	check(t, err)
	defer func() { check(t, machine.Destroy()) }()

	var got strings.Builder
	check(t, machine.Guest.Each(t.Context(), &guestv1.Request{Start: &guestv1.Start{
		RunId: "run", Cwd: "/", Env: base.Env, Keep: guestv1.Keep_KEEP_HEAD,
		Argv: []string{"/bin/sh", "-c", "grep -h ^0:: /proc/self/cgroup /proc/1/cgroup; ls /proc/self/fd; sleep 600 &"},
	}}, func(reply *guestv1.Reply) error {
		for _, piece := range reply.Output {
			got.Write(piece.Data)
		}
		got.WriteString(reply.Exit.GetStartError())
		return nil
	}))
	name := filepath.Base(machine.Dir())
	group := "/" + folder + "/" + name
	if want := "0::" + group + "/commands\n0::" + group + "/guest\n0\n1\n2\n3\n"; got.String() != want {
		t.Errorf("got %q, want %q", got.String(), want)
	}

	freezer := machine.Instance.(runtime.Freezer)
	for _, step := range []struct {
		do   func() error
		want string
	}{{freezer.Freeze, "frozen 1"}, {freezer.Thaw, "frozen 0"}, {freezer.Freeze, "frozen 1"}} {
		check(t, step.do())
		if events, err := os.ReadFile(mount + group + "/commands/cgroup.events"); string(events) != "populated 1\n"+step.want+"\n" {
			t.Errorf("the commands' group says %q, %v; want %s", events, err, step.want)
		}
	}

	// Removing the groups is how a restarted host agent kills a sandbox, so it must work while they have members, even frozen ones.
	if names, err := tree.Names(); err != nil || len(names) != 1 || names[0] != name {
		t.Errorf("the tree lists %q, %v", names, err)
	}
	check(t, tree.Remove(name))
	<-machine.Guest.Closed()
}
