package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/instance"
	"github.com/glovebox-dev/glovebox/services/api"
)

// keyFile keeps the operator's key between starts. The database has only its hash.
const keyFile = "operator.key"

func (s *supervisor) operatorKey() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.key
}

func (s *supervisor) loadKey() error {
	text, err := os.ReadFile(s.home.DataPath(keyFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if s.key = strings.TrimSpace(string(text)); s.key == "" {
		return s.renewKey()
	}
	return nil
}

func (s *supervisor) renewKey() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := api.NewKey()
	if err := writePrivate(s.home.DataPath(keyFile), key+"\n", account{}); err != nil {
		return fmt.Errorf("store the operator's key: %w", err)
	}
	s.key = key
	if s.state != instance.Running {
		return nil
	}
	return s.writeAdminEnv()
}

// writeAdminEnv needs s.mu.
func (s *supervisor) writeAdminEnv() error {
	return writePrivate(s.home.AdminEnv(), fmt.Sprintf("GLOVEBOX_URL=%s\nGLOVEBOX_TOOLS_URL=%s\nGLOVEBOX_KEY=%s\n", s.url, s.toolsURL, s.key), s.owner)
}

func (s *supervisor) removeAdminEnv() error {
	if err := os.Remove(s.home.AdminEnv()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
