package filetree

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"runtime"
	"strconv"

	"golang.org/x/sys/unix"
)

type unpacker struct {
	r      io.Reader
	owners Owners
	buffer []byte
	// top also holds, meanwhile, one more name of each shared file: prefix and its number.
	top    int
	prefix string
	shared int
	// volume is set for [UnpackVolume].
	volume bool
}

// Unpack makes in a folder what [Pack] wrote, and reads no further. It replaces nothing.
func Unpack(r io.Reader, folder *os.File, owners Owners) error {
	return unpack(r, folder, owners, false)
}

func unpack(r io.Reader, folder *os.File, owners Owners, volume bool) error {
	defer runtime.KeepAlive(folder) // Or the collector may close it, since only its number is used.
	u := &unpacker{r: r, owners: owners, buffer: make([]byte, chunkSize), top: int(folder.Fd()), prefix: "." + rand.Text(), volume: volume}
	err := u.content(u.top, 0)
	for ; u.shared > 0; u.shared-- {
		err = errors.Join(err, unix.Unlinkat(u.top, u.sharedName(u.shared), 0))
	}
	return err
}

func (u *unpacker) sharedName(number int) string { return u.prefix + strconv.Itoa(number) }

func (u *unpacker) content(folder, depth int) error {
	if depth > MaxDepth {
		return ErrTooDeep
	}
	e, err := readEntry(u.r)
	for err == nil && e.Kind != kindEnd {
		switch name := string(e.Name); {
		case name == "" || name == "." || name == ".." || bytes.ContainsAny(e.Name, "/\x00"):
			return ErrMalformed
		case e.Kind == kindFile:
			e, err = u.file(folder, e)
			continue
		case e.Kind == kindFolder:
			err = u.folder(folder, e, depth)
		default:
			err = u.other(folder, e)
		}
		if err == nil {
			e, err = readEntry(u.r)
		}
	}
	return err
}

func (u *unpacker) folder(parent int, e entry, depth int) error {
	if err := unix.Mkdirat(parent, string(e.Name), 0o700); err != nil {
		return err
	}
	fd, err := unix.Openat(parent, string(e.Name), unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if err := u.content(fd, depth+1); err != nil {
		return err
	}
	return u.finish(parent, fd, e)
}

// file returns the entry that follows its data.
func (u *unpacker) file(parent int, e entry) (next entry, err error) {
	fd, err := unix.Openat(parent, string(e.Name), unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return next, err
	}
	file := os.NewFile(uintptr(fd), "a file")
	defer file.Close()
	for next, err = readEntry(u.r); err == nil && next.Kind == kindData; next, err = readEntry(u.r) {
		if next.Size < 0 || next.Size > chunkSize || next.Offset < 0 || e.Size < 0 || next.Offset > e.Size-next.Size {
			return next, ErrMalformed
		}
		if err := readFull(u.r, u.buffer[:next.Size]); err != nil {
			return next, err
		}
		if _, err := file.WriteAt(u.buffer[:next.Size], next.Offset); err != nil {
			return next, err
		}
	}
	if err == nil {
		err = file.Truncate(e.Size)
	}
	if err == nil && e.Shared != 0 {
		if e.Shared != u.shared+1 {
			return next, ErrMalformed
		} else if err = unix.Linkat(parent, string(e.Name), u.top, u.sharedName(e.Shared), 0); err == nil {
			u.shared++
		}
	}
	if err != nil {
		return next, err
	}
	return next, u.finish(parent, fd, e)
}

func (u *unpacker) other(parent int, e entry) (err error) {
	switch name := string(e.Name); {
	case u.owners.Count == 0:
		return ErrMalformed
	case e.Kind == kindHardLink && e.Shared > 0 && e.Shared <= u.shared:
		return unix.Linkat(u.top, u.sharedName(e.Shared), parent, name, 0)
	case e.Kind == kindLink:
		err = unix.Symlinkat(string(e.Target), parent, name)
	case e.Kind == kindWhiteout && !u.volume:
		err = unix.Mknodat(parent, name, unix.S_IFCHR, 0)
	default:
		return ErrMalformed
	}
	if err != nil {
		return err
	}
	return u.finish(parent, -1, e)
}

// finish gives what has been made its owner, its time and, if it is open as fd, its mode and attributes.
func (u *unpacker) finish(parent, fd int, e entry) error {
	if u.owners.Count == 0 {
		return nil
	}
	err := unix.Fchownat(parent, string(e.Name), u.owners.outside(e.UID), u.owners.outside(e.GID), unix.AT_SYMLINK_NOFOLLOW)
	if fd >= 0 {
		for _, a := range e.Attributes {
			if !portable(string(a.Name)) || u.volume && !bytes.HasPrefix(a.Name, []byte("user.")) {
				return ErrMalformed
			}
			if setErr := unix.Fsetxattr(fd, string(a.Name), a.Value, 0); !u.volume || !errors.Is(setErr, unix.ENOTSUP) {
				err = errors.Join(err, setErr)
			}
		}
		if u.owners.outside(e.UID) < 0 || u.owners.outside(e.GID) < 0 {
			e.Mode &^= unix.S_ISUID | unix.S_ISGID // It would act as the host's root.
		}
		err = errors.Join(err, unix.Fchmod(fd, e.Mode&0o7777))
	}
	modified := unix.Timespec{Sec: e.Seconds, Nsec: e.Nanos}
	return errors.Join(err, unix.UtimesNanoAt(parent, string(e.Name), []unix.Timespec{modified, modified}, unix.AT_SYMLINK_NOFOLLOW))
}
