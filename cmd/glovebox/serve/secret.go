package serve

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"
)

// The variables that hold a service's secrets.
const (
	NATSURLEnv     = "GLOVEBOX_NATS_URL"
	DatabaseURLEnv = "GLOVEBOX_DATABASE_URL"
	OperatorKeyEnv = "GLOVEBOX_OPERATOR_KEY"
)

// secret is a setting that stays off the command line, which every user can read.
type secret struct{ flag, env, file string }

func newSecret(flags *pflag.FlagSet, name, env, what string) *secret {
	s := &secret{flag: name + "-file", env: env}
	flags.StringVar(&s.file, s.flag, "", fmt.Sprintf("`FILE` that holds the %s (default: the value of $%s)", what, env))
	return s
}

func (s *secret) given() bool { return s.file != "" || os.Getenv(s.env) != "" }

// read also unsets the variable, so that no program which the service starts inherits it.
func (s *secret) read() (string, error) {
	value, err := s.peek()
	return value, errors.Join(err, os.Unsetenv(s.env))
}

func (s *secret) peek() (string, error) {
	if s.file == "" {
		return os.Getenv(s.env), nil
	}
	text, err := os.ReadFile(s.file)
	if err != nil {
		return "", fmt.Errorf("--%s: %w", s.flag, err)
	}
	value := strings.TrimSpace(string(text))
	if value == "" {
		return "", fmt.Errorf("--%s: %s is empty", s.flag, s.file)
	}
	return value, nil
}

func (s *secret) require() (string, error) {
	value, err := s.read()
	if err == nil && value == "" {
		err = fmt.Errorf("set %s or pass --%s", s.env, s.flag)
	}
	return value, err
}
