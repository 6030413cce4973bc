package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/serve"
	"github.com/glovebox-dev/glovebox/services/api"
)

// Each of these opens the secrets in one layer's database. They are never replaced.
const (
	secretKeyFile = "secret.key"
	toolsKeyFile  = "tools-secret.key"
)

// secretStoreEnv is what the API needs to reach its secret store.
func (s *supervisor) secretStoreEnv() (env []string, err error) {
	for _, name := range serve.SecretStoreEnvs {
		if value := os.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	if !s.api.Secrets.NeedsKey() {
		return env, nil
	}
	key, err := s.storedKey(secretKeyFile)
	return append(env, serve.SecretKeyEnv+"="+key), err
}

// storedKey returns the key in a file of the data folder, which it makes for root alone if there is none.
func (s *supervisor) storedKey(name string) (string, error) {
	path := s.home.DataPath(name)
	text, err := os.ReadFile(path)
	key := strings.TrimSpace(string(text))
	if errors.Is(err, fs.ErrNotExist) {
		key = api.NewSecretKey()
		err = writePrivate(path, key+"\n", account{})
	}
	if err != nil {
		return "", fmt.Errorf("prepare the secret key: %w", err)
	}
	if key == "" {
		return "", fmt.Errorf("%s is empty; restore it from a backup, or remove it and put every secret again", path)
	}
	return key, nil
}
