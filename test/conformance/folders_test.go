package conformance

import (
	"archive/tar"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestWholeFolders(t *testing.T) {
	t.Parallel()
	const describe = `find . -mindepth 1 -printf '%p %y %m %l\n' | LC_ALL=C sort; find . -type f -exec sha256sum {} + | LC_ALL=C sort`
	onHost := func(folder, script string) string {
		cmd := exec.Command("bash", "-ec", script)
		cmd.Dir = folder
		out, err := cmd.Output()
		check(t, err)
		return string(out)
	}
	b, from, back := newBox(t, options{}), t.TempDir(), t.TempDir()
	want := onHost(from, `umask 022; mkdir -p empty 'a b/日本' sealed; seq 200000 > 'a b/日本/big'; touch zero sealed/file $(printf 'n%.0s' {1..200})
		echo true > run; chmod 755 run; ln -s 'a b/日本' link; chmod 555 sealed; `+describe)
	// The second copy lands on the first.
	for range 2 {
		check(t, stack.ErrOf(b.UploadFolder(bounded(t), from, "copy", glovebox.CopyOptions{})))
		b.want(t, sh("cd copy; "+describe), want)
	}
	check(t, stack.ErrOf(b.DownloadFolder(bounded(t), "copy", back, glovebox.CopyOptions{})))
	// A download leaves each folder writable by its owner.
	if got := onHost(back, "chmod u-w sealed; "+describe); got != want {
		t.Errorf("came back as:\n%s\nwant:\n%s", got, want)
	}
}

func TestUploadStaysInItsFolder(t *testing.T) {
	t.Parallel()
	b := newBox(t, options{})
	b.want(t, sh(`mkdir outside target; echo kept > outside/file; ln -s ../outside target/planted`), "")
	file := func(name string) tar.Header { return tar.Header{Name: name, Typeflag: tar.TypeReg, Mode: 0o644} }
	for name, entries := range map[string][]tar.Header{
		"dots":            {file("../outside/file")},
		"absolute":        {file("/workspace/outside/file")},
		"its own link":    {{Name: "up", Typeflag: tar.TypeSymlink, Linkname: "/workspace/outside"}, file("up/file")},
		"a planted link":  {file("planted/file")},
		"a folder's mode": {{Name: "planted", Typeflag: tar.TypeDir}},
		"a hard link":     {{Name: "hard", Typeflag: tar.TypeLink, Linkname: "../outside/file"}},
		"a device":        {{Name: "null", Typeflag: tar.TypeChar, Devmajor: 1, Devminor: 3}},
	} {
		var archive bytes.Buffer
		writer := tar.NewWriter(&archive)
		for _, entry := range entries {
			check(t, writer.WriteHeader(&entry))
		}
		check(t, writer.Close())
		if _, err := b.WriteFolder(bounded(t), "target", &archive); err == nil {
			t.Errorf("%s: the archive was accepted", name)
		}
	}
	b.want(t, sh(`cat outside/*; stat -c %a outside; stat -c %h outside/file`), "kept\n755\n1\n")
}

func TestDownloadStaysInItsFolder(t *testing.T) {
	t.Parallel()
	b, host := newBox(t, options{}), t.TempDir()
	check(t, os.WriteFile(filepath.Join(host, "secret"), nil, 0o644))
	b.want(t, sh(`echo text > file; ln -s file inside; ln -s $1/secret absolute; ln -s ../secret relative; ln -s /etc/passwd system; mkfifo pipe`, host), "")
	target := filepath.Join(host, "target")
	copied, err := b.DownloadFolder(bounded(t), ".", target, glovebox.CopyOptions{})
	check(t, err)
	entries, err := os.ReadDir(target)
	check(t, err)
	if len(entries) != 2 || readHost(t, target+"/inside") != "text" || len(copied.Skipped) != 3 {
		t.Errorf("got %v, having skipped %v", entries, copied.Skipped)
	}
}
