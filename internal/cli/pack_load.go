package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/glovebox-dev/glovebox/internal/pack"
)

// loadPacks returns the packs in dirs that load and pass check. Its error has all that is wrong
// with the others, and in it one [pack.Faults] whose files are paths.
func loadPacks(dirs []string, check func(*pack.Pack) error) (packs []*pack.Pack, _ error) {
	var failures []error
	var all pack.Faults
	named, seen := map[string]string{}, map[pack.Fault]bool{}
	for _, folder := range packFolders(dirs) {
		p, err := loadPack(folder)
		if err == nil && named[p.Name] != "" {
			err = fmt.Errorf("%s already has the name %s", named[p.Name], p.Name)
		} else if err == nil {
			named[p.Name], err = folder, check(p)
		}
		faults, hasLines := errors.AsType[pack.Faults](err)
		if err == nil {
			packs = append(packs, p)
		} else if !hasLines {
			failures = append(failures, fmt.Errorf("%s: %w", folder, err))
		}
		for _, fault := range faults {
			// Each pack of a family has the faults of its file.
			if fault.File = packFile(folder, fault.File); !seen[fault] {
				seen[fault], all = true, append(all, fault)
			}
		}
	}
	if all != nil {
		failures = slices.Insert(failures, 0, error(all))
	}
	return packs, errors.Join(failures...)
}

// packFolders takes each of dirs for a pack's folder, unless it holds those. A manifest stands for its folder.
func packFolders(dirs []string) (folders []string) {
	for _, dir := range dirs {
		if filepath.Base(dir) == pack.ManifestFile {
			dir = filepath.Dir(dir)
		}
		manifests, _ := fs.Glob(os.DirFS(dir), "[^.]*/"+pack.ManifestFile)
		if _, err := os.Stat(filepath.Join(dir, pack.ManifestFile)); err == nil || manifests == nil {
			manifests = []string{pack.ManifestFile}
		}
		for _, manifest := range manifests {
			folders = append(folders, filepath.Join(dir, path.Dir(manifest)))
		}
	}
	return folders
}

// packFile returns the path of a pack's file, which may be its family's.
func packFile(folder, name string) string {
	if _, err := os.Lstat(filepath.Join(folder, name)); err != nil {
		return filepath.Join(folder, "..", name)
	}
	return filepath.Join(folder, name)
}

func loadPack(folder string) (*pack.Pack, error) {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	// The folder above may be its family's.
	files, err := pack.ReadFolder(os.DirFS(filepath.Dir(folder)), filepath.Base(folder))
	if err != nil {
		return nil, err
	}
	return pack.Load(files)
}
