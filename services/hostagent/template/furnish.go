package template

import (
	"archive/tar"
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/layer"
	"github.com/glovebox-dev/glovebox/internal/manifest"
	"github.com/glovebox-dev/glovebox/internal/rootfs"
)

// seededFolders are scratch folders, which a mount hides. What an image has in them is copied in when a sandbox starts.
var seededFolders = []string{"workspace", "home/user", "tmp"}

// furnish gives an image what the runtimes need, and moves what their mounts
// would hide into an archive at seedPath. It reports whether there was any such thing.
func furnish(tree layer.Tree, m manifest.Manifest, seedPath string) (seeded bool, err error) {
	hidden := []string{"inputs", "outputs", "proc", "sys", "dev", channel.KitPath[1:]}
	if !m.Unfinished {
		hidden = append(hidden, "tmp")
	}
	for _, name := range hidden {
		if err := os.RemoveAll(path.Join(tree.Root, name)); err != nil {
			return false, err
		}
	}
	for _, name := range slices.Concat(hidden, []string{"etc", "home"}, seededFolders) {
		if err := realFolder(path.Join(tree.Root, name)); err != nil {
			return false, err
		}
	}
	if err := errors.Join(os.Chmod(path.Join(tree.Root, "tmp"), fs.ModeSticky|0o777), writeSystemFiles(tree, m)); err != nil {
		return false, err
	}
	if _, err := tree.MakeFolder(m.WorkDir); err != nil {
		return false, &layer.Error{Reason: "WORKDIR " + m.WorkDir + " is not a folder"}
	}
	return packSeed(tree, seedPath)
}

// realFolder replaces anything else at a path whose parent is a real folder.
func realFolder(folder string) error {
	if info, err := os.Lstat(folder); err == nil && info.IsDir() {
		return os.Chmod(folder, info.Mode()|0o555)
	}
	return errors.Join(os.RemoveAll(folder), os.Mkdir(folder, 0o755), os.Chmod(folder, 0o755))
}

func writeSystemFiles(tree layer.Tree, m manifest.Manifest) error {
	files := map[string]string{channel.GuestPath[1:]: "", rootfs.SystemBundlePath[1:]: ""}
	for _, name := range []string{"etc/hostname", "etc/hosts", "etc/resolv.conf"} {
		files[name] = baseRecipe.write[name]
	}
	if info, err := os.Lstat(path.Join(tree.Root, "etc/apt")); err == nil && info.IsDir() {
		files[aptSettingsFile] = baseRecipe.write[aptSettingsFile]
	}
	// A step that runs as root may be about to make a user of that name or number.
	withUser := !m.Unfinished || m.User != "" && !m.AsRoot()
	for name, lines := range map[string][2]string{
		layer.Passwd: {"root:x:0:0::/root:/bin/sh", "user:x:1000:1000::/home/user:/bin/sh"},
		layer.Group:  {"root:x:0:", "user:x:1000:"},
	} {
		accounts := tree.Accounts(name)
		for i, line := range lines {
			fields := strings.Split(line, ":")
			if (i == 0 || withUser) && !slices.ContainsFunc(accounts, func(account []string) bool { return account[layer.NameField] == fields[layer.NameField] }) {
				accounts = append(accounts, fields)
			}
		}
		files[name] = joinAccounts(accounts)
	}
	return writeFiles(tree, files)
}

func joinAccounts(accounts [][]string) string {
	var text strings.Builder
	for _, fields := range accounts {
		text.WriteString(strings.Join(fields, ":") + "\n")
	}
	return text.String()
}

// writeFiles replaces files as a layer would, so no link leads it astray and no shared file is written.
func writeFiles(tree layer.Tree, files map[string]string) error {
	var buffer bytes.Buffer
	archive := tar.NewWriter(&buffer)
	for name, text := range files {
		if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(text))}); err != nil {
			return err
		}
		if _, err := archive.Write([]byte(text)); err != nil {
			return err
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	return tree.Apply(layer.NewReader(&buffer, layer.Size{Bytes: 1 << 30, Entries: 1 << 10}))
}

func packSeed(tree layer.Tree, seedPath string) (seeded bool, err error) {
	file, err := os.OpenFile(seedPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return false, err
	}
	defer file.Close()
	packer := layer.NewPacker(file, tree.Root)
	for _, name := range seededFolders {
		folder := path.Join(tree.Root, name)
		entries, err := os.ReadDir(folder)
		if err := errors.Join(err, packer.AddBelow(name)); err != nil {
			return false, err
		}
		for _, entry := range entries {
			if err := os.RemoveAll(path.Join(folder, entry.Name())); err != nil {
				return false, err
			}
			seeded = true
		}
	}
	return seeded, packer.Close()
}

// adopt gives the account and the files of an image's USER the ids of `user`.
func adopt(tree layer.Tree, user string) error {
	owner, err := tree.Owner(user)
	if err != nil {
		return &layer.Error{Reason: "USER " + err.Error()}
	}
	// Root's own files stay root's, also where the user has root's group.
	mapped := func(id, from int) int {
		if id == from && id != 0 {
			return channel.UserID
		}
		return id
	}
	err = layer.Walk(tree.Root, ".", func(name string, info fs.FileInfo) error {
		uid, gid := ownerOf(info)
		newUID, newGID := mapped(uid, owner.UID), mapped(gid, owner.GID)
		// Images that may run under any id grant access through root's group.
		if owner.GID == 0 && gid == 0 && info.Mode()&fs.ModeSymlink == 0 && (info.Mode().Perm()>>3)&^info.Mode().Perm()&0o7 != 0 {
			newGID = channel.UserID
		}
		if newUID == uid && newGID == gid {
			return nil
		}
		return os.Lchown(path.Join(tree.Root, name), newUID, newGID)
	})
	if err != nil {
		return err
	}
	passwd, group := tree.Accounts(layer.Passwd), tree.Accounts(layer.Group)
	renumber := func(accounts [][]string, field, from int) {
		for _, account := range accounts {
			if id, err := strconv.Atoi(account[field]); err == nil {
				account[field] = strconv.Itoa(mapped(id, from))
			}
		}
	}
	renumber(passwd, layer.IDField, owner.UID)
	renumber(passwd, layer.GroupField, owner.GID)
	renumber(group, layer.IDField, owner.GID)
	return writeFiles(tree, map[string]string{layer.Passwd: joinAccounts(passwd), layer.Group: joinAccounts(group)})
}

// homeOf returns an adopted user's home if the image has it, since programs look there for what it installed.
func homeOf(tree layer.Tree, user string) string {
	name, _, _ := strings.Cut(user, ":")
	owner, _ := tree.Owner(name)
	if owner.Home == "" {
		owner, _ = tree.Owner(strconv.Itoa(channel.UserID)) // It was given by a number, which has changed.
	}
	located, err := tree.Locate(path.Clean("/" + owner.Home))
	if err != nil || !path.IsAbs(owner.Home) || strings.ContainsRune(owner.Home, 0) {
		return ""
	}
	if info, err := os.Lstat(located); err == nil && info.IsDir() {
		if uid, _ := ownerOf(info); uid == channel.UserID {
			return owner.Home
		}
	}
	return ""
}

func ownerOf(info fs.FileInfo) (uid, gid int) {
	stat := info.Sys().(*syscall.Stat_t)
	return int(stat.Uid), int(stat.Gid)
}
