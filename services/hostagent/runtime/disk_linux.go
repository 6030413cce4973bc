package runtime

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"golang.org/x/sys/unix"
)

// FormatDisk makes an empty file into a scratch disk.
func FormatDisk(ctx context.Context, file *os.File, mib uint32) error {
	// The file system's own tables come on top, so that a disk holds about what was asked for.
	size := int64(mib)<<20 + int64(mib)<<20/32 + 4<<20
	if err := file.Truncate(size); err != nil {
		return err
	}
	program, err := Mkfs()
	if err != nil {
		return err
	}
	// Nothing on it outlives a crash, so it needs no journal and no backups.
	mkfs := exec.CommandContext(ctx, program, "-q", "-F", "-b", "4096", "-i", "16384", "-m", "0",
		"-O", "^has_journal,^resize_inode,sparse_super2", "-E", "nodiscard,lazy_itable_init=1,num_backup_sb=0", "/proc/self/fd/3")
	mkfs.ExtraFiles = []*os.File{file}
	if out, err := mkfs.CombinedOutput(); err != nil {
		return fmt.Errorf("format the scratch disk: %w: %s", err, out)
	}
	// Taking the space now means that a full host fails this start, not a neighbour's writes.
	if err := unix.Fallocate(int(file.Fd()), 0, 0, size); err != nil && !errors.Is(err, unix.EOPNOTSUPP) {
		return fmt.Errorf("reserve %d MiB for the scratch disk: %w", mib, err)
	}
	return nil
}

// Mkfs finds the program that formats scratch disks.
func Mkfs() (string, error) {
	for _, name := range []string{"mkfs.ext4", "/usr/sbin/mkfs.ext4", "/sbin/mkfs.ext4"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("a scratch disk needs mkfs.ext4 (apt-get install e2fsprogs)")
}
