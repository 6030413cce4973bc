package cli

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/spf13/cobra"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
)

// place is one side of a copy.
type place struct {
	// sandbox is empty for this machine.
	sandbox, path string
}

// parsePlace reads ID:PATH as scp reads a host: a slash before the colon makes the name local.
func parsePlace(text string) place {
	id, rest, found := strings.Cut(text, ":")
	switch {
	case !found || id == "" || strings.Contains(id, "/"):
		return place{path: text}
	case rest == "":
		return place{id, "."}
	}
	return place{id, rest}
}

// inside returns where source lands in an existing folder. The name comes from
// the command line, never from the sandbox. As with cp, `a/.` means a's contents.
func inside(folder, source string) string {
	switch name := path.Base(source); name {
	case ".", "..", "/":
		return folder
	default:
		return strings.TrimSuffix(folder, "/") + "/" + name
	}
}

func cpCommand() *cobra.Command {
	var user string
	var maxSize size
	operands := []operand{{name: "SRC", complete: places}, {name: "DST", complete: places}}
	cmd := leaf("cp", "Copy a file or folder into or out of a sandbox", operands, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		from, to := parsePlace(args[0]), parsePlace(args[1])
		if (from.sandbox == "") == (to.sandbox == "") {
			return usagef("exactly one side must be ID:PATH; write a local name that has a colon as ./NAME")
		}
		for _, side := range []place{from, to} {
			// The local shell leaves this tilde alone, and the sandbox would make a folder of that name.
			if side.sandbox != "" && strings.HasPrefix(side.path+"/", "~/") {
				return usagef("~ is not expanded in a sandbox; the home folder is /home/user")
			}
		}
		if wantsJSON(cmd) && to == (place{path: "-"}) {
			return usagef("--json and - both need standard output; drop one")
		}
		if maxSize > 0 && from.sandbox == "" {
			return usagef("--max-size goes only with a copy out of a sandbox")
		}
		bar := newProgress("copied")
		c := copier{
			cmd:     cmd,
			sandbox: client.Sandbox(from.sandbox + to.sandbox).As(user),
			bar:     bar,
			options: glovebox.CopyOptions{Progress: bar.update, MaxBytes: int64(maxSize) << 20},
		}
		transfer := c.download
		if to.sandbox != "" {
			transfer = c.upload
		}
		copied, err := transfer(from.path, to.path)
		bar.clear()
		if err != nil {
			return err
		}
		for _, skipped := range copied.Skipped {
			warn(cmd, "skipped %s: %s", skipped.Path, skipped.Reason)
		}
		return printBrief(cmd, copied.Info, "")
	})
	cmd.Long = `Copy a file or folder into or out of a sandbox. One side is ID:PATH, where a
relative path starts at /workspace. The other is local, or - for standard input
or output.

If DST is an existing folder, SRC lands inside it; SRC/. copies only its contents.
Links that would lead out of a downloaded folder are skipped.`
	cmd.Example = `  glovebox sandbox cp ./project "$id":
  glovebox sandbox cp "$id":report.pdf .
  glovebox sandbox cp "$id":log.txt - | grep ERROR`
	userFlag(cmd, &user)
	cmd.Flags().Var(&maxSize, "max-size", "fail a download that is larger than this, such as 100MiB")
	return cmd
}

type copier struct {
	cmd     *cobra.Command
	sandbox *glovebox.Sandbox
	bar     *progress
	options glovebox.CopyOptions
}

func oneFile(info *fileInfo, err error) (*glovebox.Copied, error) {
	return &glovebox.Copied{Info: info}, err
}

func (c copier) upload(local, remote string) (*glovebox.Copied, error) {
	ctx := c.cmd.Context()
	intoFolder, err := isFolder(c.cmd, c.sandbox, remote)
	if err != nil {
		return nil, err
	}
	if local == "-" {
		if intoFolder || strings.HasSuffix(remote, "/") {
			return nil, fmt.Errorf("%s is a folder; standard input needs a file name", remote)
		}
		c.bar.enabled = c.bar.enabled && !isTerminal(os.Stdin)
		return oneFile(c.sandbox.WriteFile(ctx, remote, io.TeeReader(os.Stdin, &progressWriter{bar: c.bar}), 0))
	}
	info, err := os.Stat(local)
	if err != nil {
		return nil, err
	}
	// The sandbox makes a file's parents, so a final slash can name a new folder.
	if intoFolder || !info.IsDir() && strings.HasSuffix(remote, "/") {
		remote = inside(remote, local)
	}
	if info.IsDir() {
		return c.sandbox.UploadFolder(ctx, local, remote, c.options)
	}
	return oneFile(c.sandbox.UploadFile(ctx, local, remote, c.options))
}

func (c copier) download(remote, local string) (copied *glovebox.Copied, err error) {
	folder, err := isFolder(c.cmd, c.sandbox, remote)
	if err != nil {
		return nil, err
	}
	if local == "-" {
		if folder {
			return nil, fmt.Errorf("%s is a folder; name a local folder to copy it to", remote)
		}
		return oneFile(c.print(remote))
	}
	if local, err = downloadTarget(remote, local, folder); err != nil {
		return nil, err
	}
	// An interrupted download still has a partial file to remove.
	err = interruptible(c.cmd.Context(), func(ctx context.Context) error {
		if folder {
			copied, err = c.sandbox.DownloadFolder(ctx, remote, local, c.options)
		} else {
			copied, err = oneFile(c.sandbox.DownloadFile(ctx, remote, local, c.options))
		}
		return err
	})
	return copied, err
}

func downloadTarget(remote, local string, folder bool) (string, error) {
	if info, err := os.Stat(local); err != nil || !info.IsDir() {
		if !folder && strings.HasSuffix(local, "/") {
			return "", fmt.Errorf("%s is not an existing folder; make it first", local)
		}
		return local, nil
	}
	target := inside(local, remote)
	if info, err := os.Lstat(target); err == nil && folder && target != local && info.Mode().Type() == fs.ModeSymlink {
		return "", fmt.Errorf("%s is a link; remove it, or name it as DST to copy through it", target)
	}
	return target, nil
}

func (c copier) print(remote string) (*fileInfo, error) {
	file, err := c.sandbox.Open(c.cmd.Context(), remote)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	c.bar.enabled = c.bar.enabled && !isTerminal(os.Stdout)
	out := io.MultiWriter(os.Stdout, &progressWriter{bar: c.bar, total: int64(file.Info.GetSize())})
	if c.options.MaxBytes == 0 {
		_, err = io.Copy(out, file)
		return file.Info, err
	}
	if _, err := io.Copy(out, io.LimitReader(file, c.options.MaxBytes)); err != nil {
		return nil, err
	}
	more, err := io.Copy(io.Discard, io.LimitReader(file, 1))
	if more > 0 {
		err = fmt.Errorf("%s is larger than --max-size", remote)
	}
	return file.Info, err
}
