package image

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"time"

	"golang.org/x/mod/semver"
	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/services/hostagent/template"
)

// Disks makes templates into disks. A snapshot remembers where on its disk each file is, so the
// same template and the same Version always give the same layout.
type Disks struct {
	program string
	Version string
}

var versionNumber = regexp.MustCompile(`\d+(\.\d+)+`)

// FindDisks looks for the program that makes them.
func FindDisks(ctx context.Context) (Disks, error) {
	program, err := exec.LookPath("mkfs.erofs")
	if err != nil {
		return Disks{}, errors.New("mkfs.erofs is not installed (apt-get install erofs-utils)")
	}
	// Older ones know no flag for their version, but begin every run with it.
	for _, args := range [][]string{{"-V"}, {}} {
		said, _ := exec.CommandContext(ctx, program, args...).Output()
		if version := versionNumber.Find(said); version != nil {
			if semver.Compare("v"+string(version), "v1.5") < 0 {
				return Disks{}, fmt.Errorf("mkfs.erofs is version %s, and 1.5 or later is needed to keep files' times", version)
			}
			return Disks{program, string(version)}, nil
		}
	}
	return Disks{}, errors.New("mkfs.erofs does not give its version")
}

// Path is where a template's disk is kept: in its folder, so that it goes with it.
func (d Disks) Path(root template.Template) string {
	return filepath.Join(filepath.Dir(root.Root), "root-"+d.Version+".erofs")
}

// Ensure makes a template's disk unless it is there. Processes that share the cache take turns.
func (d Disks) Ensure(ctx context.Context, root template.Template) error {
	path := d.Path(root)
	if unix.Access(path, unix.F_OK) == nil {
		return nil
	}
	lock, err := os.OpenFile(path+".lock", os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	defer lock.Close()
	for unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil {
		if err := pace.Pause(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
	if unix.Access(path, unix.F_OK) == nil {
		return nil
	}
	draft := path + ".new"
	_ = os.Remove(draft) // The child of a process that died may still be writing it.
	defer os.Remove(draft)
	// Full inodes keep each file's own time, on which Python's bytecode depends, and have one size.
	cmd := exec.CommandContext(ctx, d.program, "--quiet", "-x-1", "-Eforce-inode-extended", "-U00000000-0000-4000-8000-000000000000", draft, root.Root)
	cmd.Env = []string{}
	if said, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("make the disk of template %s: %w: %s", root.Digest, err, said[max(0, len(said)-500):])
	}
	file, err := os.Open(draft)
	if err != nil {
		return err
	}
	if err := errors.Join(file.Chmod(0o444), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(draft, path)
}
