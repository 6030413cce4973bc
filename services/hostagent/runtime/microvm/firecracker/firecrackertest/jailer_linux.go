package firecrackertest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

var instanceID = regexp.MustCompile(`^[A-Za-z0-9-]{1,64}$`)

// parse reads arguments that each take a value, and returns those after "--" as they are.
func parse(arguments []string, required []string, optional ...string) (values map[string]string, rest []string, err error) {
	values = map[string]string{}
	for ; len(arguments) > 0; arguments = arguments[2:] {
		if arguments[0] == "--" {
			rest = arguments[1:]
			break
		}
		name, dashed := strings.CutPrefix(arguments[0], "--")
		_, repeated := values[name]
		switch {
		case !dashed || !slices.Contains(required, name) && !slices.Contains(optional, name):
			return nil, nil, fmt.Errorf("unexpected argument %s", arguments[0])
		case len(arguments) == 1 || strings.HasPrefix(arguments[1], "--"):
			return nil, nil, fmt.Errorf("argument --%s needs a value", name)
		case repeated:
			return nil, nil, fmt.Errorf("argument --%s is given twice", name)
		}
		values[name] = arguments[1]
	}
	for _, name := range required {
		if _, ok := values[name]; !ok {
			return nil, nil, fmt.Errorf("argument --%s is required", name)
		}
	}
	return values, rest, nil
}

// enterJail does what the jailer does, and returns Firecracker's arguments.
// It knows none of the arguments with which the real one forks, or changes its cgroup.
func enterJail(arguments []string) ([]string, error) {
	values, rest, err := parse(arguments, []string{"id", "exec-file", "uid", "gid", "chroot-base-dir"}, "resource-limit")
	if err != nil {
		return nil, err
	}
	if !instanceID.MatchString(values["id"]) {
		return nil, fmt.Errorf("invalid instance id %q", values["id"])
	}
	uid, uidErr := strconv.ParseUint(values["uid"], 10, 32)
	gid, gidErr := strconv.ParseUint(values["gid"], 10, 32)
	program, programErr := filepath.EvalSymlinks(values["exec-file"])
	base, baseErr := filepath.EvalSymlinks(values["chroot-base-dir"])
	if err := errors.Join(uidErr, gidErr, programErr, baseErr); err != nil {
		return nil, err
	}
	if script, err := os.ReadFile(program); err != nil || !strings.Contains(string(script), marker+" Firecracker ") {
		return nil, fmt.Errorf("%s is not Firecracker", program)
	}
	name := filepath.Base(program)
	root := filepath.Join(base, name, values["id"], "root")
	var mount unix.Statfs_t
	if err := errors.Join(os.MkdirAll(root, 0o777), unix.Statfs(root, &mount)); err != nil {
		return nil, err
	} else if mount.Flags&(unix.ST_NODEV|unix.ST_NOEXEC) != 0 {
		return nil, errors.New("the jail is on a file system with nodev or noexec")
	}
	if limit, ok := values["resource-limit"]; ok {
		if err := setLimit(limit); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(unix.Chroot(root), os.Chdir("/")); err != nil {
		return nil, err
	}
	for _, folder := range []string{"/", "/dev", "/dev/net", "/run"} {
		if err := errors.Join(os.MkdirAll(folder, 0o700), os.Chmod(folder, 0o700), os.Chown(folder, int(uid), int(gid))); err != nil {
			return nil, err
		}
	}
	// Empty files take the names that the real one needs, so that a jail serves only once.
	for _, path := range []string{"/" + name, "/" + name + ".pid", "/dev/net/tun", "/dev/urandom"} {
		if err := unix.Mknod(path, unix.S_IFREG|0o600, 0); err != nil {
			return nil, fmt.Errorf("create %s: %w", path, err)
		}
	}
	if err := errors.Join(syscall.Setgroups(nil), syscall.Setgid(int(gid)), syscall.Setuid(int(uid))); err != nil {
		return nil, err
	}
	return append([]string{"--id", values["id"]}, rest...), nil
}

func setLimit(limit string) error {
	name, text, _ := strings.Cut(limit, "=")
	resource, known := map[string]int{"fsize": unix.RLIMIT_FSIZE, "no-file": unix.RLIMIT_NOFILE}[name]
	value, err := strconv.ParseUint(text, 10, 64)
	if !known || err != nil {
		return fmt.Errorf("invalid resource limit %q", limit)
	}
	return unix.Setrlimit(resource, &unix.Rlimit{Cur: value, Max: value})
}
