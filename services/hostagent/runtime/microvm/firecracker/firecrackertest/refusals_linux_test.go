package firecrackertest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
)

func TestMain(m *testing.M) {
	Main(func(net.Conn, *Machine) {})
	os.Exit(m.Run())
}

// jailed starts the jailer, after edit has had its arguments. Its jail has a kernel, a file that only root may read, and a stale socket.
func jailed(t *testing.T, edit func([]string) []string) (vm *VM, root string) {
	firecracker, jailer := Install(t, Version)
	vm = NewVM(t)
	folder := filepath.Join(vm.Dir, "firecracker", vm.Name, "root")
	must(t, os.MkdirAll(folder, 0o700))
	held, err := os.Open(folder)
	must(t, err)
	t.Cleanup(func() { _ = held.Close() })
	root = fmt.Sprint("/proc/self/fd/", held.Fd())
	must(t, os.Link(vm.Kernel, root+"/kernel"))
	must(t, os.WriteFile(root+"/private", nil, 0o600))
	stale, err := net.ListenUnix("unix", &net.UnixAddr{Name: root + "/stale"})
	must(t, err)
	stale.SetUnlinkOnClose(false)
	must(t, stale.Close())

	id := fmt.Sprint(vm.ID)
	cmd := exec.Command(jailer, edit([]string{"--id", vm.Name, "--exec-file", firecracker, "--uid", id, "--gid", id, "--chroot-base-dir", vm.Dir})...)
	must(t, runtime.OnThrowawayThread(func() error {
		// The folder for temporary files is often mounted with nodev.
		err := unix.Unshare(unix.CLONE_NEWNS)
		if err == nil {
			err = unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "")
		}
		if err == nil {
			err = errors.Join(unix.Mount(folder, folder, "", unix.MS_BIND, ""), unix.Mount("", folder, "", unix.MS_BIND|unix.MS_REMOUNT, ""))
		}
		if err == nil {
			_, err = vm.Launch(cmd)
		}
		return err
	}))
	return vm, root
}

func TestJailerRefuses(t *testing.T) {
	t.Parallel()
	with := func(more ...string) func([]string) []string {
		return func(arguments []string) []string { return append(arguments, more...) }
	}
	set := func(i int, value string) func([]string) []string {
		return func(arguments []string) []string { return slices.Replace(arguments, i, i+1, value) }
	}
	for want, edit := range map[string]func([]string) []string{
		"unexpected argument --node":       with("--node", "0"),
		"unexpected argument --daemonize":  with("--daemonize"),
		"unexpected argument --api-socket": with("--", "--api-socket", "/a"),
		"--id is given twice":              with("--", "--id", "a"),
		"--resource-limit needs a value":   with("--resource-limit"),
		"invalid resource limit":           with("--resource-limit", "nproc=1"),
		"invalid level":                    with("--", "--level", "loud"),
		"address already in use":           with("--", "--api-sock", "/stale"),
		"--id is required":                 func(arguments []string) []string { return arguments[2:] },
		"invalid instance id":              set(1, "a_b"),
		"is not Firecracker":               set(3, "/bin/sh"),
		"invalid syntax":                   set(5, "nobody"),
	} {
		t.Run(want, func(t *testing.T) {
			vm, _ := jailed(t, edit)
			select {
			case <-vm.Ended:
			case <-time.After(time.Minute):
			}
			if !strings.Contains(vm.Output(), want) {
				t.Errorf("it printed %q", vm.Output())
			}
		})
	}
}

