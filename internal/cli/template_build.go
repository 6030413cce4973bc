package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"connectrpc.com/connect"
	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/glovebox-dev/glovebox/internal/dockerfile"
	"github.com/glovebox-dev/glovebox/internal/manifest"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/sdk/go/image"
)

// maxDockerfileBytes is the API's limit.
const maxDockerfileBytes = 256 << 10

type buildFlags struct {
	request      gloveboxv1.BuildTemplateRequest
	file, policy string
	args         []string
	memory, disk size
	timeout      duration
	source       imageFlags
	start        startFlags
}

func templateBuildCommand() *cobra.Command {
	var f buildFlags
	operands := []operand{{name: "NAME", complete: templateNames}, {name: "CONTEXT", complete: localFiles, optional: true}}
	cmd := leaf("build", "Build a template in a sandbox, from a Dockerfile or steps", operands, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		request := &f.request
		request.Name = args[0]
		onlyName := len(args) == 1 && f.file == "" && request.From == "" && len(request.Steps) == 0 && f.start == startFlags{}
		if !onlyName || !slices.Contains(manifest.BuiltIn, request.Name) {
			if err := f.complete(cmd, client, append(args, ".")[1]); err != nil {
				return err
			}
		}
		log := buildLog{cmd: cmd}
		built, err := client.BuildTemplate(cmd.Context(), request, log.show)
		if log.flush(); err != nil {
			return err
		}
		return printBrief(cmd, built, built.GetDigest())
	})
	cmd.Example = `  glovebox template build app . --policy pip.yaml
  glovebox template build rich --step 'RUN pip install rich' --policy pip.yaml
  glovebox template build data`
	flags := cmd.Flags()
	flags.StringVarP(&f.file, "file", "f", "", "the Dockerfile's `PATH` (default CONTEXT/Dockerfile)")
	flags.StringVar(&f.request.From, "from", "", "with --step: the `TEMPLATE` or image to begin with (default base)")
	flags.StringArrayVar(&f.request.Steps, "step", nil, "an `INSTRUCTION` as in a Dockerfile, in place of one (repeatable)")
	flags.StringArrayVar(&f.args, "build-arg", nil, "`NAME=VALUE` for an ARG, or pass NAME on from here (repeatable)")
	flags.BoolVar(&f.request.NoCache, "no-cache", false, "run every step, even if its result is cached")
	policyFlag(cmd, &f.policy)
	flags.Float64Var(&f.request.Cpus, "cpus", 0, "CPU time per second (default 1)")
	flags.Var(&f.memory, "memory", "memory of the build's sandbox (default 1GiB)")
	flags.Var(&f.disk, "disk", "room for all that the steps write (default 4GiB)")
	flags.Var(&f.timeout, "timeout", "for the whole build (default 30m)")
	choiceFlag(cmd, &f.request.Trust, "trust", "how far the steps are trusted: "+either(trusts), trusts)
	choiceFlag(cmd, &f.request.Isolation, "isolation", "the boundary: "+either(isolations), isolations)
	completeFlag(cmd, "from", templateNames)
	f.source.register(cmd)
	f.start.register(cmd)
	return cmd
}

// complete fills in the request, and uploads what it needs.
func (f *buildFlags) complete(cmd *cobra.Command, client *glovebox.Client, folder string) (err error) {
	request := &f.request
	if err := cmp.Or(checkTemplateName(request.Name), refuseEmpty(cmd, "file", "from")); err != nil {
		return err
	}
	if request.MemoryMib, request.DiskMib = uint32(f.memory), uint32(f.disk); f.timeout != 0 {
		request.Timeout = durationpb.New(time.Duration(f.timeout))
	}
	if request.Args, err = parseEnv(f.args); err != nil {
		return errors.New(strings.Replace(err.Error(), "--env", "--build-arg", 1))
	}
	if request.Start, err = f.start.command(cmd); err != nil {
		return err
	}
	if request.Policy, request.PolicyName, err = policyFromFlag(cmd, f.policy); err != nil {
		return err
	}
	file, err := f.instructions(folder)
	if err != nil {
		return err
	}
	if _, err := client.GetTemplate(cmd.Context(), file.From); file.From != dockerfile.Scratch && err != nil {
		if code := connect.CodeOf(err); code != connect.CodeNotFound && code != connect.CodeInvalidArgument || manifest.IsDigest(file.From) {
			return err
		}
		found, err := f.source.find(cmd, client, file.From)
		if err == nil {
			request.Image, err = client.UploadImage(cmd.Context(), found)
		}
		if err != nil {
			return fmt.Errorf("FROM: %w", err)
		}
	}
	if slices.ContainsFunc(file.Instructions, func(in dockerfile.Instruction) bool { return in.Verb == "COPY" || in.Verb == "ADD" }) {
		if request.Context, err = client.UploadLayer(cmd.Context(), withProgress("context", image.Context(folder))); err != nil {
			return fmt.Errorf("context %s: %w", folder, err)
		}
	}
	return nil
}

func (f *buildFlags) instructions(folder string) (*dockerfile.File, error) {
	request := &f.request
	if request.From != "" || len(request.Steps) > 0 {
		if f.file != "" {
			return nil, usagef("--file does not go with --from or --step")
		}
		return dockerfile.ParseSteps(cmp.Or(request.From, manifest.Base), request.Steps)
	}
	name := cmp.Or(f.file, filepath.Join(folder, "Dockerfile"))
	text, err := readAtMost(name, maxDockerfileBytes+1)
	switch {
	case errors.Is(err, fs.ErrNotExist) && f.file == "":
		return nil, usagef("there is no %s; give --file, or --from and --step", name)
	case err != nil:
		return nil, err
	case len(text) > maxDockerfileBytes || !utf8.Valid(text):
		return nil, fmt.Errorf("%s must be UTF-8 text of at most %s", name, formatBytes(maxDockerfileBytes))
	}
	request.Dockerfile = string(text)
	file, err := dockerfile.Parse(request.Dockerfile, request.Args)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return file, nil
}

// buildLog shows a build on standard error. A step's output is indented and escaped, so that it cannot pass for a step.
type buildLog struct {
	cmd     *cobra.Command
	partial string
}

func (l *buildLog) show(event *glovebox.BuildEvent) {
	const longestLine = 64 << 10
	if step := event.GetStep(); step != nil {
		l.flush()
		line := fmt.Sprintf("[%d/%d] %s", step.Number, step.Total, escape(step.Instruction))
		if step.Cached {
			line += " (cached)"
		}
		fmt.Fprintln(l.cmd.ErrOrStderr(), line)
	} else if note := event.GetNote(); note != "" {
		l.flush()
		fmt.Fprintln(l.cmd.ErrOrStderr(), escape(note))
	}
	for piece := range strings.Lines(string(event.GetOutput())) {
		if l.partial += piece; strings.HasSuffix(piece, "\n") || len(l.partial) > longestLine {
			l.flush()
		}
	}
}

func (l *buildLog) flush() {
	if l.partial == "" {
		return
	}
	// Of a line that redraws itself, the last state.
	line := strings.TrimRight(l.partial, "\r\n")
	fmt.Fprintln(l.cmd.ErrOrStderr(), "  "+escape(strings.ReplaceAll(line[strings.LastIndex(line, "\r")+1:], "\t", "    ")))
	l.partial = ""
}
