package sandbox

import (
	"maps"
	"path"
	"slices"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/pool"
	"github.com/glovebox-dev/glovebox/services/hostagent/template"
)

// command fills in what a run leaves unsaid. Of the environments, the run's
// beats the sandbox's, which beats the template's.
func command(spec *hostv1.RunSpec, from template.Template, sandboxEnv map[string]string, cpus []uint32, memoryMiB uint32) *guestv1.Start {
	start := &guestv1.Start{
		RunId:     spec.Id,
		Cpus:      cpus,
		Argv:      spec.Command,
		Cwd:       spec.Cwd,
		Root:      spec.User == "root",
		OpenStdin: spec.OpenStdin,
		Terminal:  guestSize(spec.Terminal),
		Keep:      guestv1.Keep(spec.Keep),
	}
	if !path.IsAbs(start.Cwd) {
		start.Cwd = path.Join(pool.WorkDir(from), start.Cwd)
	}

	env := pool.Environment(from, start.Root, len(cpus), memoryMiB)
	if spec.Terminal != nil {
		env["TERM"] = "xterm-256color"
	}
	maps.Copy(env, sandboxEnv)
	maps.Copy(env, spec.Env)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		start.Env = append(start.Env, name+"="+env[name])
	}
	return start
}

// checkSize holds a run and its sandbox's environment together to the limits
// that the API, which does not keep the latter, applies to each alone.
func checkSize(spec *hostv1.RunSpec, sandboxEnv map[string]string) error {
	const maxBytes, maxStrings = 1 << 20, 1 << 16
	if len(sandboxEnv) == 0 {
		return nil
	}
	env := maps.Clone(sandboxEnv)
	maps.Copy(env, spec.Env)
	size, count := 0, len(env)+len(spec.Command)
	for name, value := range env {
		size += len(name) + len("=") + len(value) + 1
	}
	for _, argument := range spec.Command {
		size += len(argument) + 1
	}
	if size > maxBytes || count > maxStrings {
		return refusal(connect.CodeInvalidArgument,
			"env: with the sandbox's own, there are %d arguments and variables of %d bytes, and the limits are %d and 1 MiB; pass large data as a file or on standard input",
			count, size, maxStrings)
	}
	return nil
}

func guestSize(size *gloveboxv1.TerminalSize) *guestv1.Size {
	if size == nil {
		return nil
	}
	return &guestv1.Size{Rows: size.Rows, Columns: size.Columns}
}