func TestFirecrackerRefuses(t *testing.T) {
	t.Parallel()
	const (
		source = `PUT /boot-source {"kernel_image_path":"/kernel"}`
		start  = `PUT /actions {"action_type":"InstanceStart"}`
		pause  = `PATCH /vm {"state":"Paused"}`
		vsock  = `PUT /vsock {"guest_cid":3,"uds_path":"/vsock"}`
		create = `PUT /snapshot/create {"snapshot_path":"/state","mem_file_path":"/memory"}`
		load   = `PUT /snapshot/load {"snapshot_path":"/kernel","mem_backend":{"backend_type":"File","backend_path":"/kernel"}}`
	)
	// Each is a process's requests in order, with the refusal that each must get, if any.
	for name, steps := range map[string][][2]string{
		"fields": {
			{`PUT /machine-config {"vcpu_count":1,"mem_size_mib":1,"ht_enabled":false}`, "unknown field `ht_enabled`"},
			{`PUT /machine-config {"VCPU_count":1,"mem_size_mib":1}`, "missing field `vcpu_count`"},
			{`PUT /machine-config {"vcpu_count":null,"mem_size_mib":1}`, "invalid type"},
			{`PUT /machine-config {"vcpu_count":"1","mem_size_mib":1}`, "cannot unmarshal"},
			{`PUT /machine-config {"vcpu_count":33,"mem_size_mib":1}`, "1 to 32"},
			{`PUT /serial {"rate_limiter":{"size":1}}`, "missing field `refill_time`"},
			{`PUT /vsock {"guest_cid":2,"uds_path":"/vsock"}`, "at least 3"},
			{`PUT /drives/a {"drive_id":"b","is_root_device":false,"path_on_host":"/kernel"}`, "not the one in the path"},
			{`PUT /drives/a-b {"drive_id":"a-b","is_root_device":false,"path_on_host":"/kernel"}`, "id is invalid"},
			{`PATCH /vm {"state":"Running"}`, "unknown variant"},
			{`PUT /snapshot/load {"snapshot_path":"/state"}`, "missing field `mem_backend`"},
			{`PUT /network-interfaces/a {}`, "invalid request method and/or path"},
			{`POST /actions {}`, "invalid request method and/or path"},
		},
		"files": {
			{`PUT /boot-source {"kernel_image_path":"/bin/sh"}`, "no such file"},
			{`PUT /boot-source {"kernel_image_path":"/kernel","initrd_path":"/private"}`, "permission denied"},
			{`PUT /drives/a {"drive_id":"a","is_root_device":false,"path_on_host":"/kernel"}`, "permission denied"},
			{`PUT /drives/a {"drive_id":"a","is_root_device":false,"path_on_host":"/kernel","is_read_only":true}`},
			{`PUT /vsock {"guest_cid":3,"uds_path":"/stale"}`, "address already in use"},
		},
		"order": {
			{start, "without kernel configuration"}, {pause, "before starting"}, {create, "before starting"},
			{source}, {start}, {start, "after starting"}, {vsock, "after starting"}, {load, "after starting"},
			{create, "while running"}, {pause}, {create},
		},
		"a device before a snapshot": {{vsock}, {load, "not allowed after configuring"}},
		"a damaged snapshot":         {{`PUT /serial {}`}, {load, "checksum is wrong"}, {source, "no reply"}},
	} {
		t.Run(name, func(t *testing.T) {
			vm, root := jailed(t, slices.Clone)
			socket := root + "/run/firecracker.socket"
			for {
				if conn, err := net.Dial("unix", socket); err == nil {
					must(t, conn.Close())
					break
				}
				select {
				case <-vm.Ended:
					t.Fatal(vm.Output())
				case <-time.After(5 * time.Millisecond):
				}
			}
			for _, step := range steps {
				if got := send(t, socket, step[0]); !strings.Contains(got, step[1]) || step[1] == "" && got != "" {
					t.Errorf("%s: got %q, want %q", step[0], got, step[1])
				}
			}
		})
	}
}

func send(t *testing.T, socket, line string) string {
	parts := strings.SplitN(line, " ", 3)
	request, err := http.NewRequest(parts[0], "http://localhost"+parts[1], strings.NewReader(parts[2]))
	must(t, err)
	reply, err := (&http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", socket) },
	}).RoundTrip(request)
	if err != nil {
		return "no reply"
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	must(t, err)
	return string(body)
}
