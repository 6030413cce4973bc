package files

import (
	"errors"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
)

const userNamespace = "user."

// readAttributes returns by name those of a file's extended attributes that can be read and are within the limits.
func readAttributes(file string) (found []*guestv1.Attribute) {
	size, err := unix.Listxattr(file, nil)
	if err != nil || size == 0 {
		return nil
	}
	buffer := make([]byte, size+channel.MaxAttributeBytes)
	if size, err = unix.Listxattr(file, buffer); err != nil {
		return nil
	}
	room := channel.MaxAttributeBytes
	for _, whole := range slices.Sorted(strings.SplitSeq(string(buffer[:size]), "\x00")) {
		name, ours := strings.CutPrefix(whole, userNamespace)
		if !ours || len(found) == channel.MaxAttributes {
			continue
		}
		if size, err := unix.Getxattr(file, whole, buffer); err == nil && len(name)+size <= room {
			found = append(found, &guestv1.Attribute{Name: []byte(name), Value: slices.Clone(buffer[:size])})
			room -= len(name) + size
		}
	}
	return found
}

func writeAttributes(file *os.File, attributes []*guestv1.Attribute) error {
	for _, attribute := range attributes {
		switch err := unix.Fsetxattr(int(file.Fd()), userNamespace+string(attribute.Name), attribute.Value, 0); {
		case errors.Is(err, unix.EOPNOTSUPP):
			return Errorf(guestv1.Code_CODE_FAILED_PRECONDITION,
				"this folder's file system keeps no extended attributes; a scratch disk does, and so does memory from Linux 6.6 on")
		case errors.Is(err, unix.ENOSPC):
			return Errorf(guestv1.Code_CODE_RESOURCE_EXHAUSTED, "there is no room for the attribute %q; a disk keeps about 4 KiB of them for a file", attribute.Name)
		case err != nil:
			return err
		}
	}
	return nil
}
