package e2b

import (
	"context"
	"path"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/e2bv1"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// filesystem is E2B's filesystem.Filesystem, but for the watching.
type filesystem struct {
	api     *clients
	folders *topFolders
}

const filesystemService = "/filesystem.Filesystem/"

func (f filesystem) route(m rpcMux) {
	routeUnary(m, filesystemService+"Stat", f.stat)
	routeUnary(m, filesystemService+"MakeDir", f.makeFolder)
	routeUnary(m, filesystemService+"Move", f.move)
	routeUnary(m, filesystemService+"Remove", f.remove)
	routeUnary(m, filesystemService+"ListDir", f.list)
}

func (f filesystem) found(ctx context.Context, c caller, info *v1.FileInfo, err error) (*e2bv1.Found, error) {
	if err != nil {
		return nil, err
	}
	return &e2bv1.Found{Entry: newDescriber(f.api, c).entry(ctx, info)}, nil
}

func (f filesystem) stat(ctx context.Context, c caller, req *e2bv1.Place) (*e2bv1.Found, error) {
	name := c.resolve(req.Path)
	info, err := statOf(ctx, f.api, c, name)
	if isNoFolder(err) {
		err = fault.New(connect.CodeNotFound, "%s does not exist: a file is in the place of one of its folders", name)
	}
	return f.found(ctx, c, info, err)
}

// mustBeFolder follows a final link.
func mustBeFolder(ctx context.Context, api *clients, c caller, name string) error {
	_, err := statOf(ctx, api, c, name+"/")
	if isNoFolder(err) {
		return errNoFolder(name)
	}
	return err
}

func errNoFolder(name string) error { return fault.Invalid("path", "%s is not a directory", name) }

func (f filesystem) makeFolder(ctx context.Context, c caller, req *e2bv1.Place) (*e2bv1.Found, error) {
	name := c.resolve(req.Path)
	switch err := mustBeFolder(ctx, f.api, c, name); {
	case err == nil:
		return nil, fault.New(connect.CodeAlreadyExists, "the directory %s exists already", name)
	case connect.CodeOf(err) == connect.CodeInvalidArgument:
		return nil, err
	}
	info, err := f.ensure(ctx, c, name)
	return f.found(ctx, c, info, err)
}

func (f filesystem) ensure(ctx context.Context, c caller, folder string) (*v1.FileInfo, error) {
	f.folders.provide(ctx, c, folder)
	return f.api.Files.MakeFolder(ctx, &v1.MakeFolderRequest{SandboxId: c.sandboxID, User: string(c.user), Path: folder})
}

// move makes the destination's folders, unless there is nothing to move.
func (f filesystem) move(ctx context.Context, c caller, req *e2bv1.Renaming) (*e2bv1.Found, error) {
	if req.Source == "" || req.Destination == "" {
		return nil, fault.Invalid("source and destination", "must not be empty")
	}
	move := &v1.MoveFileRequest{SandboxId: c.sandboxID, User: string(c.user), Path: c.resolve(req.Source), Destination: c.resolve(req.Destination)}
	info, err := f.api.Files.MoveFile(ctx, move)
	if connect.CodeOf(err) == connect.CodeNotFound {
		if _, err = statOf(ctx, f.api, c, move.Path); err == nil {
			_, err = f.ensure(ctx, c, path.Dir(move.Destination))
		}
		if err == nil {
			info, err = f.api.Files.MoveFile(ctx, move)
		}
	}
	return f.found(ctx, c, info, err)
}

// remove takes a folder with all it holds, and is content if the path is not there.
func (f filesystem) remove(ctx context.Context, c caller, req *e2bv1.Place) (*e2bv1.Nothing, error) {
	if req.Path == "" {
		return nil, fault.Invalid("path", "must not be empty") // It would be the user's home.
	}
	_, err := f.api.Files.RemoveFile(ctx, &v1.RemoveFileRequest{SandboxId: c.sandboxID, User: string(c.user), Path: c.resolve(req.Path), Recursive: true})
	if connect.CodeOf(err) == connect.CodeNotFound {
		err = nil
	}
	return &e2bv1.Nothing{}, err
}

// list gives each folder's entries right after it. It enters no link but the one that it is asked about.
func (f filesystem) list(ctx context.Context, c caller, req *e2bv1.Tree) (*e2bv1.Listing, error) {
	name, l := c.resolve(req.Path), &lister{describer: newDescriber(f.api, c)}
	err := l.walk(ctx, name, max(req.Depth, 1))
	if isNoFolder(err) {
		err = errNoFolder(name)
	}
	return &e2bv1.Listing{Entries: l.entries}, err
}

type lister struct {
	*describer
	entries []*e2bv1.Entry
	bytes   int
}

// maxListingBytes holds some 70,000 entries.
const maxListingBytes = 8 << 20

func (l *lister) walk(ctx context.Context, folder string, depth uint32) error {
	// A folder is read whole before any below it, so that all that is held has been counted.
	var entries []*e2bv1.Entry
	for req := (&v1.ListFilesRequest{SandboxId: l.caller.sandboxID, User: string(l.caller.user), Path: folder}); ; {
		page, err := l.api.Files.ListFiles(ctx, req)
		if err != nil {
			return err
		}
		for _, info := range page.Items {
			entry := l.entry(ctx, info)
			if entries, l.bytes = append(entries, entry), l.bytes+proto.Size(entry); l.bytes > maxListingBytes {
				return fault.Invalid("path", "its listing is over the limit of %d MiB; ask for less depth, or run `find`", maxListingBytes>>20)
			}
		}
		if req.PageToken = page.NextPageToken; req.PageToken == "" {
			break
		}
	}
	for _, entry := range entries {
		l.entries = append(l.entries, entry)
		if depth == 1 || entry.Type != e2bv1.FileType_FILE_TYPE_DIRECTORY || entry.SymlinkTarget != nil {
			continue
		}
		// Like `find`, it goes on past a folder that has vanished or is closed to the user.
		err := l.walk(ctx, entry.Path, depth-1)
		if err != nil && connect.CodeOf(err) != connect.CodeNotFound && !isNoFolder(err) && !says(err, connect.CodePermissionDenied, "permission denied") {
			return err
		}
	}
	return nil
}
