package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/glovebox-dev/glovebox/internal/manifest"
	"github.com/glovebox-dev/glovebox/internal/printable"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/sdk/go/image"
)

type template = glovebox.Template

var templateView = view[*template]{
	columns: []column[*template]{
		{"Name", (*template).GetName},
		{"Digest", func(t *template) string { return cmp.Or(t.GetDigest(), "(built on first use)") }},
		{"Size", func(t *template) string {
			if t.GetBuiltIn() {
				return "built in"
			}
			return formatMiB(t.GetSizeMib())
		}},
		{"Created", func(t *template) string { return formatTime(t.GetCreatedAt()) }},
	},
	details: []column[*template]{
		{"Architecture", (*template).GetArchitecture},
		{"User", (*template).GetUser},
		{"Folder", (*template).GetWorkdir},
		{"Start", func(t *template) string { return printable.Command(t.GetStart().GetCommand(), 4<<10) }},
		{"Ready", func(t *template) string { return printable.Command(t.GetStart().GetReady(), 4<<10) }},
	},
	texts: []column[*template]{{"Env", func(t *template) string { return strings.Join(t.GetEnv(), "\n") }}},
}

func templateCommand() *cobra.Command {
	name := []operand{{name: "NAME", complete: templateNames}}
	list := leaf("list", "List the built-in templates and the tenant's own", nil, func(cmd *cobra.Command, client *glovebox.Client, _ []string) error {
		templates, err := client.ListTemplates(cmd.Context())
		if err != nil {
			return err
		}
		return templateView.printItems(cmd, templates)
	})
	get := leaf("get", "Show what a name or digest stands for", name, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		found, err := client.GetTemplate(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		return templateView.printOne(cmd, found)
	})
	remove := leaf("delete", "Remove a name; live sandboxes go on", name, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		deleted, err := client.Templates.DeleteTemplate(cmd.Context(), &gloveboxv1.DeleteTemplateRequest{Name: args[0]})
		if err != nil {
			return err
		}
		return printBrief(cmd, deleted, args[0])
	})
	return group("template", "Import and build root file systems", templateBuildCommand(), templateImportCommand(), list, get, remove)
}

func templateImportCommand() *cobra.Command {
	var source imageFlags
	var start startFlags
	operands := []operand{{name: "NAME"}, {name: "IMAGE", complete: localFiles}}
	cmd := leaf("import", "Make a template of an image in a registry, an OCI layout or a tar", operands, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		command, err := start.command(cmd)
		if err := cmp.Or(err, checkTemplateName(args[0])); err != nil {
			return err
		}
		found, err := source.find(cmd, client, args[1])
		if err != nil {
			return err
		}
		made, err := client.ImportTemplate(cmd.Context(), args[0], found, command)
		if err != nil {
			return err
		}
		return printBrief(cmd, made, made.GetDigest())
	})
	cmd.Example = `  glovebox template import app registry.example/team/app:1
  docker save app:1 -o app.tar && glovebox template import app app.tar`
	source.register(cmd)
	start.register(cmd)
	return cmd
}

// checkTemplateName spares an upload that the API would then refuse.
func checkTemplateName(name string) error {
	if slices.Contains(manifest.BuiltIn, name) {
		return usagef("NAME: %s is a built-in template; choose another name", name)
	} else if !manifest.IsName(name) {
		return usagef("NAME must be up to 128 lower-case letters, digits, dots, dashes and underscores, and start with a letter or digit")
	}
	return nil
}

// imageFlags say how to get an image.
type imageFlags struct {
	options       image.Options
	passwordStdin bool
}

func (f *imageFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.options.Architecture, "arch", "", "take the image for this `ARCH`, such as arm64 (default: the instance's)")
	flags.StringVar(&f.options.Username, "username", "", "log in to the registry as `USER`, for this pull only (default: Docker's stored login)")
	flags.BoolVar(&f.passwordStdin, "password-stdin", false, "read that user's password or token from standard input")
	flags.BoolVar(&f.options.PlainHTTP, "plain-http", false, "allow a registry without TLS")
}

// find takes a path, or a reference to an image in a registry.
func (f *imageFlags) find(cmd *cobra.Command, client *glovebox.Client, source string) (found glovebox.Image, err error) {
	options := f.options
	if f.passwordStdin != (options.Username != "") {
		return found, usagef("--username and --password-stdin go together")
	} else if f.passwordStdin {
		password, err := io.ReadAll(io.LimitReader(cmd.InOrStdin(), 64<<10))
		if options.Password = strings.TrimRight(string(password), "\r\n"); err != nil || options.Password == "" {
			return found, errors.New("--password-stdin: standard input holds no password")
		}
	}
	if options.Architecture == "" {
		base, err := client.GetTemplate(cmd.Context(), manifest.Base)
		if err != nil {
			return found, err
		}
		options.Architecture = base.GetArchitecture()
	}
	// A mistyped file or template must not become a stranger's image of that name.
	switch _, missing := os.Stat(source); {
	case missing == nil, strings.HasPrefix(source, "."), strings.HasPrefix(source, "/"), strings.Contains(path.Base(source), ".tar"):
		found, err = image.Open(source, options)
	case !strings.ContainsAny(source, ":@"):
		err = fmt.Errorf("there is no template or file %s; for an image in a registry, give its tag too, as in %[1]s:latest", source)
	default:
		found, err = image.Pull(cmd.Context(), source, options)
	}
	for i, open := range found.Layers {
		found.Layers[i] = withProgress(fmt.Sprintf("layer %d of %d", i+1, len(found.Layers)), open)
	}
	return found, err
}

func withProgress(label string, open glovebox.Archive) glovebox.Archive {
	return func() (io.ReadCloser, error) {
		archive, err := open()
		if err != nil {
			return nil, err
		}
		counter := &progressWriter{bar: newProgress(label)}
		return progressReader{io.TeeReader(archive, counter), archive, counter.bar}, nil
	}
}

type progressReader struct {
	io.Reader
	source io.Closer
	bar    *progress
}

func (r progressReader) Close() error {
	r.bar.clear()
	return r.source.Close()
}

// startFlags describe a template's start command.
type startFlags struct {
	start, ready string
	ofImage      bool
	timeout      duration
}

func (f *startFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.start, "start", "", "a `COMMAND` to run in each sandbox before it is handed out: for the shell, or a JSON array")
	flags.BoolVar(&f.ofImage, "start-image-command", false, "start the image's ENTRYPOINT and CMD")
	flags.StringVar(&f.ready, "ready", "", "a `COMMAND` that exits with 0 once the start command is ready")
	flags.Var(&f.timeout, "ready-timeout", "how long that may take (default 30s)")
}

func (f *startFlags) command(cmd *cobra.Command) (*glovebox.StartCommand, error) {
	if err := refuseEmpty(cmd, "start", "ready"); err != nil || *f == (startFlags{}) {
		return nil, err
	}
	argv := func(text string) (list []string) {
		if text == "" || json.Unmarshal([]byte(text), &list) == nil {
			return list
		}
		return []string{"/bin/sh", "-c", text}
	}
	command := &glovebox.StartCommand{Command: argv(f.start), Ready: argv(f.ready), ImageCommand: f.ofImage}
	if f.timeout != 0 {
		command.ReadyTimeout = durationpb.New(time.Duration(f.timeout))
	}
	return command, nil
}
