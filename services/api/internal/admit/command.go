package admit

import (
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/fault"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

const (
	// maxArgumentBytes bounds a command's arguments and environment together.
	maxArgumentBytes = 1 << 20
	// maxStringBytes is the longest argument or NAME=value that execve takes.
	maxStringBytes = 128<<10 - 1
	// maxStrings keeps the pointers to them, which execve also counts, within its limit.
	maxStrings = 1 << 16
	// maxNameBytes is the longest file name that Linux takes.
	maxNameBytes = 255
)

// Command checks what a run hands to execve.
func Command(req *v1.CreateRunRequest) error {
	if len(req.Command) == 0 || req.Command[0] == "" {
		return fault.Invalid("command", "must start with the name of a program")
	}
	if strings.ContainsRune(req.Cwd, 0) {
		return fault.Invalid("cwd", "must not hold a NUL byte")
	}
	total, err := envBytes(req.Env)
	if err != nil {
		return err
	}
	for i, argument := range req.Command {
		if problem := stringProblem(argument, len(argument)); problem != "" {
			return fault.Invalid(fmt.Sprintf("command[%d]", i), "%s", problem)
		}
		total += len(argument) + 1
	}
	return checkTotal("command", total, len(req.Command)+len(req.Env))
}

// Env checks environment variables.
func Env(env map[string]string) error {
	_, err := envBytes(env)
	return err
}

func envBytes(env map[string]string) (total int, err error) {
	for name, value := range env {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			return 0, fault.Invalid("env", "%.64q is not a variable's name: it must not be empty, or hold = or a NUL byte", name)
		}
		size := len(name) + len("=") + len(value)
		if problem := stringProblem(value, size); problem != "" {
			return 0, fault.Invalid(fmt.Sprintf("env[%.64q]", name), "%s", problem)
		}
		total += size + 1
	}
	return total, checkTotal("env", total, len(env))
}

func stringProblem(text string, size int) string {
	if size > maxStringBytes {
		return fmt.Sprintf("is %d bytes, and Linux takes at most %d; pass it as an input or on standard input", size, maxStringBytes)
	}
	if strings.ContainsRune(text, 0) {
		return "must not hold a NUL byte"
	}
	return ""
}

func checkTotal(field string, bytes, count int) error {
	if bytes > maxArgumentBytes {
		return fault.Invalid(field, "arguments and environment take %d bytes, and the limit is 1 MiB; pass large data as an input or on standard input", bytes)
	}
	if count > maxStrings {
		return fault.Invalid(field, "there are %d arguments and variables, and the limit is %d", count, maxStrings)
	}
	return nil
}

// InLiveSandbox refuses the fields of a run that only describe a new sandbox.
func InLiveSandbox(req *v1.CreateRunRequest) error {
	for _, field := range [...]struct {
		name string
		set  bool
	}{
		{"trust", req.Trust != ""}, {"isolation", req.Isolation != ""}, {"template", req.Template != ""},
		{"policy", req.Policy != ""}, {"policy_name", req.PolicyName != ""}, {"task_id", req.TaskId != ""}, {"cpus", req.Cpus != 0},
		{"memory_mib", req.MemoryMib != 0}, {"disk_mib", req.DiskMib != 0},
		{"max_processes", req.MaxProcesses != 0}, {"inputs", len(req.Inputs) > 0}, {"volumes", len(req.Volumes) > 0},
	} {
		if field.set {
			return fault.Invalid(field.name, "describes a new sandbox, so it cannot go with sandbox_id")
		}
	}
	return nil
}

// InputName checks the name of a file under /inputs, which came in field.
func InputName(field, name string) error {
	if name == "." || !fs.ValidPath(name) || strings.ContainsRune(name, 0) {
		return fault.Invalid(field, "%.64q must be a relative path such as data/q1.csv, without . or .. or an empty part", name)
	}
	for part := range strings.SplitSeq(name, "/") {
		if len(part) > maxNameBytes {
			return fault.Invalid(field, "each part of the path must be at most %d bytes", maxNameBytes)
		}
	}
	return nil
}

// InputNames checks that the inputs of a request can all be placed.
func InputNames(inputs []*v1.Input) error {
	// isFile is true for each input's name, and false for the folders above it.
	isFile := map[string]bool{}
	for i, input := range inputs {
		field, name := fmt.Sprintf("inputs[%d].name", i), input.GetName()
		if err := InputName(field, name); err != nil {
			return err
		}
		if _, taken := isFile[name]; taken {
			return fault.Invalid(field, "%.64q is already the name of an input or of its folder", name)
		}
		isFile[name] = true
		for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
			if isFile[folder] {
				return fault.Invalid(field, "%.64q is an input, so it cannot be a folder too", folder)
			}
			isFile[folder] = false
		}
	}
	return nil
}
