package cli

import (
	"errors"
	"fmt"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// size is a flag's value in MiB.
type size uint32

func (s *size) Type() string { return "size" }

func (s *size) String() string { return strconv.FormatUint(uint64(*s), 10) }

// Set reads every unit as a power of two, as container tools do. A bare number
// is refused, since those tools read it as bytes and the API as MiB.
func (s *size) Set(text string) error {
	if text == "0" {
		*s = 0
		return nil
	}
	parts := regexp.MustCompile(`^(\d+(?:\.\d+)?) ?([kmgt])i?b?$`).FindStringSubmatch(strings.ToLower(text))
	if parts == nil {
		return errors.New("write a number and a unit, such as 512MiB or 1GiB")
	}
	number, err := strconv.ParseFloat(parts[1], 64)
	mib := math.Ceil(math.Ldexp(number, 10*(strings.Index("kmgt", parts[2])-1)))
	if err != nil || mib > math.MaxUint32 {
		return errors.New("it is too large")
	}
	*s = size(mib)
	return nil
}

// duration is a flag's value that, once set, is above zero.
type duration time.Duration

func (d *duration) Type() string { return "duration" }

func (d *duration) String() string {
	if *d == 0 {
		return "0"
	}
	return time.Duration(*d).String()
}

func (d *duration) Set(text string) error {
	parsed, err := time.ParseDuration(text)
	if err != nil || parsed <= 0 {
		return errors.New("write a time above zero with its unit, such as 30s, 5m or 1h30m")
	}
	*d = duration(parsed)
	return nil
}

// parseEnv reads NAME=VALUE, and NAME alone as that variable of this process.
func parseEnv(entries []string) (map[string]string, error) {
	env := map[string]string{}
	for _, entry := range entries {
		name, value, found := strings.Cut(entry, "=")
		if name == "" {
			return nil, usagef("--env needs a name: write NAME=VALUE or NAME")
		}
		if !found {
			if value, found = os.LookupEnv(name); !found {
				return nil, fmt.Errorf("--env %s: that variable is not set here; export it, or write %s=VALUE", name, name)
			}
		}
		if !utf8.ValidString(name) || !utf8.ValidString(value) {
			return nil, fmt.Errorf("--env %s is not UTF-8; pass such bytes in a file with --input", name)
		}
		env[name] = value
	}
	return env, nil
}
