package e2b

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"connectrpc.com/connect"
	"golang.org/x/sync/singleflight"

	"github.com/glovebox-dev/glovebox/internal/channel"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

var (
	// A new folder in one of these means nothing to the system. Only root can change what they hold.
	openParents = []string{"opt", "srv", "mnt"}
	// systemFolders are never given away, whether or not the template has them.
	systemFolders = []string{
		"bin", "boot", "dev", "etc", "home", "inputs", "lib", "lib32", "lib64", "libx32", "outputs",
		"proc", "root", "run", "sbin", "sys", "tmp", "usr", "var", "volumes", "workspace",
	}
)

// topFolders lets `user` upload to a folder such as /app that is not there yet. E2B writes every file with root's
// rights. That would let a link which the sandbox has planted lead anywhere, so here root only makes the first folder.
type topFolders struct {
	api *clients
	// making keeps an upload from meeting a folder that is still root's.
	making singleflight.Group
}

// topOf returns the folder that may be made for `user` on the way to a clean, absolute one, if any.
func topOf(folder string) string {
	parts := strings.Split(folder, "/")[1:]
	switch {
	case parts[0] == "" || slices.Contains(systemFolders, parts[0]):
		return ""
	case !slices.Contains(openParents, parts[0]):
		return "/" + parts[0]
	case len(parts) > 1:
		return "/" + parts[0] + "/" + parts[1]
	}
	return ""
}

// provide does what it can, as a run of its own. If that is not enough, the caller's own call says why.
func (t *topFolders) provide(ctx context.Context, c caller, folder string) {
	top := topOf(folder)
	if top == "" || c.user == rootUser {
		return
	}
	_, _, _ = t.making.Do(c.sandboxID+top, func() (any, error) {
		if _, err := statOf(ctx, t.api, c, top); connect.CodeOf(err) != connect.CodeNotFound {
			return nil, err
		}
		return t.api.Runs.CreateRun(ctx, &v1.CreateRunRequest{
			SandboxId: c.sandboxID, User: string(rootUser), Cwd: "/",
			Command: []string{"/bin/sh", "-c", `mkdir "$0" && chown -h "$1:$1" "$0"`, top, strconv.Itoa(channel.UserID)},
			// The sandbox's own variables may name folders that `user` can write.
			Env: map[string]string{"PATH": "/usr/bin:/bin", "LD_LIBRARY_PATH": "", "LD_PRELOAD": "", "LD_AUDIT": "", "LC_ALL": "C"},
		})
	})
}
