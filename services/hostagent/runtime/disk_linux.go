package runtime

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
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

// VolumeSurplus is the most that a volume holds beyond its size, on any isolation.
const VolumeSurplus = 128 << 10

// FormatVolume makes an empty file into a volume that holds mib, in as many files as that has blocks.
// Some more is kept back for whoever fills it, so that what filled one volume always fits the next.
func FormatVolume(ctx context.Context, file *os.File, mib uint32) error {
	const block, inode = 4096, 256
	held := int64(mib) << 20
	inodes := held/block + 64
	size := held + inodes*inode + held/32 + 4<<20
	if err := format(ctx, file, size+min(size/49, 16<<20), "-N", fmt.Sprint(inodes), "-I", fmt.Sprint(inode), "-m", "0"); err != nil {
		return err
	}
	// Only the superblock knows what the tables have left.
	var counts struct{ Inodes, Blocks, Reserved, Free uint32 }
	if err := binary.Read(io.NewSectionReader(file, 1024, 16), binary.LittleEndian, &counts); err != nil {
		return err
	}
	withheld := min(counts.Blocks/50, 4096) // Linux lets nobody have these.
	kept := int64(counts.Free) - int64(withheld) - (held+VolumeSurplus/2)/block
	return e2fs(ctx, file, "tune2fs", "-r", fmt.Sprint(kept))
}

func format(ctx context.Context, file *os.File, size int64, layout ...string) error {
	if err := file.Truncate(size); err != nil {
		return err
	}
	// Nothing on it outlives a crash, so it needs no journal and no backups.
	err := e2fs(ctx, file, "mkfs.ext4", append(layout, "-q", "-F", "-b", "4096",
		"-O", "^has_journal,^resize_inode,sparse_super2", "-E", "nodiscard,lazy_itable_init=1,num_backup_sb=0")...)
	if err != nil {
		return err
	}
	// Taking the space now means that a full host fails this start, not a neighbour's writes.
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Fallocate(int(file.Fd()), 0, 0, size)
	}
	if err != nil && !errors.Is(err, unix.EOPNOTSUPP) {
		return fmt.Errorf("reserve %d MiB for a disk: %w", size>>20, err)
	}
	return nil
}

// e2fs runs a program of e2fsprogs on a disk that no sandbox has had yet.
func e2fs(ctx context.Context, file *os.File, name string, args ...string) error {
	program, err := findE2fs(name)
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, program, append(args, "/proc/self/fd/3")...)
	cmd.ExtraFiles = []*os.File{file}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("format a disk with %s: %w: %s", name, err, out)
	}
	return nil
}

// Mkfs finds the program that formats scratch disks and volumes.
func Mkfs() (string, error) { return findE2fs("mkfs.ext4") }

func findE2fs(name string) (string, error) {
	for _, folder := range []string{"", "/usr/sbin/", "/sbin/"} {
		if path, err := exec.LookPath(folder + name); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("a scratch disk or a volume needs %s (apt-get install e2fsprogs)", name)
}
