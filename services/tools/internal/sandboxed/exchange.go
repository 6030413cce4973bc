package sandboxed

import (
	"context"
	"io"
	"maps"
	"path"
	"slices"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
)

// maxFileBytes bounds a file that passes between a workspace and a pack's sandbox.
const maxFileBytes = 128 << 20

// exchange is the files that a `run` pack takes from a workspace, and may put there.
type exchange struct {
	// workspace is nil if the call names none.
	workspace *workspace
	// in and out are paths in the workspace, by the argument that names each.
	in, out map[string]string
}

func (r *Runner) exchangeOf(ctx context.Context, c *call.Call) (*exchange, error) {
	properties, err := propertiesOf(c.Pack.Input)
	if err != nil {
		return nil, err
	}
	e := &exchange{in: map[string]string{}, out: map[string]string{}}
	// To a pack that takes no files, `workspace` may mean something else.
	takesFiles := false
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		for keyword, paths := range map[string]map[string]string{"x-workspace-file": e.in, "x-workspace-output": e.out} {
			if properties[name][keyword] != true {
				continue
			}
			if takesFiles = true; c.Arguments[name] == nil {
				continue
			}
			if text(c, "workspace") == "" {
				return nil, badArgument("workspace", "the handle of the workspace that "+name+" is in; workspace.open returns one")
			}
			if paths[name], err = filePath(c, name); err != nil {
				return nil, err
			}
		}
	}
	if takesFiles && text(c, "workspace") != "" {
		e.workspace, err = r.find(ctx, c)
	}
	return e, err
}

// check refuses, before the pack has a sandbox, a file that is missing or a link that leads out of the workspace's folder.
func (e *exchange) check(ctx context.Context) error {
	_, err := e.workspace.ask(ctx, filesProgram, "check", object{"read": e.in, "write": e.out})
	return err
}

func (e *exchange) copyIn(ctx context.Context, own *glovebox.Sandbox) error {
	for name, from := range e.in {
		err := transfer(ctx, e.workspace.sandbox, from, func(content io.Reader) (*glovebox.FileInfo, error) {
			return own.AddInput(ctx, "files/"+name, content)
		})
		if err != nil {
			return e.workspace.explain(ctx, err)
		}
	}
	return nil
}

// copyOut takes `_files` from an output. A program chooses what is copied, but only its caller's arguments say where to.
func (e *exchange) copyOut(ctx context.Context, own *glovebox.Sandbox, output object) error {
	items, ok := take(output, "_files")
	if !ok {
		return invalidOutput("_files is not a list")
	}
	sources := map[string]string{}
	for _, item := range items {
		fields, _ := item.(object)
		from, _ := fields["from"].(string)
		argument, _ := fields["argument"].(string)
		if !path.IsAbs(from) || e.out[argument] == "" || sources[argument] != "" {
			return invalidOutput("_files has an item that does not pair an absolute path with an x-workspace-output argument of this call")
		}
		sources[argument] = from
	}
	for argument, from := range sources {
		err := transfer(ctx, own, from, func(content io.Reader) (*glovebox.FileInfo, error) {
			return e.workspace.sandbox.WriteFile(ctx, e.out[argument], content, 0)
		})
		if err != nil {
			return e.workspace.explain(ctx, err)
		}
	}
	return nil
}

// transfer streams a file out of a sandbox. The tool layer never holds more than a piece of it.
func transfer(ctx context.Context, from *glovebox.Sandbox, name string, put func(io.Reader) (*glovebox.FileInfo, error)) error {
	ctx, cancel := context.WithCancel(ctx)
	file, err := from.Open(ctx, name)
	if err != nil {
		cancel()
		return fileFailure(err)
	}
	defer file.Close()
	defer cancel() // Close would wait for the rest of the stream.
	if file.Info.GetSize() > maxFileBytes {
		return call.Errorf(call.Limit, "%s has over %d MiB, which is the most that a pack takes from a workspace or puts there", head(name, maxNameBytes), maxFileBytes>>20)
	}
	if _, err := put(io.LimitReader(file, int64(file.Info.GetSize()))); err != nil {
		return fileFailure(err)
	}
	return nil
}
