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

// secretKeyFile opens the secrets in the database. It is never replaced.
const secretKeyFile = "secret.key"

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
	path := s.home.DataPath(secretKeyFile)
	text, err := os.ReadFile(path)
	key := strings.TrimSpace(string(text))
	if errors.Is(err, fs.ErrNotExist) {
		key = api.NewSecretKey()
		err = writePrivate(path, key+"\n", account{})
	}
	if err != nil {
		return nil, fmt.Errorf("prepare the secret key: %w", err)
	}
	if key == "" {
		return nil, fmt.Errorf("%s is empty; restore it from a backup, or remove it and put every secret again", path)
	}
	return append(env, serve.SecretKeyEnv+"="+key), nil
}
