package template

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
)

var (
	credentials   = regexp.MustCompile(`://[^/\s]*@`)
	sourceOptions = regexp.MustCompile(`(?m) +\[[^\]]*signed-by=[^\]]*\]|^Signed-By:.*\n`)
)

func withoutCredentials(text string) string { return credentials.ReplaceAllString(text, "://") }

// finish turns the tree that mmdebstrap left in dir into the recipe's image.
// It works through an [os.Root], so no link in the tree leads it onto the host.
func (r recipe) finish(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()

	for _, pattern := range r.remove {
		names, err := fs.Glob(root.FS(), pattern)
		if err != nil {
			return err
		}
		for _, name := range names {
			if err := root.RemoveAll(name); err != nil {
				return err
			}
		}
	}
	for _, name := range r.empty {
		if err := errors.Join(root.RemoveAll(name), makeFolder(root, name)); err != nil {
			return err
		}
	}
	if err := root.Chmod("tmp", fs.ModeSticky|0o777); err != nil {
		return err
	}
	for name, text := range r.write {
		if err := replaceFile(root, name, text); err != nil {
			return err
		}
	}
	for name, text := range r.extend {
		old, err := root.ReadFile(name)
		if errors.Is(err, fs.ErrNotExist) {
			continue // The shadow files come only with some packages.
		} else if err != nil {
			return err
		}
		if err := root.WriteFile(name, append(old, text...), 0o644); err != nil {
			return err
		}
	}
	return scrubSources(root)
}

// scrubSources keeps the mirror's address for apt inside a sandbox, but not
// the machine's login to it or the path of the machine's keyring.
func scrubSources(root *os.Root) error {
	// The place and the format vary with mmdebstrap's version and arguments.
	return fs.WalkDir(root.FS(), "etc/apt", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.HasPrefix(name, "etc/apt/sources.list") {
			return err
		}
		sources, err := root.ReadFile(name)
		if err != nil {
			return err
		}
		return replaceFile(root, name, withoutCredentials(sourceOptions.ReplaceAllString(string(sources), "")))
	})
}

func makeFolder(root *os.Root, name string) error {
	if err := root.MkdirAll(name, 0o755); err != nil {
		return err
	}
	return root.Chmod(name, 0o755)
}

func replaceFile(root *os.Root, name, text string) error {
	if err := errors.Join(makeFolder(root, path.Dir(name)), root.RemoveAll(name)); err != nil {
		return err
	}
	if err := root.WriteFile(name, []byte(text), 0o644); err != nil {
		return err
	}
	return root.Chmod(name, 0o644)
}
