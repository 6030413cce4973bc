package rootfs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/channel"
)

// Volume is a file system that is mounted at Source, and is to be shown under [Volumes].
type Volume struct {
	Name, Source string
	ReadOnly     bool
}

// OpenVolume makes a new file system an empty volume of `user`, and opens it.
func (t Tree) OpenVolume(source string) (*os.File, error) {
	owner := t.FirstID + channel.UserID
	if err := errors.Join(ignoreMissing(os.Remove(source+"/lost+found")), os.Chown(source, owner, owner), os.Chmod(source, 0o775)); err != nil {
		return nil, err
	}
	return os.Open(source)
}

// layVolumes makes points a layer that holds only [Volumes], so that no template needs that folder.
func (t Tree) layVolumes(points string) error {
	return errors.Join(t.makeFolder(points, 0, 0o755), t.makeFolder(points+Volumes, 0, 0o755))
}

// MountVolumes comes after [Tree.MountRoot], with the same points. As mounts, none of the folders can be renamed.
func (t Tree) MountVolumes(points string, volumes []Volume) error {
	for _, volume := range volumes {
		if err := t.makeFolder(points+Volumes+"/"+volume.Name, 0, 0o755); err != nil {
			return err
		}
	}
	if err := t.bindInside(points+Volumes, Volumes, true); err != nil {
		return err
	}
	for _, volume := range volumes {
		if err := t.bindInside(volume.Source, Volumes+"/"+volume.Name, volume.ReadOnly); err != nil {
			return err
		}
	}
	return nil
}

// CheckVolumeRules refuses the rules whose paths lead through a link in a volume.
// Otherwise an earlier sandbox could lift this one's denial, or widen its allowlist.
func (t Tree) CheckVolumeRules(paths ...[]string) error {
	for _, path := range slices.Concat(paths...) {
		if _, inside := below(path, Volumes); !inside {
			continue
		}
		if target, err := t.locate(path); err != nil || strings.TrimPrefix(target, t.Root) != filepath.Clean(path) {
			return &RuleError{Reason: fmt.Sprintf("policy: files: %s cannot be enforced: its volume has a link or a file on the way there", path)}
		}
	}
	return nil
}
