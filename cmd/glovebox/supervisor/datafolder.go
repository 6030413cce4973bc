package supervisor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/instance"
	"github.com/glovebox-dev/glovebox/internal/keyfile"
)

// account is a user and a group. The zero value is root.
type account struct{ uid, gid int }

// invoker is the user who ran sudo, else root.
func invoker() account {
	uid, uidErr := strconv.Atoi(os.Getenv("SUDO_UID"))
	gid, gidErr := strconv.Atoi(os.Getenv("SUDO_GID"))
	if uidErr != nil || gidErr != nil {
		return account{}
	}
	return account{uid, gid}
}

// openDataFolder makes the folder if need be. Root will trust what is in it,
// so it refuses one that a stranger could have prepared.
func openDataFolder(path string, owner account) (instance.Instance, error) {
	if path == "" {
		return instance.Instance{}, errors.New("--data must name a folder")
	}
	err := os.MkdirAll(filepath.Dir(filepath.Clean(path)), 0o755)
	if err == nil {
		err = os.MkdirAll(path, 0o711)
	}
	if err != nil {
		return instance.Instance{}, fmt.Errorf("make the data folder: %w; choose another with --data", err)
	}
	info, err := os.Stat(path)
	if err != nil {
		return instance.Instance{}, err
	}
	if uid := int(info.Sys().(*syscall.Stat_t).Uid); (uid != 0 && uid != owner.uid) || info.Mode()&0o002 != 0 {
		return instance.Instance{}, fmt.Errorf("other users can write to %s; choose another folder with --data, or run `sudo chown root %[1]s && sudo chmod o-w %[1]s`", path)
	}
	return instance.At(path)
}

// lock claims the data folder, then waits for the services of a supervisor that was killed.
func (s *supervisor) lock(ctx context.Context) (err error) {
	own, err := s.openLock("up.lock")
	if err != nil {
		return err
	}
	if err := tryLock(own); errors.Is(err, syscall.EWOULDBLOCK) {
		return fmt.Errorf("%w in %s; stop it with `glovebox down --data %[2]s`, or choose another folder with --data", ErrInUse, s.home.Data)
	} else if err != nil {
		return err
	}

	if s.servicesLock, err = s.openLock("services.lock"); err != nil {
		return err
	}
	notice := time.AfterFunc(time.Second, func() { slog.Info("waiting for the previous instance's services to end") })
	defer notice.Stop()
	for deadline := time.After(hostPatience + servicePatience); ; {
		if err := tryLock(s.servicesLock); !errors.Is(err, syscall.EWOULDBLOCK) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-deadline:
			return fmt.Errorf("services of an earlier `glovebox up` still run; `sudo fuser -v %s` lists them", s.servicesLock.Name())
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func (s *supervisor) openLock(name string) (*os.File, error) {
	file, err := os.OpenFile(s.home.DataPath(name), os.O_RDONLY|os.O_CREATE|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, fmt.Errorf("lock the data folder: %w", err)
	}
	s.onStop(file.Close)
	return file, nil
}

func tryLock(file *os.File) error {
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
}

// writePrivate replaces a file, whole or not at all, with one that only owner can read.
func writePrivate(path, text string, owner account) error {
	return keyfile.Replace(path, []byte(text), owner.uid, owner.gid)
}
