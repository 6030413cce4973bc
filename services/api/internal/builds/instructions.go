package builds

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/dockerfile"
	"github.com/glovebox-dev/glovebox/internal/manifest"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// defaultPath is what $PATH stands for in a template that sets none.
const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

func (b *build) follow(ctx context.Context, in dockerfile.Instruction) error {
	switch in.Verb {
	case "RUN":
		return b.runCommand(ctx, in)
	case "COPY", "ADD":
		return b.copy(ctx, in)
	case "WORKDIR":
		return b.workdir(ctx, in)
	}
	if err := b.announce(false); err != nil {
		return err
	}
	switch in.Verb {
	case "ENV", "ARG":
		return b.setVariables(in)
	case "USER":
		return b.user(ctx, in)
	case "SHELL":
		b.made.Shell = in.List
	case "CMD":
		b.made.Cmd, b.ownCmd = b.argv(in), true
		b.made.Start = manifest.Start{Command: slices.Concat(b.made.Entrypoint, b.made.Cmd)}
	case "ENTRYPOINT":
		if b.made.Entrypoint = b.argv(in); !b.ownCmd {
			b.made.Cmd = nil
		}
		b.made.Start = manifest.Start{Command: slices.Concat(b.made.Entrypoint, b.made.Cmd)}
	default:
		return b.note(in.Verb + " has no effect on a template")
	}
	return nil
}

func (b *build) argv(in dockerfile.Instruction) []string {
	switch {
	case in.List != nil:
		return in.List
	case len(b.made.Shell) > 0:
		return append(slices.Clip(b.made.Shell), in.Rest)
	}
	return []string{"/bin/sh", "-c", in.Rest}
}

// scope holds what an instruction's $NAME can stand for.
func (b *build) scope() map[string]string {
	scope := b.variables()
	scope["PATH"] = cmp.Or(scope["PATH"], defaultPath)
	return scope
}

func (b *build) folder() string { return cmp.Or(b.made.WorkDir, "/") }

// asRoot is true until a USER says otherwise, as in any Dockerfile.
func (b *build) asRoot() bool { return b.made.User == "" || b.made.AsRoot() }

func (b *build) runCommand(ctx context.Context, in dockerfile.Instruction) error {
	command := &v1.CreateRunRequest{Command: b.argv(in), Env: b.variables(), Cwd: b.folder(), User: "user"}
	if b.asRoot() {
		command.User = "root"
	}
	return b.change(ctx, []any{"RUN", command.Command, command.Env, command.Cwd}, func() error { return b.exec(ctx, command, nil, nil) })
}

func (b *build) workdir(ctx context.Context, in dockerfile.Instruction) error {
	folder, err := dockerfile.Expand(in.Rest, b.scope())
	if err != nil {
		return err
	}
	b.made.WorkDir = b.absolute(folder)
	command := addCommand(b.made.WorkDir+"/", "")
	if !b.asRoot() {
		command = addCommand(b.made.WorkDir+"/", "1000:1000")
	}
	// A host would make the folder before the step could, and for root.
	after := b.made.WorkDir
	b.made.WorkDir = ""
	defer func() { b.made.WorkDir = after }()
	return b.change(ctx, command.Command, func() error { return b.exec(ctx, command, nil, nil) })
}

func (b *build) absolute(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(b.folder(), name)
}

func layerCommand(args ...string) *v1.CreateRunRequest {
	return &v1.CreateRunRequest{Command: append([]string{channel.GuestPath, "layer"}, args...), User: "root", Cwd: "/"}
}

func addCommand(dest, owner string) *v1.CreateRunRequest {
	if owner == "" {
		return layerCommand("add", dest)
	}
	return layerCommand("add", dest, owner)
}

func (b *build) user(ctx context.Context, in dockerfile.Instruction) error {
	user, err := dockerfile.Expand(in.Rest, b.scope())
	if err != nil {
		return err
	}
	if user == "" || strings.ContainsAny(user, " \t") {
		return &dockerfile.Error{Reason: "USER takes a name or number, perhaps with :GROUP"}
	}
	// Only a host can give the files to another user, or add `user` to the accounts.
	if b.made.SetUser(user); !b.asRoot() {
		b.endSandbox(ctx)
	}
	return nil
}

func (b *build) setVariables(in dockerfile.Instruction) error {
	assignments, err := in.Assignments(b.scope())
	for _, a := range assignments {
		given, isGiven := b.req.Args[a.Name]
		global, isGlobal := b.file.Args[a.Name]
		switch {
		case in.Verb == "ENV":
			others := slices.DeleteFunc(slices.Clone(b.made.Env), func(variable string) bool { return strings.HasPrefix(variable, a.Name+"=") })
			b.made.Env = append(others, a.Name+"="+a.Value)
		case isGiven:
			b.args[a.Name] = given
		case a.HasValue:
			b.args[a.Name] = a.Value
		case isGlobal:
			b.args[a.Name] = global
		}
	}
	return err
}
