package rootfs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/glovebox-dev/glovebox/internal/channel"
)

// AllowOnly enforces allowlists without Landlock, on a read-only root. It comes after [Tree.ApplyRules].
// /proc, /dev and the names in the folders above an allowed path stay readable.
func (t Tree) AllowOnly(read, write []string) error {
	locateAll := func(paths []string) (found []string) {
		for _, path := range paths {
			if target, err := t.locate(path); err == nil {
				found = append(found, target)
			}
		}
		return found
	}
	writable := locateAll(write)
	for _, folder := range ScratchFolders {
		target, err := t.locate(folder.Path)
		if err == nil && !slices.Contains(write, "/") && (folder.Path != Shared || !slices.Contains(write, "/dev")) && folder.Path != Inputs {
			err = lock(target, writable)
		}
		if err != nil {
			return unenforceable("write", folder.Path, err)
		}
	}
	if err := t.hide(t.Root, append(locateAll(slices.Concat(read, write)), t.Root+"/proc", t.Root+"/dev")); err != nil {
		return unenforceable("read", "/", err)
	}
	return nil
}

func within(path string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { _, ok := below(path, folder); return ok })
}

// lock gives the guest those folders of a scratch tree that may not be written to. They hold nothing yet but each other.
func lock(top string, writable []string) error {
	return filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		switch {
		case err != nil:
			return err
		case within(path, writable) || info.Mode().Perm() == 0: // The second is a cover.
			return fs.SkipDir
		}
		return errors.Join(os.Chown(path, channel.GuestID, channel.GuestID), os.Chmod(path, 0o555))
	})
}

// hide covers all in folder that is not readable, and does not lead to something that is.
func (t Tree) hide(folder string, readable []string) error {
	if within(folder, readable) {
		return nil
	}
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		switch path := filepath.Join(folder, entry.Name()); {
		case err != nil:
			return err
		case entry.Type() == fs.ModeSymlink, within(path, readable):
		case !entry.IsDir():
			err = Bind(t.DeniedFile, path)
		case slices.ContainsFunc(readable, func(allowed string) bool { _, ok := below(allowed, path); return ok }):
			err = t.hide(path, readable)
		default:
			err = Bind(t.DeniedFolder, path)
		}
	}
	return err
}
