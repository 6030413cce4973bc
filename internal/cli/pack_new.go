package cli

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/glovebox-dev/glovebox/internal/pack"
	"github.com/glovebox-dev/glovebox/internal/pack/openapi"
)

//go:embed starters
var starters embed.FS

// writtenPack is what `pack new` and `pack import` print of each folder.
type writtenPack struct {
	Name      string   `json:"name"`
	Path      string   `json:"path"`
	Risk      string   `json:"risk"`
	Operation string   `json:"operation,omitempty"`
	Secrets   []string `json:"secrets"`
	Notes     []string `json:"notes,omitempty"`
}

func packNewCommand() *cobra.Command {
	var kind, address string
	cmd := leaf("new", "Make the folder of a pack that works, to be edited", []operand{{name: "NAME"}, {name: "DIR", complete: localFiles, optional: true}}, nil)
	cmd.Long = `Make the folder of a pack that works, to be edited. NAME is lower-case words joined by dots.
DIR must not hold a pack yet, and is ./NAME by default.`
	cmd.Example = `  glovebox pack new words.count
  glovebox pack new tickets.create --url https://api.tickets.example/v1/tickets`
	choiceFlag(cmd, &kind, "kind", "run, for a Python program in a sandbox (the default), or http, for one request", []string{"run", "http"})
	cmd.Flags().StringVar(&address, "url", "", "the `URL` that an http pack posts to")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name, dir := args[0], args[len(args)-1]
		if err := pack.CheckName(name); err != nil {
			return usageError{err}
		} else if err := refuseEmpty(cmd, "url"); err != nil {
			return err
		}
		if address != "" && kind == "run" {
			return usagef("--url is for --kind http")
		} else if address != "" {
			if err := openapi.CheckServer(address); err != nil {
				return usagef("--url %v", err)
			}
			kind = "http"
		}
		p, err := starterPack(cmp.Or(kind, "run"), name, cmp.Or(address, "https://api.tickets.example/v1/tickets"))
		if err != nil {
			return err
		}
		if err := checkFree(dir, p); err != nil {
			return err
		}
		if err := writePack(cmd, dir, p); err != nil {
			return err
		}
		if wantsJSON(cmd) {
			return printJSON(cmd, writtenPack{Name: name, Path: dir, Risk: p.Risk, Secrets: append([]string{}, p.Secrets()...)})
		}
		warnWith(cmd, "edit "+filepath.Join(dir, pack.ManifestFile)+", and then:", nextSteps(dir, p)...)
		_, err = fmt.Fprintln(cmd.OutOrStdout(), escape(dir))
		return err
	}
	return cmd
}

func starterPack(kind, name, address string) (*pack.Pack, error) {
	files, err := pack.ReadFolder(starters, "starters/"+kind)
	if err != nil {
		return nil, err
	}
	family, _, _ := strings.Cut(name, ".")
	family = family[:min(len(family), 32)]
	// Quotes keep a name such as `null` a name.
	fill := strings.NewReplacer("NAME", strconv.Quote(name), ": FAMILY", ": "+strconv.Quote(family), "FAMILY", family, "ADDRESS", strconv.Quote(address))
	files[pack.ManifestFile] = []byte(fill.Replace(string(files[pack.ManifestFile])))
	return pack.Load(files)
}

// checkFree refuses a folder in which a pack would replace a file.
func checkFree(dir string, p *pack.Pack) error {
	for _, name := range p.Files.Paths() {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return fmt.Errorf("%s already exists", filepath.Join(dir, name))
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// writePack writes a pack that has no folders inside it.
func writePack(cmd *cobra.Command, dir string, p *pack.Pack) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for name, content := range p.Files {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o666); err != nil {
			return err
		}
	}
	if _, err := loadPack(dir); err != nil {
		warnWith(cmd, dir+" does not yet fit the folder that it is in:", linesOf(err.Error())...)
	}
	return nil
}

// nextSteps are the commands that put the packs in dir into use.
func nextSteps(dir string, packs ...*pack.Pack) (steps []string) {
	for _, p := range packs {
		for _, secret := range p.Secrets() {
			if step := fmt.Sprintf("glovebox secret put %s --layer tools --host %s < FILE", secret, p.HTTP.Host); !slices.Contains(steps, step) {
				steps = append(steps, step)
			}
		}
	}
	return append(steps, "glovebox pack add --approve "+formatCommand([]string{dir}, 1000))
}
