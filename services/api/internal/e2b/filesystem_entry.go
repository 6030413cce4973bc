package e2b

import (
	"context"
	"io/fs"
	"path"
	"strings"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/gen/e2bv1"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

const (
	// metadataPrefix marks the attributes that are a file's metadata.
	metadataPrefix = "e2b."
	// maxHops is how long a chain of links is followed.
	maxHops = 16
	// maxLookups bounds the calls that one reply spends on describing links and changed files.
	maxLookups = 500
)

var (
	fileTypes = map[string]e2bv1.FileType{
		"file": e2bv1.FileType_FILE_TYPE_FILE, "folder": e2bv1.FileType_FILE_TYPE_DIRECTORY, "link": e2bv1.FileType_FILE_TYPE_SYMLINK,
	}
	typeBits = map[string]fs.FileMode{"folder": fs.ModeDir, "link": fs.ModeSymlink, "other": fs.ModeIrregular}
)

func statOf(ctx context.Context, api *clients, c caller, name string) (*v1.FileInfo, error) {
	return api.Files.StatFile(ctx, &v1.StatFileRequest{SandboxId: c.sandboxID, User: string(c.user), Path: name})
}

// A describer makes the entries of one reply, and asks about each path once.
type describer struct {
	api    *clients
	caller caller
	// known has nil for a path that could not be described.
	known map[string]*v1.FileInfo
}

func newDescriber(api *clients, c caller) *describer {
	return &describer{api, c, map[string]*v1.FileInfo{}}
}

// lookUp returns nil for a path that is gone or out of reach, and once the reply has had its share of calls.
func (d *describer) lookUp(ctx context.Context, name string) *v1.FileInfo {
	info, asked := d.known[name]
	if !asked && len(d.known) < maxLookups {
		info, _ = statOf(ctx, d.api, d.caller, name)
		d.known[name] = info
	}
	return info
}

// entry describes a file. A link has the type and mode of what it leads to, and is a link only if that is unknown.
func (d *describer) entry(ctx context.Context, info *v1.FileInfo) *e2bv1.Entry {
	if info == nil {
		return nil
	}
	entry := &e2bv1.Entry{
		Name: path.Base(info.Path), Path: info.Path, Type: fileTypes[info.Type], Size: int64(info.Size),
		Mode: info.Mode, Permissions: (typeBits[info.Type] | fs.FileMode(info.Mode)).String(),
		Owner: info.Owner, Group: info.Group, ModifiedTime: info.ModifiedAt, Metadata: metadataOf(info),
	}
	if info.Type != "link" {
		return entry
	}
	first := targetOf(info.Path, info.LinkTarget)
	entry.SymlinkTarget = new(path.Clean(first))
	for hops, name := 0, first; hops < maxHops; hops++ {
		target := d.lookUp(ctx, name)
		if target == nil {
			break
		}
		if target.Type != "link" {
			entry.SymlinkTarget, entry.Type, entry.Mode = &target.Path, fileTypes[target.Type], target.Mode
			break
		}
		name = targetOf(name, target.LinkTarget)
	}
	return entry
}

// targetOf leaves `..` for the sandbox to resolve, since what it means depends on links.
func targetOf(link, target string) string {
	if path.IsAbs(target) {
		return target
	}
	folder, _ := path.Split(link)
	return folder + target
}

func metadataOf(info *v1.FileInfo) map[string]string {
	var metadata map[string]string
	for name, value := range info.Attributes {
		if key, ours := strings.CutPrefix(name, metadataPrefix); ours {
			if metadata == nil {
				metadata = map[string]string{}
			}
			metadata[key] = value
		}
	}
	return metadata
}

// isNoFolder reports whether a call failed because a file stands where its path needs a folder.
func isNoFolder(err error) bool { return says(err, connect.CodeFailedPrecondition, "not a directory") }
