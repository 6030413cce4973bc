package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/instance"
)

// RestoringFolder is in a data folder from the first step of a restore to its last.
const RestoringFolder = "restoring"

// ErrInUse means that another process has claimed a data folder.
var ErrInUse = errors.New("a backup, a restore or another `glovebox up` is running")

// OpenDataFolder makes or checks a data folder as `glovebox up` does.
func OpenDataFolder(path string) (instance.Instance, error) { return openDataFolder(path, invoker()) }

// DatabaseSockets is the folder in which a running instance's PostgreSQL listens.
func DatabaseSockets(home instance.Instance) string { return home.RunPath(databaseFolder) }

// Claim keeps `glovebox up` out of a data folder until release is called.
func Claim(ctx context.Context, home instance.Instance) (release func(), err error) {
	s := &supervisor{home: home}
	release = func() {
		for _, unlock := range slices.Backward(s.undo) {
			_ = unlock()
		}
	}
	if err := s.lock(ctx); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

// CheckWhole refuses a data folder whose restore was killed.
func CheckWhole(home instance.Instance) error {
	if _, err := os.Lstat(home.DataPath(RestoringFolder)); err == nil {
		return fmt.Errorf("a restore into %s did not finish; empty that folder, and run `glovebox restore` again", home.Data)
	}
	return nil
}
