package configfile_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/configfile"
)

// run returns the settings that a command started with, or nothing if it did not start.
func run(t *testing.T, text string, args ...string) (settings string, err error) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.WriteFile("c.yaml", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := &cobra.Command{Use: "up", SilenceUsage: true, SilenceErrors: true}
	flags := cmd.Flags()
	listen, pool := flags.String("listen", "here", ""), flags.Int("pool-max", 0, "")
	emulate, wait := flags.Bool("allow-emulation", false, ""), flags.Duration("max-wait", time.Second, "")
	routes := flags.StringArray("egress-route", nil, "")
	flags.String("database-url-file", "", "")
	flags.Bool("supervised", false, "")
	flags.Lookup("supervised").Hidden = true
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *pool < 0 {
			return errors.New("--pool-max must be positive")
		}
		return nil
	}
	cmd.RunE = func(*cobra.Command, []string) error {
		settings = fmt.Sprintln(*listen, *pool, *emulate, *wait, *routes)
		return nil
	}
	configfile.Accept(cmd)
	cmd.SetArgs(append([]string{"--config", "c.yaml"}, args...))
	err = cmd.Execute()
	return strings.TrimSpace(settings), err
}

func TestAFileSetsWhatTheCommandLineDoesNot(t *testing.T) {
	const full = "listen: :80\npool-max: 8\nallow-emulation: true\nmax-wait: 2m\negress-route:\n  - a,1\n  - b\n"
	for _, c := range []struct{ text, args, want string }{
		{full, "", ":80 8 true 2m0s [a,1 b]"},
		{"\ufeff" + strings.ReplaceAll(full, "\n", "\r\n"), "", ":80 8 true 2m0s [a,1 b]"},
		{full, "--pool-max 3 --egress-route c --allow-emulation=false", ":80 3 false 2m0s [c]"},
		{full, "--check", ""},
		{"# Nothing is set.\n", "", "here 0 false 1s []"},
		{"Pool_Max: '8'\n--allow-emulation: Yes\negress-route: a\n", "", "here 8 true 1s [a]"},
		{`{"listen": "[::1]:80", "pool-max": 8, "egress-route": []}`, "", "[::1]:80 8 false 1s []"},
	} {
		if got, err := run(t, c.text, strings.Fields(c.args)...); err != nil || got != c.want {
			t.Errorf("%q with %q: got %q and %v, want %q", c.text, c.args, got, err, c.want)
		}
	}
}

func TestAFaultNamesItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"listen: a\npool-mx: 8\nmax-wait: 30\n": `line 2: unknown key "pool-mx"; the nearest is "pool-max", and --help lists all` +
			"\nc.yaml: line 3: max-wait: want a time with its unit",
		"\n\npool-max: -1\n":              "line 3: --pool-max must be positive",
		"pool-max: many\n":                `line 1: pool-max: want a whole number, not "many"`,
		"pool-max: 010\n":                 "line 1: pool-max: \"010\" would be read as octal",
		"listen:\n":                       "line 1: listen: the value is missing",
		"listen: [a, b]\n":                "line 1: listen: want one piece of text",
		"egress-route:\n  - a: b\n":       "line 1: egress-route: want one piece of text",
		"pool-max: 1\npool_max: 2\n":      `line 2: the key "pool_max" is already set on line 1`,
		"listen: a\n\tpool-max: 2\n":      "line 2: YAML cannot be indented with tabs",
		"database-url: hunter2\n":         "line 1: database-url is a secret",
		"hunter2\n":                       "line 1: write one `key: value` on each line",
		"supervised: true\n":              `line 1: unknown key "supervised"`,
		"config: other.yaml\n":            `line 1: unknown key "config"`,
		strings.Repeat("# filler\n", 3e4): "line 1: the config file is larger than the limit of 256 KiB",
	} {
		for _, args := range [][]string{nil, {"--check"}} {
			started, err := run(t, text, args...)
			if got := fmt.Sprint(err); started != "" || !strings.HasPrefix(got, "c.yaml: "+want) || strings.Contains(got, "hunter2") {
				t.Errorf("%.60q: got %q and %q, want %q", text, started, got, want)
			}
		}
	}
}
