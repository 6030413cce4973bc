package filetree

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

type packer struct {
	w      io.Writer
	owners Owners
	shared map[uint64]int // by inode
	buffer []byte
	// volume is set for [PackVolume].
	volume *volumeTally
}

// Pack writes what a folder holds, but for the names in leaveOut. It passes over sockets, pipes and devices.
// Its errors name no file, since a name may be a tenant's data.
func Pack(ctx context.Context, w io.Writer, folder *os.File, owners Owners, leaveOut ...string) error {
	return pack(ctx, w, folder, owners, nil, leaveOut)
}

func pack(ctx context.Context, w io.Writer, folder *os.File, owners Owners, volume *volumeTally, leaveOut []string) error {
	var system unix.Statfs_t
	if err := unix.Fstatfs(int(folder.Fd()), &system); err != nil {
		return err
	} else if system.Blocks > 0 {
		w = Bounded(w, system.Blocks*uint64(system.Bsize))
	}
	p := &packer{w: w, owners: owners, shared: map[uint64]int{}, buffer: make([]byte, chunkSize), volume: volume}
	return p.content(ctx, folder, 0, leaveOut)
}

// slack is for the entries of a small file system.
const slack = 64 << 20

// Bounded keeps the tree of a file system of some size from filling the host's disk: one
// more name of a link costs its maker a few bytes, and the stream thousands. It fails with [ErrTooLarge].
func Bounded(w io.Writer, size uint64) io.Writer { return &bounded{w, 3*size + slack} }

type bounded struct {
	w    io.Writer
	left uint64
}

func (b *bounded) Write(data []byte) (int, error) {
	if uint64(len(data)) > b.left {
		return 0, ErrTooLarge
	}
	b.left -= uint64(len(data))
	return b.w.Write(data)
}

func (p *packer) content(ctx context.Context, folder *os.File, depth int, leaveOut []string) error {
	if depth > MaxDepth {
		return ErrTooDeep
	}
	for more := true; more; {
		names, err := p.names(folder)
		if more = err == nil; !more && !errors.Is(err, io.EOF) {
			return err
		}
		for _, name := range names {
			if err := ctx.Err(); err != nil {
				return err
			} else if slices.Contains(leaveOut, name) {
				continue
			}
			if err := p.one(ctx, int(folder.Fd()), name, depth); err != nil {
				return err
			}
		}
	}
	return (&entry{Kind: kindEnd}).write(p.w)
}

func (p *packer) one(ctx context.Context, parent int, name string, depth int) error {
	var stat unix.Stat_t
	if err := unix.Fstatat(parent, name, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return unlessGone(err)
	}
	e := &entry{
		Name: []byte(name), Mode: stat.Mode & 0o7777, UID: p.owners.inside(stat.Uid), GID: p.owners.inside(stat.Gid),
		Seconds: stat.Mtim.Sec, Nanos: stat.Mtim.Nsec,
	}
	if p.volume != nil && !belongsInVolume(e, &stat) {
		return nil
	}
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFDIR, unix.S_IFREG:
		return p.opened(ctx, parent, e, &stat, depth)
	case unix.S_IFLNK:
		n, err := unix.Readlinkat(parent, name, p.buffer)
		if err != nil {
			return unlessGone(err)
		}
		e.Kind, e.Target = kindLink, p.buffer[:n]
		return e.write(p.w)
	case unix.S_IFCHR:
		if e.Kind = kindWhiteout; stat.Rdev == 0 {
			return e.write(p.w)
		}
	}
	return nil
}

func unlessGone(err error) error {
	if errors.Is(err, unix.ENOENT) {
		return nil
	}
	return err
}

// opened writes a folder or a regular file.
func (p *packer) opened(ctx context.Context, parent int, e *entry, seen *unix.Stat_t, depth int) error {
	fd, err := unix.Openat(parent, string(e.Name), unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return unlessGone(err)
	}
	file := os.NewFile(uintptr(fd), "a file")
	defer file.Close()
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return err
	} else if replaced := stat.Ino != seen.Ino || stat.Mode != seen.Mode; replaced && (p.volume == nil || stat.Mode&unix.S_IFMT != seen.Mode&unix.S_IFMT) {
		return errors.New("a file was replaced while it was read")
	}
	if e.Attributes, err = p.attributes(fd); err != nil {
		return err
	}
	if stat.Mode&unix.S_IFMT == unix.S_IFDIR {
		e.Kind = kindFolder
		if err := e.write(p.w); err != nil {
			return err
		}
		return p.content(ctx, file, depth+1, nil)
	}
	if number := p.shared[stat.Ino]; number != 0 {
		return (&entry{Kind: kindHardLink, Name: e.Name, Shared: number}).write(p.w)
	} else if stat.Nlink > 1 && p.owners.Count > 0 {
		e.Shared = len(p.shared) + 1
		p.shared[stat.Ino] = e.Shared
	}
	e.Kind, e.Size = kindFile, stat.Size
	p.volume.count(stat.Size)
	if err := e.write(p.w); err != nil {
		return err
	}
	return p.data(ctx, fd, stat.Size)
}

var zeros [chunkSize]byte

// data takes no time over a hole, whatever its size.
func (p *packer) data(ctx context.Context, fd int, size int64) error {
	for offset := int64(0); ctx.Err() == nil; {
		start, err := unix.Seek(fd, offset, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) || err == nil && start >= size {
			return nil
		} else if errors.Is(err, unix.EINVAL) && p.volume != nil {
			return p.scan(ctx, fd, size)
		} else if err != nil {
			return err
		}
		end, err := unix.Seek(fd, start, unix.SEEK_HOLE)
		if err != nil {
			return err
		}
		for offset, end = start, min(end, size); offset < end && ctx.Err() == nil; {
			n, err := unix.Pread(fd, p.buffer[:min(chunkSize, end-offset)], offset)
			if err != nil || n == 0 {
				return err
			}
			if err := p.piece(offset, p.buffer[:n]); err != nil {
				return err
			}
			offset += int64(n)
		}
	}
	return ctx.Err()
}

func (p *packer) piece(offset int64, data []byte) error {
	if bytes.Equal(data, zeros[:len(data)]) {
		return nil
	}
	if err := (&entry{Kind: kindData, Offset: offset, Size: int64(len(data))}).write(p.w); err != nil {
		return err
	}
	_, err := p.w.Write(data)
	return err
}

// portable leaves out the attributes that hold one sandbox's ids or one file system's handles.
func portable(name string) bool {
	return strings.HasPrefix(name, "user.") ||
		slices.Contains([]string{"trusted.overlay.opaque", "trusted.overlay.redirect", "trusted.overlay.metacopy"}, name)
}

func (p *packer) attributes(fd int) (found []attribute, _ error) {
	n, err := unix.Flistxattr(fd, p.buffer)
	if errors.Is(err, unix.ENOTSUP) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for name := range strings.SplitSeq(string(p.buffer[:n]), "\x00") {
		if portable(name) {
			n, err := unix.Fgetxattr(fd, name, p.buffer)
			if err != nil {
				return nil, err
			}
			found = append(found, attribute{[]byte(name), bytes.Clone(p.buffer[:n])})
		}
	}
	return found, nil
}
