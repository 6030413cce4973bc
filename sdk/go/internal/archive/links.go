package archive

import (
	"errors"
	"io/fs"
	"path"
	"strings"
	"syscall"
)

const reasonOutward refusal = "it is a link that may lead outside the folder"

// placeHardLink links only to a regular file from the same archive. An older
// file may have another name outside, and a symbolic link means something else
// in another folder.
func (u *unpacker) placeHardLink(name, target string) error {
	target, local := localName(target)
	if local && u.files[target] {
		if info, err := u.root.Lstat(target); err == nil && info.Mode().IsRegular() {
			return u.placeFile(name, func(temporary string) error { return u.root.Link(target, temporary) })
		}
	}
	return refusal("it is a hard link to something that is not a file of this copy")
}

func (u *unpacker) placeLink(name, target string) error {
	if !climbsWithin(name, target) {
		return reasonOutward
	}
	err := u.replace(name, func(temporary string) error {
		if err := u.root.Symlink(target, temporary); err != nil {
			return err
		}
		if !u.staysInside(temporary) {
			return reasonOutward
		}
		return nil
	})
	if err == nil {
		u.links = append(u.links, name)
	}
	return err
}

// climbsWithin reports whether a link's target is relative and has `..` only at
// its start, no more often than the link is deep. Those steps climb real
// folders. A later `..` could follow another link, perhaps one of a later copy.
func climbsWithin(name, target string) bool {
	if target == "" || path.IsAbs(target) {
		return false
	}
	depth := strings.Count(name, "/")
	for step := range strings.SplitSeq(target, "/") {
		switch step {
		case "", ".":
		case "..":
			if depth--; depth < 0 {
				return false
			}
		default:
			depth = 0
		}
	}
	return true
}

// staysInside follows a link on disk, where it may meet links that were there
// before. A chain too long for the root to follow counts as leaving.
func (u *unpacker) staysInside(link string) bool {
	_, err := u.root.Stat(link)
	return err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// recheckLinks removes links that led nowhere when they were made, and that a
// later entry joined to an older link to the outside.
func (u *unpacker) recheckLinks() error {
	var failures error
	for _, name := range u.links {
		if !u.staysInside(name) {
			failures = errors.Join(failures, u.root.Remove(name))
			u.skipped = append(u.skipped, Skipped{name, string(reasonOutward)})
		}
	}
	return failures
}
