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
	return format(ctx, file, size, "-i", "16384", "-m", "0")
}

// FormatVolume makes an empty file into a volume that holds mib, in as many files as that has blocks.
// Some more is kept back for whoever fills it, so that what filled one volume always fits the next.
func FormatVolume(ctx context.Context, file *os.File, mib uint32) error {
	const block, inode = 4096, 256
	held := int64(mib) << 20
	inodes, kept := held/block+64, held/32+4<<20
	size := held + inodes*inode + kept + held/2048 + 256<<10 // The last two are for bitmaps and extents.
	size += min(size/49, 16<<20)                             // Linux lets nobody have this much.
	return format(ctx, file, size, "-N", fmt.Sprint(inodes), "-I", fmt.Sprint(inode), "-m", fmt.Sprintf("%.4f", 100*float64(kept)/float64(size)))
}

func format(ctx context.Context, file *os.File, size int64, layout ...string) error {
	if err := file.Truncate(size); err != nil {
		return err
	}
	program, err := Mkfs()
	if err != nil {
		return err
	}
	// Nothing on it outlives a crash, so it needs no journal and no backups.
	mkfs := exec.CommandContext(ctx, program, append(layout, "-q", "-F", "-b", "4096",
		"-O", "^has_journal,^resize_inode,sparse_super2", "-E", "nodiscard,lazy_itable_init=1,num_backup_sb=0", "/proc/self/fd/3")...)
	mkfs.ExtraFiles = []*os.File{file}
	if out, err := mkfs.CombinedOutput(); err != nil {
		return fmt.Errorf("format a disk: %w: %s", err, out)
	}
	// Taking the space now means that a full host fails this start, not a neighbour's writes.
	if err := unix.Fallocate(int(file.Fd()), 0, 0, size); err != nil && !errors.Is(err, unix.EOPNOTSUPP) {
		return fmt.Errorf("reserve %d MiB for a disk: %w", size>>20, err)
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
	return "", errors.New("a scratch disk or a volume needs mkfs.ext4 (apt-get install e2fsprogs)")
}
