package egress

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// processes returns the host's /proc folder of each process in the sandbox, the guest among them.
func (b box) processes() (folders []string) {
	b.t.Helper()
	namespace := strings.TrimSpace(b.run(sh(`readlink /proc/self/ns/pid`)).Stdout)
	for _, folder := range must(filepath.Glob("/proc/[0-9]*")) {
		if own, err := os.Readlink(folder + "/ns/pid"); err == nil && own == namespace {
			folders = append(folders, folder)
		}
	}
	if len(folders) < 2 {
		b.t.Fatalf("the sandbox has only the processes %v", folders)
	}
	return folders
}

func environmentOf(t *testing.T, processes []string) (all []byte) {
	for _, folder := range processes {
		text, err := os.ReadFile(folder + "/environ")
		check(t, err)
		all = append(all, text...)
	}
	return all
}

// memoryOf reads every mapping that a process can write.
func memoryOf(t *testing.T, processes []string) (all []byte) {
	for _, folder := range processes {
		maps, err := os.ReadFile(folder + "/maps")
		check(t, err)
		memory, err := os.Open(folder + "/mem")
		check(t, err)
		before := len(all)
		for line := range strings.Lines(string(maps)) {
			var start, end int64
			var access string
			if _, err := fmt.Sscanf(line, "%x-%x %s", &start, &end, &access); err == nil && strings.HasPrefix(access, "rw") {
				region := make([]byte, end-start)
				n, _ := memory.ReadAt(region, start) // It may have been unmapped since.
				all = append(all, region[:n]...)
			}
		}
		check(t, memory.Close())
		if len(all) == before {
			t.Fatalf("none of the memory of %s could be read", folder)
		}
	}
	return all
}

// filesOf reads all that a process sees, but for the kernel's folders and the template's programs, which are older than the secret.
func filesOf(t *testing.T, process string) (all []byte) {
	root := os.DirFS(process + "/root")
	check(t, fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		if path == "proc" || path == "sys" || path == "usr" {
			return fs.SkipDir
		}
		if err == nil && entry.Type().IsRegular() {
			var text []byte
			text, err = fs.ReadFile(root, path)
			all = append(all, text...)
		}
		return err
	}))
	return all
}

// watchEvents returns a function that gives the text of the tenant's events, from now until it is called.
func (w *world) watchEvents() func() []byte {
	t := w.t
	ctx, cancel := context.WithTimeout(t.Context(), 10*stack.Patience)
	t.Cleanup(cancel)
	stream, err := w.Events.WatchEvents(ctx, &v1.WatchEventsRequest{})
	check(t, err)
	if !stream.Receive() {
		t.Fatal(stream.Err())
	}
	return func() (all []byte) {
		defer stream.Close()
		last, err := w.Run(ctx, glovebox.SandboxOptions{Isolation: "process"}, glovebox.Command{Args: []string{"true"}})
		check(t, err)
		for stream.Receive() {
			text := stream.Msg().String()
			if all = append(all, text...); strings.Contains(text, last.Id) {
				return all
			}
		}
		t.Fatal(stream.Err())
		return nil
	}
}
