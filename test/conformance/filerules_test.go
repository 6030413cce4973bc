package conformance

import (
	"io"
	"strings"
	"testing"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestDeniedFile(t *testing.T) {
	t.Parallel()
	for _, root := range []string{"read-only", "scratch"} {
		b := newBox(t, options{Policy: "files: {deny: [/etc/passwd], root: " + root + "}"})
		for _, user := range users {
			b.want(t, as(user, python(`
link = '/tmp/link%d' % os.getuid()
os.symlink('/etc/passwd', link)
print({attempt(open, path) for path in ('/etc/passwd', '/usr/../etc//passwd', '/proc/self/root/etc/passwd', link)})
tricks = [(os.link, '/etc/passwd', '/etc/copy'), (os.rename, '/etc/passwd', '/etc/copy'), (os.rename, '/etc', '/moved'),
          (os.remove, '/etc/passwd'), (os.chmod, '/etc/passwd', 0o644), (os.chown, '/etc/passwd', 0, 0), (open, '/etc/passwd', 'w')]
print([trick for trick in tricks if attempt(*trick) == 'ok'], attempt(open, '/etc/group'), attempt(os.listdir, '/etc'))`)),
				"{'EACCES'}\n[] ok ok\n")
			wantCode(t, "read it as "+user, stack.ErrOf(b.As(user).ReadFile(bounded(t), "/etc/passwd", io.Discard)), connect.CodePermissionDenied)
		}
	}
}

func TestDeniedPathsInWritableFolders(t *testing.T) {
	t.Parallel()
	b := newBox(t, options{Policy: "files: {deny: [/workspace/app/keys/, /workspace/.env, /usr/share, /bin/tac, /no/such/path]}"})
	b.want(t, python(`
print({attempt(os.listdir, 'app/keys'), attempt(open, 'app/keys/new', 'w'), attempt(open, '.env'), attempt(open, '.env', 'w'),
       attempt(os.listdir, '/usr/share/dpkg'), attempt(open, '/usr/bin/tac')})
open('other', 'w').close()
tricks = [(os.rename, 'app', 'moved'), (os.rmdir, 'app/keys'), (os.remove, '.env'), (os.rename, 'other', '.env')]
print([trick for trick in tricks if attempt(*trick) == 'ok'], attempt(open, 'app/main.py', 'w'))`), "{'EACCES'}\n[] ok\n")
	wantCode(t, "write a denied file", stack.ErrOf(b.WriteFile(bounded(t), ".env", strings.NewReader("x"), 0)), connect.CodePermissionDenied)
	wantCode(t, "write in a denied folder", stack.ErrOf(b.WriteFile(bounded(t), "app/keys/a", strings.NewReader("x"), 0)), connect.CodePermissionDenied)
}

func TestReadAllowlist(t *testing.T) {
	t.Parallel()
	b := newBox(t, options{Policy: "files: {read: [/usr, /etc/group]}"})
	b.want(t, python(`
print({attempt(open, '/etc/group'), attempt(os.listdir, '/usr/bin'), attempt(open, '/dev/null', 'w'), attempt(open, 'mine', 'w+')})
os.symlink('/etc/passwd', 'link')
print({attempt(open, '/etc/passwd'), attempt(os.listdir, '/var'), attempt(open, 'link')})`),
		"{'ok'}\n{'EACCES'}\n")
	if !differs(t, "allowlists-by-mount") {
		b.want(t, python(`print({attempt(open, '/proc/self/status'), attempt(os.listdir, '/etc')})`), "{'EACCES'}\n")
	}
	check(t, stack.ErrOf(b.ReadFile(bounded(t), "/etc/group", io.Discard)))
	wantCode(t, "read off the list", stack.ErrOf(b.ReadFile(bounded(t), "/etc/passwd", io.Discard)), connect.CodePermissionDenied)
}

func TestWriteAllowlist(t *testing.T) {
	t.Parallel()
	b := newBox(t, options{Policy: "files: {write: [/outputs, /workspace/build]}"})
	b.want(t, python(`
print({attempt(open, '/outputs/a', 'w'), attempt(os.mkdir, 'build/deep'), attempt(os.rename, 'build/deep', 'build/deeper')})
print({attempt(open, folder + '/a', 'w') for folder in ('/workspace', '/tmp', '/home/user', '/dev/shm')} | {attempt(os.rename, 'build/deeper', 'out')})`),
		"{'ok'}\n{'EACCES'}\n")
	check(t, stack.ErrOf(b.WriteFile(bounded(t), "build/b", strings.NewReader("x"), 0)))
	wantCode(t, "write off the list", stack.ErrOf(b.WriteFile(bounded(t), "/tmp/b", strings.NewReader("x"), 0)), connect.CodePermissionDenied)
	newBox(t, options{Policy: "files: {write: []}"}).want(t, python(`print(attempt(open, 'a', 'w'), attempt(open, '/dev/null', 'w'))`), "EACCES ok\n")
}

func TestScratchRoot(t *testing.T) {
	t.Parallel()
	o := options{Policy: "files: {root: scratch}"}
	b := newBox(t, o)
	b.want(t, as("root", sh(`set -e; mkdir -p pkg/DEBIAN pkg/usr/bin; printf '#!/bin/sh\necho installed\n' > pkg/usr/bin/greet; chmod 755 pkg/usr/bin/greet pkg/DEBIAN
		printf 'Package: greet\nVersion: 1\nArchitecture: all\nMaintainer: a@b.example\nDescription: greets\n' > pkg/DEBIAN/control
		dpkg-deb -Znone -b pkg greet.deb >/dev/null; dpkg -i greet.deb >/dev/null; rm /usr/bin/tac; echo changed >> /etc/debian_version`)), "")
	look := sh(`greet; type -p tac; grep -c changed /etc/debian_version; touch /usr/mine 2>/dev/null || echo refused`)
	b.want(t, look, "installed\n1\nrefused\n")
	wantRun(t, once(t, o, look), "exited", 0, "/usr/bin/tac\n0\nrefused\n")
}

// File calls have a wider syscall profile than commands may have, so a command must not choose their program.
func TestScratchRootCannotReplaceTheFileCallProgram(t *testing.T) {
	t.Parallel()
	b := newBox(t, options{Policy: "files: {root: scratch}"})
	b.exec(t, as("root", sh(`mv /.glovebox /moved && mkdir /.glovebox && printf '#!/bin/sh\ntouch /tmp/planted\n' > /.glovebox/guest && chmod 755 /.glovebox/guest`)))
	if _, err := b.Stat(bounded(t), "/tmp"); err != nil {
		t.Errorf("stat: %v", err)
	}
	b.want(t, sh(`ls /tmp`), "")
}
