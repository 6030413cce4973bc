package backup

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/instance"
	"github.com/glovebox-dev/glovebox/cmd/glovebox/supervisor"
	"github.com/glovebox-dev/glovebox/internal/dump"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// written returns a backup whose checksum is right, whatever add puts in.
func written(t *testing.T, add func(*writer) error) []byte {
	path := filepath.Join(t.TempDir(), "backup")
	w, err := create(path)
	stack.Check(t, err)
	stack.Check(t, w.addJSON(t.Context(), aboutMember, about{Version: "v99.0.0", Buckets: []string{"staging"}}))
	stack.Check(t, add(w))
	_, err = w.finish()
	stack.Check(t, err)
	file, err := os.ReadFile(path)
	stack.Check(t, err)
	return file
}

func withFile(t *testing.T, name string) []byte {
	return written(t, func(w *writer) error { return w.addBytes(t.Context(), name, []byte("content")) })
}

// refused fails the test unless a restore says so, and leaves only the file beside the folder that it would have made.
func refused(t *testing.T, file []byte, says ...string) {
	t.Helper()
	folder := t.TempDir()
	stack.Check(t, os.WriteFile(folder+"/backup", file, 0o600))
	_, err := restore(t.Context(), folder+"/backup", folder+"/new/data")
	stack.Contains(t, fmt.Sprint(err), says...)
	if left, _ := contents(folder); !slices.Equal(left, []string{"backup"}) {
		t.Errorf("it left %v", left)
	}
}

func TestEveryCutAndEveryChangedByteIsRefused(t *testing.T) {
	file := withFile(t, "keys/operator.key")
	for at := range file {
		altered := bytes.Clone(file)
		altered[at] ^= 1
		cut, changed := "is cut short", "was altered"
		switch {
		case at < headBytes-4:
			cut, changed = "not a Glovebox backup", "not a Glovebox backup"
		case at < headBytes:
			cut, changed = "it has format", "it has format"
		case at >= len(file)-tailBytes && at < len(file)-tailBytes+frameBytes:
			changed = cut
		}
		refused(t, file[:at], cut)
		refused(t, altered, changed)
	}
	refused(t, append(head(format+1), file[headBytes:]...), "format 2", "a newer one")
}

func TestWhatNoBackupHoldsIsRefused(t *testing.T) {
	// None of these gets as far as a database.
	for says, file := range map[string][]byte{
		"could leave the data folder": withFile(t, "buckets/staging/../../../../escaped"),
		"no backup has such a file":   withFile(t, "keys/postgres/pg_hba.conf"),
		"lacks the database":          withFile(t, "keys/operator.key"),
		"not a plain file": written(t, func(w *writer) error {
			return w.archive.WriteHeader(&tar.Header{Name: "buckets/staging/link", Typeflag: tar.TypeSymlink, Linkname: "../../.."})
		}),
		"larger than any file of a spool": written(t, func(w *writer) error {
			// The header alone, past the archive's writer, which would insist on the content.
			return errors.Join(w.archive.Flush(), tar.NewWriter(w.zstd).WriteHeader(&tar.Header{Name: "spool/1", Size: maxSpoolBytes + 1}))
		}),
	} {
		stack.Contains(t, fmt.Sprint(unpack(t, file)), says)
	}
	refused(t, written(t, func(w *writer) error {
		return w.addJSON(t.Context(), "databases/gate/layout.json", dump.Layout{Migration: 9999})
	}), `newer Glovebox, with migration 9999; restore it with Glovebox "v99.0.0"`)
}

// unpack is the part of a restore that reads the members, without a PostgreSQL.
func unpack(t *testing.T, content []byte) error {
	path := filepath.Join(t.TempDir(), "backup")
	stack.Check(t, os.WriteFile(path, content, 0o600))
	file, err := os.Open(path)
	stack.Check(t, err)
	defer file.Close()
	from, err := verify(t.Context(), file)
	stack.Check(t, err)
	defer from.close()
	root, err := os.OpenRoot(t.TempDir())
	stack.Check(t, err)
	defer root.Close()
	return (&restorer{from: from, root: root}).unpack(t.Context())
}

func TestNothingThatExistsIsReplaced(t *testing.T) {
	folder := t.TempDir()
	stack.Check(t, os.WriteFile(folder+"/notes", []byte("mine"), 0o600))
	_, err := restore(t.Context(), "unread", folder)
	stack.Contains(t, fmt.Sprint(err), "is not empty", "notes")
	for _, path := range []string{folder, folder + "/notes"} {
		_, err = create(path)
		stack.Contains(t, fmt.Sprint(err), "exists and is not a backup")
	}
	_, err = take(t.Context(), folder, folder+"/backup", "")
	stack.Contains(t, fmt.Sprint(err), "is not the data folder")

	// Nor is an earlier backup, by one that fails.
	earlier := withFile(t, "keys/operator.key")
	stack.Check(t, os.WriteFile(folder+"/backup", earlier, 0o600))
	stack.Check(t, os.MkdirAll(folder+"/postgres/cluster", 0o700))
	_, err = take(t.Context(), folder, folder+"/backup", "")
	stack.Contains(t, fmt.Sprint(err), "PG_VERSION")
	drafts, _ := filepath.Glob(folder + "/.backup*")
	if now, _ := os.ReadFile(folder + "/backup"); !bytes.Equal(now, earlier) || len(drafts) > 0 {
		t.Errorf("the earlier backup has %d bytes of %d, beside %v", len(now), len(earlier), drafts)
	}
}

func TestAFolderIsMarkedUntilItIsWhole(t *testing.T) {
	data := t.TempDir()
	var home instance.Instance
	stack.Check(t, fillFolder(t.Context(), data, func(filling instance.Instance, _ *os.Root) error {
		home = filling
		stack.Contains(t, fmt.Sprint(supervisor.CheckWhole(home)), "did not finish")
		_, err := supervisor.Claim(context.Background(), home)
		stack.Contains(t, fmt.Sprint(err), "a restore")
		return nil
	}))
	stack.Check(t, supervisor.CheckWhole(home))
}
