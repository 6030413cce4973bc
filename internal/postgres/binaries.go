package postgres

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
)

// InstallCommand installs the server on Debian and Ubuntu.
const InstallCommand = "sudo apt-get install --no-install-recommends postgresql"

var versionLine = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// installed maps each major version on this machine to the folder of its programs.
func installed() map[int]string {
	candidates, _ := filepath.Glob("/usr/lib/postgresql/*/bin/postgres")
	if path, err := exec.LookPath("postgres"); err == nil {
		if path, err = filepath.EvalSymlinks(path); err == nil {
			candidates = append(candidates, path)
		}
	}
	found := map[int]string{}
	for _, path := range candidates {
		bin := filepath.Dir(path)
		if _, err := os.Stat(filepath.Join(bin, "initdb")); err != nil {
			continue
		}
		out, _ := exec.Command(path, "--version").Output()
		if match := versionLine.FindSubmatch(out); match != nil {
			major, _ := strconv.Atoi(string(match[1]))
			if found[major] == "" {
				found[major] = bin
			}
		}
	}
	return found
}

// findBinaries returns the folder of that major version's programs, or of the newest for 0.
func findBinaries(major int) (string, error) {
	found := installed()
	versions := slices.Sorted(maps.Keys(found))
	switch {
	case major != 0 && found[major] == "":
		return "", fmt.Errorf("the data folder was made by PostgreSQL %d, and this machine has %v: run `%s-%d`, or convert the folder with pg_upgrade",
			major, versions, InstallCommand, major)
	case major != 0:
		return found[major], nil
	case len(versions) == 0:
		return "", errors.New("the PostgreSQL server is not installed: run `" + InstallCommand + "`")
	}
	return found[slices.Max(versions)], nil
}

// Find returns the folder of the programs that a new cluster would use.
func Find() (string, error) { return findBinaries(0) }
