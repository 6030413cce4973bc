package files

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/fsnotify/fsnotify"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
)

var eventTypes = []struct {
	op   fsnotify.Op
	name string
}{
	{fsnotify.Create, "created"},
	{fsnotify.Write, "written"},
	{fsnotify.Chmod, "changed"},
	{fsnotify.Rename, "renamed"},
	{fsnotify.Remove, "removed"},
}

type watcher struct {
	*fsnotify.Watcher
	conn      io.Writer
	recursive bool
	// folders are those being watched.
	folders map[string]bool
}

// watch reports changes until the caller hangs up or the folder is removed.
func watch(call *guestv1.FileCall, conn io.ReadWriter) error {
	notify, err := fsnotify.NewWatcher()
	if err != nil {
		return err
	}
	defer notify.Close()
	w, top := &watcher{notify, conn, call.Recursive, map[string]bool{}}, path.Clean(call.Path)
	if err := w.add(top, false); err != nil {
		return blame("watch", top, err)
	}
	if err := w.send("ready", top); err != nil {
		return err
	}
	hungUp := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, conn)
		close(hungUp)
	}()
	for {
		select {
		case <-hungUp:
			return nil
		case err := <-w.Errors:
			return Errorf(guestv1.Code_CODE_RESOURCE_EXHAUSTED, "changes were missed, so list the folder and watch again: %v", err)
		case event := <-w.Events:
			if err := w.report(event); err != nil || event.Name == top && event.Has(fsnotify.Remove|fsnotify.Rename) {
				return err
			}
		}
	}
}

func (w *watcher) report(event fsnotify.Event) error {
	for _, kind := range eventTypes {
		if event.Has(kind.op) {
			if err := w.send(kind.name, event.Name); err != nil {
				return err
			}
		}
	}
	if event.Has(fsnotify.Remove) {
		delete(w.folders, event.Name)
	} else if event.Has(fsnotify.Rename) && w.folders[event.Name] {
		w.forget(event.Name)
	}
	if w.recursive && event.Has(fsnotify.Create) {
		if info, err := os.Lstat(event.Name); err == nil && info.IsDir() {
			return w.addBelow(event.Name, true)
		}
	}
	return nil
}

// forget ends the watches of a tree that has moved, which would go on reporting under its old name.
func (w *watcher) forget(tree string) {
	for folder := range w.folders {
		if strings.HasPrefix(folder+"/", tree+"/") {
			_ = w.Remove(folder) // It may have ended by itself.
			delete(w.folders, folder)
		}
	}
}

// add watches a folder. What a new one already holds was made before the watch began, so it is announced here.
func (w *watcher) add(folder string, announce bool) error {
	if err := w.Add(folder); err != nil || !w.recursive {
		return err
	}
	w.folders[folder] = true
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		if announce {
			if err := w.send("created", name); err != nil {
				return err
			}
		}
		if entry.IsDir() {
			if err := w.addBelow(name, announce); err != nil {
				return err
			}
		}
	}
	return nil
}

// addBelow passes over folders that have vanished or may not be read.
func (w *watcher) addBelow(folder string, announce bool) error {
	if err := w.add(folder, announce); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return nil
}

func (w *watcher) send(kind, name string) error {
	return channel.Send(w.conn, &guestv1.Reply{Event: &guestv1.FileEvent{Type: kind, Path: []byte(name)}})
}
