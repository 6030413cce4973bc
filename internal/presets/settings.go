package presets

import (
	"cmp"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const maxFileBytes = 1 << 20

func thisMachine() machine {
	m := machine{env: os.Environ(), files: os.DirFS("/")}
	if me, err := user.Current(); err == nil && m.getenv("HOME") == "" { // systemd sets none for root.
		m.env = append(m.env, "HOME="+me.HomeDir)
	}
	m.goRoots = []string{m.getenv("GOROOT")}
	if program, err := exec.LookPath("go"); err == nil {
		if program, err = filepath.EvalSymlinks(program); err == nil {
			m.goRoots = append(m.goRoots, filepath.Dir(filepath.Dir(program)))
		}
	}
	m.goRoots = append(m.goRoots, "/usr/local/go", "/usr/lib/go")
	return m
}

// getenv ignores letter case, as npm does.
func (m machine) getenv(name string) string {
	for _, entry := range slices.Backward(m.env) {
		if key, value, _ := strings.Cut(entry, "="); strings.EqualFold(key, name) && value != "" {
			return value
		}
	}
	return ""
}

func (m machine) home(name string) string { return path.Join(m.getenv("HOME"), name) }

func (m machine) config(name string) string {
	return path.Join(cmp.Or(m.getenv("XDG_CONFIG_HOME"), m.home(".config")), name)
}

// read returns the start of a regular file, or "" if there is none.
func read(files fs.FS, name string) string {
	if files == nil {
		return ""
	}
	name = strings.TrimPrefix(path.Clean(name), "/")
	// Opening a named pipe would block.
	if info, err := fs.Stat(files, name); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := files.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	content, _ := io.ReadAll(io.LimitReader(file, maxFileBytes))
	return strings.TrimPrefix(string(content), "\ufeff")
}

// readAll returns the files that match the patterns, in order.
func readAll(files fs.FS, patterns ...string) []string {
	if files == nil {
		return nil
	}
	var contents []string
	for _, pattern := range patterns {
		names, _ := fs.Glob(files, pattern)
		for _, name := range names {
			contents = append(contents, read(files, name))
		}
	}
	return contents
}

// settings reads the `key = value` files of pip, npm and Go, later ones winning.
// Keys are "section.key" or "key", in lower case and with - for _.
func settings(contents ...string) map[string]string {
	values := map[string]string{}
	for _, content := range contents {
		section, key, depth := "", "", 0
		for line := range strings.Lines(content) {
			text := strings.TrimSpace(line)
			indent := len(line) - len(strings.TrimLeft(line, " \t"))
			switch at := strings.IndexAny(text, "=:"); {
			case text == "" || text[0] == '#' || text[0] == ';':
			case section != "" && key != "" && indent > depth:
				values[key] = strings.TrimSpace(values[key] + " " + text)
			case text[0] == '[':
				section, key = strings.Trim(text, "[]")+".", ""
			case at > 0:
				key, depth = strings.ToLower(section+strings.ReplaceAll(strings.TrimSpace(text[:at]), "_", "-")), indent
				values[key] = strings.Trim(text[at+1:], " \t\"'")
			}
		}
	}
	return values
}
