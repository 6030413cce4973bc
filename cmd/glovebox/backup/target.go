package backup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/instance"
	"github.com/glovebox-dev/glovebox/cmd/glovebox/supervisor"
)

// contents lists a folder, but for what a new file system has.
func contents(folder string) (names []string, err error) {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if entry.Name() != "lost+found" {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// checkEmpty also takes a folder that is missing. It overlooks the given names.
func checkEmpty(data string, ours ...string) error {
	names, err := contents(data)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("--data: %w", err)
	}
	if at := slices.IndexFunc(names, func(name string) bool { return !slices.Contains(ours, name) }); at >= 0 {
		return fmt.Errorf("%s is not empty: it has %q. A restore changes no existing data, so name a new folder with --data", data, names[at])
	}
	return nil
}

// fillFolder has fill make a data folder. After a failure that is as it was, and after a kill `glovebox up` refuses it.
// The folder may be a mount point, which is why it is not made elsewhere and moved.
func fillFolder(ctx context.Context, data string, fill func(instance.Instance, *os.Root) error) (err error) {
	var made []string
	for folder := filepath.Clean(data); ; folder = filepath.Dir(folder) {
		if _, err := os.Lstat(folder); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		made = append(made, folder)
	}
	defer func() {
		for _, folder := range made {
			if err != nil {
				_ = os.Remove(folder)
			}
		}
	}()
	home, err := supervisor.OpenDataFolder(data)
	if err != nil {
		return err
	}
	release, err := supervisor.Claim(ctx, home)
	if err != nil {
		return err
	}
	defer release()
	// An instance may have come and gone while the backup was verified.
	if err := checkEmpty(home.Data, "up.lock", "services.lock"); err != nil {
		return err
	}
	if err := fillClaimed(home, fill); err != nil {
		return errors.Join(err, empty(home))
	}
	return nil
}

func fillClaimed(home instance.Instance, fill func(instance.Instance, *os.Root) error) error {
	root, err := os.OpenRoot(home.Data)
	if err != nil {
		return err
	}
	defer root.Close()
	folder, err := root.Open(".")
	if err != nil {
		return err
	}
	defer folder.Close()
	if err := errors.Join(root.Mkdir(supervisor.RestoringFolder, 0o700), folder.Sync()); err != nil {
		return err
	}
	if err := fill(home, root); err != nil {
		return err
	}
	if err := unix.Syncfs(int(folder.Fd())); err != nil {
		return fmt.Errorf("write %s to its disk: %w", home.Data, err)
	}
	return errors.Join(root.RemoveAll(supervisor.RestoringFolder), folder.Sync())
}

// empty removes the mark of a restore last, and only if all else is gone.
func empty(home instance.Instance) error {
	names, err := contents(home.Data)
	for _, name := range names {
		if name != supervisor.RestoringFolder {
			err = errors.Join(err, os.RemoveAll(home.DataPath(name)))
		}
	}
	if err != nil {
		return err
	}
	return os.RemoveAll(home.DataPath(supervisor.RestoringFolder))
}
