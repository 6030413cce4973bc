package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/glovebox-dev/glovebox/internal/ids"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
)

const (
	// Inputs travel inside the request while they stay within both of these.
	maxInlineBytes  = 8 << 20
	maxInlineInputs = 256
)

// input is a local file that a sandbox is to find at /inputs/name.
type input struct {
	name, path string
	// size is negative for a pipe or a device.
	size  int64
	label string
}

// findInputs expands the --input arguments, and tells skip of what it leaves out.
func findInputs(arguments []string, skip func(path, reason string)) ([]input, error) {
	var all []input
	// Two arguments can collide only in the first part of their names.
	owners := map[string]string{}
	for _, argument := range arguments {
		argument, label, err := splitLabel(argument)
		if err != nil {
			return nil, err
		}
		info, err := os.Stat(argument)
		if err != nil {
			return nil, fmt.Errorf("--input: %w", err)
		}
		absolute, err := filepath.Abs(argument)
		if err != nil {
			return nil, err
		}
		name := filepath.Base(absolute)
		if other, taken := owners[name]; taken {
			return nil, fmt.Errorf("--input %s and --input %s would both be /inputs/%s; rename one, or pass a folder that holds both", other, argument, name)
		}
		owners[name] = argument
		switch {
		case name == "/":
			return nil, errors.New("--input /: name a folder below the root")
		case info.IsDir():
			found, err := findInFolder(argument, name, label, skip)
			if err != nil {
				return nil, fmt.Errorf("--input %s: %w", argument, err)
			}
			all = append(all, found...)
		case info.Mode().IsRegular():
			all = append(all, input{name, argument, info.Size(), label})
		default:
			all = append(all, input{name, argument, -1, label})
		}
	}
	for _, in := range all {
		if !utf8.ValidString(in.name) {
			return nil, fmt.Errorf("--input: the name of %s is not UTF-8; rename it", in.path)
		}
	}
	return all, nil
}

// splitLabel takes FILE:LABEL apart. A file whose own name has a colon is taken
// whole, unless both readings name a file: guessing could drop a label.
func splitLabel(argument string) (file, label string, err error) {
	i := strings.LastIndexByte(argument, ':')
	if i <= 0 || strings.Contains(argument[i:], "/") {
		return argument, "", nil
	}
	file, label = argument[:i], strings.ToLower(argument[i+1:])
	switch whole, part := exists(argument), exists(file); {
	case whole && part:
		return "", "", fmt.Errorf("--input %s could be that file, or %s with a label; rename one of them", argument, file)
	case whole || !part:
		return argument, "", nil
	case label == "":
		return "", "", fmt.Errorf("--input %s: the label is empty; give one, or leave out the colon", argument)
	}
	return file, label, nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// splitStored takes the ids of stored inputs, each with a label or without, from among the --input arguments.
func splitStored(arguments []string) (local []string, stored []*glovebox.Input) {
	for _, argument := range arguments {
		if id, label, labelled := strings.Cut(argument, ":"); ids.Input.Valid(id) && (label != "" || !labelled) {
			stored = append(stored, &glovebox.Input{InputId: id, Label: strings.ToLower(label)})
		} else {
			local = append(local, argument)
		}
	}
	return local, stored
}

// findInFolder follows a link only to a file in the same folder: a link in a
// downloaded project must not hand the sandbox one of the user's other files.
func findInFolder(folder, name, label string, skip func(path, reason string)) ([]input, error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	var found []input
	err = fs.WalkDir(root.FS(), ".", func(relative string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		local := folder + "/" + relative
		switch info, err := root.Stat(relative); {
		case err == nil && info.Mode().IsRegular():
			found = append(found, input{path.Join(name, relative), local, info.Size(), label})
		case entry.Type() == fs.ModeSymlink:
			skip(local, "it is a link, but not to a file in that folder")
		case err != nil:
			return err
		default:
			skip(local, "it is not a regular file")
		}
		return nil
	})
	if err == nil && len(found) == 0 {
		skip(folder, "it holds no file")
	}
	return found, err
}

// readInline returns the inputs' contents if they fit in a request.
func readInline(inputs []input) (inline []*glovebox.Input, fits bool, err error) {
	var total int64
	for _, in := range inputs {
		if total += in.size; in.size < 0 || total > maxInlineBytes || len(inputs) > maxInlineInputs {
			return nil, false, nil
		}
	}
	room := int64(maxInlineBytes)
	for _, in := range inputs {
		// A file can hold more than its size said: it may be growing, or lie in /proc.
		content, err := readAtMost(in.path, room+1)
		if err != nil {
			return nil, false, fmt.Errorf("--input: %w", err)
		}
		if room -= int64(len(content)); room < 0 {
			return nil, false, nil
		}
		inline = append(inline, &glovebox.Input{Name: in.name, Content: content, Label: in.label})
	}
	return inline, true, nil
}

func readAtMost(path string, n int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, n))
}
