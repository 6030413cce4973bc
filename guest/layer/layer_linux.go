// Package layer is the mode of the guest program that moves a template's files
// in and out of a sandbox. It runs as an ordinary command, confined like any other.
//
//	layer mark                 note how the files are now
//	layer diff                 write what has changed since as a layer, and mark again
//	layer add DEST [OWNER]     unpack standard input into the folder DEST, or its one file as DEST
package layer

import (
	"archive/tar"
	"errors"
	"io"
	"math"
	"os"
	"path"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/layer"
)

// Mode is the first argument of the guest program for this.
const Mode = "layer"

// Run does what its arguments say.
func Run(args []string) error {
	switch {
	case len(args) == 1 && args[0] == "mark":
		return diff("/", markPath, nil)
	case len(args) == 1 && args[0] == "diff":
		return diff("/", markPath, os.Stdout)
	case len(args) == 2 && args[0] == "add":
		return add(args[1], "", os.Stdin)
	case len(args) == 3 && args[0] == "add":
		return add(args[1], args[2], os.Stdin)
	}
	return errors.New("layer takes mark, diff, or add DEST [OWNER]")
}

func add(dest, ownerName string, archive io.Reader) (err error) {
	tree := layer.Tree{Root: "/", Merge: true}
	var owner layer.Owner
	if ownerName != "" {
		if owner, err = tree.Owner(ownerName); err != nil {
			return err
		}
	}
	info, missing := os.Stat(dest)
	intoFolder := strings.HasSuffix(dest, "/") || missing == nil && info.IsDir()
	if intoFolder && missing != nil {
		folder, err := tree.MakeFolder(dest)
		if err == nil && ownerName != "" {
			err = os.Chown(folder, owner.UID, owner.GID)
		}
		if err != nil {
			return err
		}
	}
	tree.Adjust = func(entry *tar.Header) {
		if intoFolder {
			entry.Name = path.Join(dest, entry.Name)
		} else {
			entry.Name = dest
		}
		if entry.Typeflag == tar.TypeLink {
			entry.Linkname = path.Join(dest, entry.Linkname)
		}
		if ownerName != "" {
			entry.Uid, entry.Gid = owner.UID, owner.GID
		}
	}
	// The sandbox's own limits bound it.
	return tree.Apply(layer.NewReader(archive, layer.Size{Bytes: math.MaxInt64 / 4, Entries: math.MaxInt64}))
}
