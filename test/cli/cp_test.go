package cli

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestCopyAFileBothWays(t *testing.T) {
	sh, content := newShell(t), randomText(5<<20)
	id := sh.sandbox()
	sh.write("tool", content)
	must(t, os.Chmod(sh.path("tool"), 0o755))
	for _, target := range []string{"", "renamed", "new/", "/tmp"} {
		equal(t, sh.ok("sandbox cp tool "+id+":"+target), "")
	}
	equal(t, sh.script(id, "test -x tool; sha256sum tool renamed new/tool /tmp/tool | cut -c1-64 | uniq"), digest(content))

	sh.ok("sandbox cp " + id + ":renamed .")
	equal(t, sh.read("renamed"), content)
	equal(t, sh.try("sandbox cp "+id+":tool -"), stack.Result{Stdout: content})
	piped := sh.command("sandbox cp - " + id + ":piped")
	piped.Stdin = strings.NewReader("from a pipe")
	equal(t, stack.Run(t, piped), stack.Result{})
	equal(t, sh.script(id, "cat piped"), "from a pipe")

	sh.write("kept", "as it was")
	sh.refused(1, "sandbox cp --max-size 1MiB "+id+":tool kept", "larger")
	sh.refused(1, "sandbox cp "+id+":none kept", "/workspace/none")
	equal(t, sh.read("kept"), "as it was")
	sh.refused(1, "sandbox cp tool "+id+":/etc/", "read-only")
	sh.refused(2, "sandbox cp tool "+id+":~/tool", "/home/user")
	sh.refused(1, "sandbox cp tool "+id+":\xff", "An argument is not UTF-8")
	sh.refused(2, "sandbox cp tool kept", "ID:PATH")
}

func TestCopyAFolderBothWays(t *testing.T) {
	sh := newShell(t)
	id := sh.sandbox()
	sh.write("project/src/año uno.py", "print(1)")
	sh.write("project/.hidden", "")
	must(t, os.Mkdir(sh.path("project/empty"), 0o755))
	must(t, os.Symlink("src/año uno.py", sh.path("project/main")))
	sh.ok("sandbox cp project/ " + id + ":")
	sh.ok("sandbox cp project/. " + id + ":/tmp")
	equal(t, sh.script(id, "diff -r project /tmp; cd project; find . | LC_ALL=C sort | tr '\n' ' '; readlink main"),
		". ./.hidden ./empty ./main ./src ./src/año uno.py src/año uno.py")

	// The first copy makes the target. The second finds it, and lands inside.
	for _, landed := range []string{"back", "back/project"} {
		sh.ok("sandbox cp " + id + ":project back")
		equal(t, sh.read(landed+"/main"), "print(1)")
		_, err := os.ReadDir(sh.path(landed + "/empty"))
		must(t, err)
	}
	sh.script(id, "seq 300000 > project/a; touch project/b; chmod 0 project/b")
	sh.refused(1, "sandbox cp "+id+":project again", "glovebox: permission_denied: ", "project/b")
}

func TestLinksFromASandboxNeverWriteOutsideTheTarget(t *testing.T) {
	sh := newShell(t)
	id := sh.sandbox()
	sh.write("outside/precious", "mine")
	sh.script(id, "mkdir out; cd out; echo fine > plain; ln -s ../outside up; ln -s "+sh.path("outside")+" absolute; ln -s ../outside/precious file")
	result := sh.try("sandbox cp " + id + ":out/. target")
	equal(t, result.Code, 0)
	contains(t, result.Stderr, "skipped up", "skipped absolute", "skipped file")
	equal(t, sh.read("target/plain"), "fine\n")

	// The same names come again as folders and a file, onto links that the user has there.
	sh.script(id, "cd out; rm up absolute file; mkdir up absolute; echo theirs | tee up/precious absolute/new file")
	must(t, os.Symlink("../outside", sh.path("target/up")))
	must(t, os.Symlink("../outside/precious", sh.path("target/file")))
	for _, source := range []string{"out/up", "out/.", "out/file"} {
		sh.try("sandbox cp " + id + ":" + source + " target")
	}
	equal(t, sh.read("target/file"), "theirs\n")
	equal(t, sh.read("outside/precious"), "mine")
	entries, err := os.ReadDir(sh.path("outside"))
	must(t, err)
	equal(t, len(entries), 1)
}

// Each copy is held back at its local end, so it is a long one however fast the machine is.
func TestLongCopiesShowProgress(t *testing.T) {
	sh := newShell(t)
	id := sh.sandbox()

	term, upload := newTerminal(t), sh.command("sandbox cp - "+id+":slow")
	input, err := upload.StdinPipe()
	must(t, err)
	upload.Stderr = term.tty
	must(t, upload.Start())
	term.awaitWhile(t, "copied: ", func() {
		_, err := io.WriteString(input, "more")
		must(t, err)
	})
	must(t, input.Close())
	equal(t, exitCode(upload), 0)

	sh.script(id, "head -c 32M /dev/zero > large")
	term, download := newTerminal(t), sh.command("sandbox cp "+id+":large -")
	output, err := download.StdoutPipe()
	must(t, err)
	download.Stderr = term.tty
	must(t, download.Start())
	term.awaitWhile(t, " of 32 MiB (", func() {
		_, err := io.CopyN(io.Discard, output, 32<<10)
		must(t, err)
	})
	_, err = io.Copy(io.Discard, output)
	must(t, err)
	equal(t, exitCode(download), 0)
}
