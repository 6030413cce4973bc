package process

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/filetree"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/rootfs"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/idrange"
)

// unpackerName is the first argument with which this program only unpacks a tree. That takes a process
// of its own in the sandbox's cgroup, since files in memory count against whoever wrote them.
const unpackerName = "glovebox-unpack"

func init() {
	if len(os.Args) != 2 || os.Args[0] != unpackerName {
		return
	}
	first, err := strconv.Atoi(os.Args[1])
	if err == nil {
		_, err = io.ReadFull(os.Stdin, make([]byte, 1)) // It comes once this process is in the cgroup.
	}
	if err == nil {
		err = filetree.Unpack(bufio.NewReader(os.NewFile(3, "tree")), os.NewFile(4, "folder"), filetree.Owners{First: first, Count: idrange.Size})
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// unpack fills a folder from one tree of the snapshot that the instance starts from, if it has one.
func (i *instance) unpack(ctx context.Context, tree, into string) error {
	if i.snapshot == "" {
		return nil
	}
	file, err := os.Open(i.snapshot + tree)
	if err != nil {
		return err
	}
	defer file.Close()
	folder, err := os.Open(into)
	if err != nil {
		return err
	}
	defer folder.Close()
	var said strings.Builder
	cmd := exec.CommandContext(ctx, "/proc/self/exe", strconv.Itoa(i.users.Host(0)))
	cmd.Args[0], cmd.Env, cmd.ExtraFiles, cmd.Stderr = unpackerName, []string{"GOMAXPROCS=1", "GOGC=20"}, []*os.File{file, folder}, &said
	begin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	if err = i.Cgroups.Admit(i.name, cmd.Process.Pid); err == nil {
		_, err = begin.Write([]byte{0})
	}
	if err = errors.Join(err, begin.Close(), cmd.Wait()); err != nil {
		return fmt.Errorf("unpack the snapshot's files: %w: %s", err, strings.TrimSpace(said.String()))
	}
	return nil
}

// checkPaths refuses restored files among which a mount or a rule would land elsewhere than in a new sandbox.
// Otherwise a link that was planted before the snapshot could lift a denial, or widen an allowlist.
func (i *instance) checkPaths(template string, rules *hostv1.FileRules) error {
	if i.snapshot == "" {
		return nil
	}
	paths := slices.Concat([]string{"/proc", "/dev", channel.KitPath}, rules.GetDeny(), rules.GetRead(), rules.GetWrite())
	for _, folder := range rootfs.ScratchFolders {
		paths = append(paths, folder.Path)
	}
	leadsTo := func(root, path string) (string, error) {
		if rest, ok := strings.CutPrefix(path, "/dev/"); ok {
			// The template has no say in /dev, of which only one folder is writable.
			if root == template || !strings.HasPrefix(path, rootfs.Shared+"/") {
				return filepath.Clean(path), nil
			}
			full, err := securejoin.SecureJoin(i.tree().Dev, rest)
			return "/dev" + strings.TrimPrefix(full, i.tree().Dev), err
		}
		full, err := securejoin.SecureJoin(root, path)
		return strings.TrimPrefix(full, root), err
	}
	for _, path := range paths {
		before, beforeErr := leadsTo(template, path)
		now, nowErr := leadsTo(i.tree().Root, path)
		if now != before || (beforeErr == nil) != (nowErr == nil) {
			return &runtime.RuleError{Reason: fmt.Sprintf("in the snapshot, a link makes %s lead elsewhere than in the template, so the sandbox's mounts and file rules cannot be enforced", path)}
		}
	}
	return nil
}
