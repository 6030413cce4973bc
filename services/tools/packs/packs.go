// Package packs holds the built-in packs, as FAMILY/NAME/pack.yaml.
package packs

import (
	"embed"
	"io/fs"
	"path"
	"slices"
	"strings"
)

//go:embed */*
var embedded embed.FS

// lender is the family whose files others borrow.
const lender = "browser"

// borrowed lists, by family, the lender's files that its programs import.
var borrowed = map[string][]string{
	"vision":    {"exchange.py", "programs.py", "devtools.py", "tabs.py", "page.py", "page.js", "capture.py", "gestures.py"},
	"documents": {"exchange.py", "programs.py", "devtools.py", "tabs.py", "page.py", "page.js", "capture.py"},
}

// FS has a folder for each family. What a family borrows lies beside its own files, and so is part of its packs' digests.
var FS fs.ReadDirFS = lending{}

type lending struct{}

func (lending) Open(name string) (fs.File, error) {
	if family, file, _ := strings.Cut(name, "/"); slices.Contains(borrowed[family], file) {
		name = path.Join(lender, file)
	}
	return embedded.Open(name)
}

func (lending) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := embedded.ReadDir(name)
	if err != nil {
		return nil, err
	}
	for _, file := range borrowed[name] {
		info, err := fs.Stat(embedded, path.Join(lender, file))
		if err != nil {
			return nil, err
		}
		entries = append(entries, fs.FileInfoToDirEntry(info))
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, nil
}
