package rootfs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/channel"
)

// ApplyRules makes the folders that a policy allows and covers the paths that it denies.
//
// A denial is a mount rather than a Landlock rule. Landlock only allows, so it
// would have to allow each sibling, which breaks listing the parent and cannot
// work in a folder that changes.
func (t Tree) ApplyRules(write, deny []string) error {
	for _, path := range write {
		target, err := t.locate(path)
		if err == nil {
			err = t.ensure(target, true)
		}
		// A task's policy may name a volume that this sandbox lacks, or may only read.
		if _, volume := below(path, Volumes); err != nil && (!volume || !errors.Is(err, unix.EROFS)) {
			return unenforceable("write", path, err)
		}
	}
	var targets []string
	for _, path := range deny {
		target, err := t.locate(path)
		if err == nil {
			err = t.prepareDenial(target, strings.HasSuffix(path, "/"))
		}
		if errors.Is(err, unix.EROFS) {
			continue // It is not there, and never can be.
		} else if err != nil {
			return unenforceable("deny", path, err)
		}
		targets = append(targets, target)
	}
	// A folder sorts before what it holds, and its denial covers them.
	slices.Sort(targets)
	var covered []string
	pinned := map[string]bool{}
	for _, target := range slices.Compact(targets) {
		if slices.ContainsFunc(covered, func(folder string) bool { _, ok := below(target, folder); return ok }) {
			continue
		}
		if err := t.cover(target, pinned); err != nil {
			return err
		}
		covered = append(covered, target)
	}
	return nil
}

func (t Tree) prepareDenial(target string, folder bool) error {
	inside := strings.TrimPrefix(target, t.Root)
	for _, reserved := range []string{"/proc", "/dev", channel.KitPath} {
		if _, ok := below(inside, reserved); ok || inside == "" {
			return fmt.Errorf("it leads to %s/, which cannot be denied", inside)
		}
	}
	if name, ok := below(inside, Inputs); ok && name != "" {
		return errors.New("a single input cannot be denied; leave it out instead")
	}
	return t.ensure(target, folder)
}

// ensure creates a missing path, and its parents, for `user`.
func (t Tree) ensure(target string, folder bool) error {
	if _, err := os.Lstat(target); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := t.ensure(filepath.Dir(target), true); err != nil {
		return err
	}
	if folder {
		return t.makeFolder(target, channel.UserID, 0o775)
	}
	return unix.Mknod(target, unix.S_IFREG, 0)
}

// cover mounts over target something that nobody inside may open. Each of its
// writable parents becomes a mount point too: those cannot be renamed, which
// would carry the cover away and leave the path free.
func (t Tree) cover(target string, pinned map[string]bool) error {
	var parents []string
	for parent := filepath.Dir(target); parent != t.Root && !pinned[parent]; parent = filepath.Dir(parent) {
		var stat unix.Statx_t
		if err := unix.Statx(unix.AT_FDCWD, parent, 0, 0, &stat); err != nil {
			return err
		}
		if stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0 || unix.Access(parent, unix.W_OK) != nil {
			break
		}
		parents, pinned[parent] = append(parents, parent), true
	}
	for _, parent := range slices.Backward(parents) {
		if err := Bind(parent, parent); err != nil {
			return err
		}
	}
	info, err := os.Lstat(target)
	if err != nil {
		return err
	}
	if info.IsDir() {
		return Bind(t.DeniedFolder, target)
	}
	return Bind(t.DeniedFile, target)
}

// unenforceable keeps the host's own paths out of the message.
func unenforceable(key, path string, err error) error {
	var errno unix.Errno
	if errors.As(err, &errno) {
		err = errno
	}
	return &RuleError{Reason: fmt.Sprintf("policy: files.%s: %s cannot be enforced: %v", key, path, err)}
}

// below returns the rest of path if it is folder or lies inside it.
func below(path, folder string) (string, bool) {
	rest, ok := strings.CutPrefix(path, folder)
	return rest, ok && (rest == "" || rest[0] == '/')
}
