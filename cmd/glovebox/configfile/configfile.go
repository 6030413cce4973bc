// Package configfile lets a command take its flags from a YAML or JSON file, whose keys are the flags' names.
package configfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/glovebox-dev/glovebox/internal/document"
)

const (
	configFlag = "config"
	checkFlag  = "check"
)

var kind = document.Kind{Noun: "config file", MaxBytes: 256 << 10, MaxDepth: 8, Fold: flagName}

// Accept gives cmd --config and --check. Its PreRunE, if any, must only judge the settings: --check runs that and no more.
func Accept(cmd *cobra.Command) {
	path := cmd.Flags().String(configFlag, "", "read settings from `FILE`, in YAML, whose keys are these flags; a flag beats the file")
	cmd.Flags().Bool(checkFlag, false, "check the settings, and start nothing")
	check, run := cmd.PreRunE, cmd.RunE
	cmd.PreRunE = nil
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		f := file{path: *path, lines: map[string]int{}}
		if cmd.Flags().Changed(configFlag) {
			if err := f.load(cmd.LocalFlags()); err != nil {
				return err
			}
		}
		if check != nil {
			if err := check(cmd, args); err != nil {
				return f.locate(err)
			}
		}
		if OnlyChecks(cmd) {
			return nil
		}
		return f.locate(run(cmd, args))
	}
}

// OnlyChecks reports whether cmd was given --check.
func OnlyChecks(cmd *cobra.Command) bool {
	only, _ := cmd.Flags().GetBool(checkFlag)
	return only
}

type file struct {
	path string
	// lines says where each flag that the file set stands in it.
	lines map[string]int
}

// load sets the flags that the command line left alone, and reports every fault of the file.
func (f file) load(flags *pflag.FlagSet) error {
	content, err := readStart(f.path, kind.MaxBytes+1)
	if err != nil {
		return fmt.Errorf("--config: %w", err)
	}
	root, fault := kind.Read(string(content))
	if fault != nil {
		return fmt.Errorf("%s: %w", f.path, fault)
	}
	if err := needPairs(root); err != nil {
		return fmt.Errorf("%s: %w", f.path, err)
	}
	var faults []error
	for key, value := range document.Pairs(root) {
		flag, err := find(flags, key.Value)
		if err == nil && !flag.Changed {
			f.lines[flag.Name] = key.Line
			err = set(flags, flag, value)
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("%s: line %d: %w", f.path, key.Line, err))
		}
	}
	return errors.Join(faults...)
}

func readStart(path string, most int) ([]byte, error) {
	opened, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	return io.ReadAll(io.LimitReader(opened, int64(most)))
}

func flagName(key string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimLeft(key, "-")), "_", "-")
}

func find(flags *pflag.FlagSet, key string) (*pflag.Flag, error) {
	var names []string
	flags.VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden && flag.Name != configFlag && flag.Name != checkFlag && flag.Name != "help" {
			names = append(names, flag.Name)
		}
	})
	name := flagName(key)
	switch {
	case slices.Contains(names, name):
		return flags.Lookup(name), nil
	case slices.Contains(names, name+"-file"):
		return nil, fmt.Errorf("%s is a secret: put it in a file of its own, and name that in %[1]s-file", name)
	}
	return nil, fmt.Errorf("unknown key %s; the nearest is %q, and --help lists all", document.Quote(key), document.Nearest(name, names))
}

var mentionedFlag = regexp.MustCompile(`--[a-z][a-z0-9-]*`)

// locate puts, before each line of err, the place in the file of the first flag that it names and the file set.
func (f file) locate(err error) error {
	if err == nil || len(f.lines) == 0 {
		return err
	}
	lines := strings.Split(err.Error(), "\n")
	for i, text := range lines {
		for _, flag := range mentionedFlag.FindAllString(text, -1) {
			if line, fromFile := f.lines[flag[2:]]; fromFile {
				lines[i] = fmt.Sprintf("%s: line %d: %s", f.path, line, text)
				break
			}
		}
	}
	return locatedError{err, strings.Join(lines, "\n")}
}

type locatedError struct {
	cause error
	text  string
}

func (e locatedError) Error() string { return e.text }
func (e locatedError) Unwrap() error { return e.cause }
