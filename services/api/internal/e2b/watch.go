package e2b

import (
	"cmp"
	"context"
	"path"
	"regexp"
	"strings"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/e2bv1"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

var (
	eventTypes = map[string]e2bv1.EventType{
		"created": e2bv1.EventType_EVENT_TYPE_CREATE, "written": e2bv1.EventType_EVENT_TYPE_WRITE, "changed": e2bv1.EventType_EVENT_TYPE_CHMOD,
		"removed": e2bv1.EventType_EVENT_TYPE_REMOVE, "renamed": e2bv1.EventType_EVENT_TYPE_RENAME,
	}
	// temporary matches the hidden name under which the API fills a file before it renames that.
	temporary = regexp.MustCompile(`(^|/)\.glovebox-[0-9a-z]+(/|$)`)
)

// change is one event, with a name below the watched folder.
type change struct {
	name string
	kind e2bv1.EventType
}

// A watch is the API's stream of one folder's changes.
type watch struct {
	folder string
	stream *connect.ServerStreamForClient[v1.FileEvent]
	cancel func()
	// landing is the folder in which a temporary file has just been renamed.
	landing string
}

// openWatch returns once no change can be missed. The watch ends with ctx.
func openWatch(ctx context.Context, api *clients, c caller, req *e2bv1.Watch) (*watch, error) {
	w := &watch{folder: c.resolve(req.Path)}
	err := mustBeFolder(ctx, api, c, w.folder)
	if err != nil {
		return nil, err
	}
	ctx, w.cancel = context.WithCancel(ctx)
	w.stream, err = api.Files.WatchFiles(ctx, &v1.WatchFilesRequest{SandboxId: c.sandboxID, User: string(c.user), Path: w.folder, Recursive: req.Recursive})
	if err != nil {
		w.cancel()
		return nil, err
	}
	if !w.stream.Receive() {
		defer w.close()
		return nil, w.whyEnded()
	}
	return w, nil
}

func (w *watch) close() {
	w.cancel() // Close would wait for the rest of the stream.
	_ = w.stream.Close()
}

func (w *watch) whyEnded() error {
	return cmp.Or[error](w.stream.Err(), fault.New(connect.CodeNotFound, "the watched directory %s was removed or renamed", w.folder))
}

// each passes on changes until use or the stream fails. It never returns nil.
func (w *watch) each(use func([]change) error) error {
	for w.stream.Receive() {
		if changes := w.translate(w.stream.Msg()); len(changes) > 0 {
			if err := use(changes); err != nil {
				return err
			}
		}
	}
	return w.whyEnded()
}

// translate hides an upload's temporary file, and tells what happened to that of the file which it becomes.
func (w *watch) translate(event *v1.FileEvent) []change {
	name := cmp.Or(strings.TrimPrefix(strings.TrimPrefix(event.Path, w.folder), "/"), ".")
	kind, known := eventTypes[event.Type]
	switch {
	case !known:
		return nil
	case temporary.MatchString(name):
		if kind == e2bv1.EventType_EVENT_TYPE_RENAME {
			w.landing = path.Dir(name)
		}
		return nil
	case kind == e2bv1.EventType_EVENT_TYPE_CREATE && w.landing == path.Dir(name):
		w.landing = ""
		return []change{{name, kind}, {name, e2bv1.EventType_EVENT_TYPE_CHMOD}, {name, e2bv1.EventType_EVENT_TYPE_WRITE}}
	}
	return []change{{name, kind}}
}

// describe returns changes as clients get them. With withEntries, each file that is still there is described as it is now.
func describe(ctx context.Context, api *clients, c caller, folder string, changes []change, withEntries bool) []*e2bv1.Change {
	d, described := newDescriber(api, c), make([]*e2bv1.Change, len(changes))
	for i, one := range changes {
		described[i] = &e2bv1.Change{Name: one.name, Type: one.kind}
		if withEntries && one.kind != e2bv1.EventType_EVENT_TYPE_REMOVE && one.kind != e2bv1.EventType_EVENT_TYPE_RENAME {
			described[i].Entry = d.entry(ctx, d.lookUp(ctx, path.Join(folder, one.name)))
		}
	}
	return described
}

// streamChanges is WatchDir.
func (a *Adapter) streamChanges(ctx context.Context, c caller, req *e2bv1.Watch, send func(*e2bv1.WatchStep) error) error {
	w, err := openWatch(ctx, a.api, c, req)
	if err != nil {
		return err
	}
	defer w.close()
	if err := send(&e2bv1.WatchStep{Kind: &e2bv1.WatchStep_Start{Start: &e2bv1.Nothing{}}}); err != nil {
		return err
	}
	return w.each(func(changes []change) error {
		for _, one := range describe(ctx, a.api, c, w.folder, changes, req.IncludeEntry) {
			if err := send(&e2bv1.WatchStep{Kind: &e2bv1.WatchStep_Filesystem{Filesystem: one}}); err != nil {
				return err
			}
		}
		return nil
	})
}
