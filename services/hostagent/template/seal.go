package template

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// seal removes from a tree all that could lend privilege (setuid and setgid
// bits, device nodes) or join two sandboxes (pipes, sockets), and returns the
// digest of env and what is left: names, modes, owners, link targets and
// bytes. Times are kept, since Python's bytecode depends on them, but not hashed.
func seal(ctx context.Context, root string, env []string) (string, error) {
	digest := sha256.New()
	fmt.Fprintf(digest, "%q\n", env)
	buffer := make([]byte, 128<<10)
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		mode := info.Mode() &^ (fs.ModeSetuid | fs.ModeSetgid)
		var content string
		switch mode.Type() {
		case fs.ModeDir:
		case fs.ModeSymlink:
			content, err = os.Readlink(path)
		case 0:
			content, err = hashFile(path, buffer)
		default:
			return os.Remove(path)
		}
		if err == nil && mode != info.Mode() {
			err = os.Chmod(path, mode)
		}
		owner := info.Sys().(*syscall.Stat_t)
		fmt.Fprintf(digest, "%q %o %d:%d %q\n", path[len(root):], mode, owner.Uid, owner.Gid, content)
		return err
	})
	return hex.EncodeToString(digest.Sum(nil)), err
}

func hashFile(path string, buffer []byte) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	digest := sha256.New()
	// The wrapper hides File.WriteTo, which would allocate a buffer for each file.
	_, err = io.CopyBuffer(digest, struct{ io.Reader }{file}, buffer)
	return hex.EncodeToString(digest.Sum(nil)), err
}
