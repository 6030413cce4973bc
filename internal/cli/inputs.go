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
	size int64
}

// findInputs expands the --input arguments, and tells skip of what it leaves out.
func findInputs(arguments []string, skip func(path, reason string)) ([]input, error) {
	var all []input
	// Two arguments can collide only in the first part of their names.
	owners := map[string]string{}
	for _, argument := range arguments {
		info, err := os.Stat(argument)
		if err != nil {
			return nil, explainMissingInput(argument, err)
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
			found, err := findInFolder(argument, name, skip)
			if err != nil {
				return nil, fmt.Errorf("--input %s: %w", argument, err)
			}
			all = append(all, found...)
		case info.Mode().IsRegular():
			all = append(all, input{name, argument, info.Size()})
		default:
			all = append(all, input{name, argument, -1})
		}
	}
	for _, in := range all {
		if !utf8.ValidString(in.name) {
			return nil, fmt.Errorf("--input: the name of %s is not UTF-8; rename it", in.path)
		}
	}
	return all, nil
}

func explainMissingInput(argument string, err error) error {
	if i := strings.LastIndexByte(argument, ':'); i > 0 && i < len(argument)-1 {
		if _, err := os.Stat(argument[:i]); err == nil {
			return fmt.Errorf("--input %s: labels are not supported yet; without %q the file goes in unlabelled", argument, argument[i:])
		}
	}
	return fmt.Errorf("--input: %w", err)
}

// findInFolder follows a link only to a file in the same folder: a link in a
// downloaded project must not hand the sandbox one of the user's other files.
func findInFolder(folder, name string, skip func(path, reason string)) ([]input, error) {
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
			found = append(found, input{path.Join(name, relative), local, info.Size()})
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
		inline = append(inline, &glovebox.Input{Name: in.name, Content: content})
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
