package sandboxed

import (
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"maps"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
)

// The handlers of files and git do their work in a sandbox, with these programs. Each takes an
// operation's name, reads its arguments from standard input, and answers as a `run` pack does.
const (
	filesProgram      = "files.py"
	foldersProgram    = "folders.py"
	repositoryProgram = "repository.py"
	remoteProgram     = "remote.py"

	programsFolder = "glovebox/"
)

//go:embed programs/*.py
var programs embed.FS

// programInputs places the programs where no command can change them.
func programInputs() (inputs []*glovebox.Input) {
	entries, _ := programs.ReadDir("programs") // What is embedded can be read.
	for _, entry := range entries {
		source, _ := programs.ReadFile("programs/" + entry.Name())
		inputs = append(inputs, &glovebox.Input{Name: programsFolder + entry.Name(), Content: source})
	}
	return inputs
}

// programCommand imports nothing that the workspace's own code has installed.
func programCommand(program, operation string, arguments object) (glovebox.Command, error) {
	encoded, err := json.Marshal(arguments)
	return glovebox.Command{
		Args:  []string{"/usr/bin/python3", "-BEsS", "/inputs/" + programsFolder + program, operation},
		Stdin: bytes.NewReader(encoded),
	}, err
}

// ask has a program do an operation in the workspace.
func (w *workspace) ask(ctx context.Context, program, operation string, arguments object) (*reply, error) {
	command, err := programCommand(program, operation, arguments)
	if err != nil {
		return nil, err
	}
	return w.converse(ctx, command)
}

func (w *workspace) converse(ctx context.Context, command glovebox.Command) (answered *reply, _ error) {
	err := w.use(ctx, timeLeft(ctx, w.call), func() (err error) {
		answered, err = converse(ctx, w.call, w.sandbox.Start, command)
		return err
	})
	return answered, err
}

// planInWorkspace plans a call that is one operation of a program, on the call's arguments.
func (r *Runner) planInWorkspace(ctx context.Context, c *call.Call, program, operation, pathArgument string) (*call.Plan, error) {
	arguments := maps.Clone(c.Arguments)
	if c.Arguments[pathArgument] != nil {
		clean, err := workspacePath(c, pathArgument)
		if err != nil {
			return nil, err
		}
		arguments[pathArgument] = clean
	}
	w, err := r.enter(ctx, c)
	if err != nil {
		return nil, err
	}
	return &call.Plan{TaskID: w.TaskID, Do: func(ctx context.Context) (*call.Result, error) {
		answered, err := w.ask(ctx, program, operation, arguments)
		if err != nil {
			return nil, err
		}
		return answered.result(), nil
	}}, nil
}

func fileCall(program, operation string) preparer {
	return func(r *Runner, ctx context.Context, c *call.Call) (*call.Plan, error) {
		return r.planInWorkspace(ctx, c, program, operation, "path")
	}
}

func (r *Runner) prepareWrite(ctx context.Context, c *call.Call) (*call.Plan, error) {
	if _, err := filePath(c, "path"); err != nil {
		return nil, err
	}
	return r.planInWorkspace(ctx, c, filesProgram, "write", "path")
}
