package conformance

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func (b box) put(t *testing.T, path, content string) {
	t.Helper()
	check(t, stack.ErrOf(b.WriteFile(bounded(t), path, strings.NewReader(content), 0)))
}

func TestWriteAndReadFiles(t *testing.T) {
	t.Parallel()
	b, ctx := newBox(t, options{}), bounded(t)
	for _, size := range []int64{0, 1, 128 << 10, 3<<20 + 1} {
		const name = "new folder/ünï\n-code"
		info, err := b.WriteFile(ctx, name, noise(size), 0)
		check(t, err)
		if info.Path != "/workspace/"+name || info.Size != uint64(size) || info.Mode != 0o644 || info.Type != "file" {
			t.Errorf("wrote %v", info)
		}
		want := digest(t, noise(size))
		b.want(t, sh(`sha256sum < "$1"`, name), want+"  -\n")
		var back bytes.Buffer
		check(t, stack.ErrOf(b.ReadFile(ctx, name, &back)))
		if digest(t, &back) != want {
			t.Errorf("%d bytes came back changed", size)
		}
	}

	check(t, stack.ErrOf(b.WriteFile(ctx, "script", strings.NewReader("old"), 0o750)))
	b.put(t, "script", "#!/bin/sh\necho new\n")
	check(t, stack.ErrOf(b.As("root").WriteFile(ctx, "roots", strings.NewReader(""), 0o600)))
	b.want(t, sh(`./script; stat -c '%U %a' script roots`), "new\nuser 750\nroot 600\n")

	// Like a shell's redirection, a write goes to where a link leads, whether or not that exists yet.
	b.want(t, sh(`ln -s script live; ln -s ../tmp/later dangling`), "")
	b.put(t, "live", "1")
	b.put(t, "dangling", "2")
	b.want(t, sh(`cat script /tmp/later; find . -type l | wc -l`), "122\n")
}

func TestBrokenUploadChangesNothing(t *testing.T) {
	t.Parallel()
	b := newBox(t, options{})
	b.put(t, "file", "before\n")
	if _, err := b.WriteFile(bounded(t), "file", io.MultiReader(noise(3<<20), iotest.ErrReader(errLeft)), 0); !errors.Is(err, errLeft) {
		t.Errorf("got %v", err)
	}
	eventually(t, "only the old file is there", func() bool { return b.output(t, sh(`ls -A; cat file`)) == "file\nbefore\n" })
}

func TestFileCallErrors(t *testing.T) {
	t.Parallel()
	b, ctx := newBox(t, options{}), bounded(t)
	b.want(t, sh(`mkdir -p full/inner; mkfifo pipe; ln -s loop loop; touch file locked; chmod 0 locked`), "")
	read := func(path string) error { return stack.ErrOf(b.ReadFile(ctx, path, io.Discard)) }
	write := func(path string) error { return stack.ErrOf(b.WriteFile(ctx, path, noise(1<<20), 0)) }
	for code, errs := range map[connect.Code][]error{
		connect.CodeNotFound: {
			read("absent"), stack.ErrOf(b.Stat(ctx, "absent")), b.Remove(ctx, "absent"), b.RemoveAll(ctx, "absent"),
			stack.ErrOf(b.Move(ctx, "absent", "b")), stack.ErrOf(b.Move(ctx, "absent", "/tmp/b")), stack.ErrOf(b.OpenFolder(ctx, "absent")),
		},
		connect.CodePermissionDenied: {
			read("locked"), write("locked"), write("/usr/new"), stack.ErrOf(b.MakeFolder(ctx, "/opt/new")),
			stack.ErrOf(b.Move(ctx, "/etc/group", "group")), b.Remove(ctx, "/etc/group"),
		},
		connect.CodeFailedPrecondition: {
			read("full"), read("pipe"), read("/dev/zero"), read("loop"), write("full"), write("pipe"), write("loop"), write("file/below"),
			b.Remove(ctx, "full"), stack.ErrOf(b.OpenFolder(ctx, "file")),
		},
		connect.CodeInvalidArgument: {
			write("new/"), write(strings.Repeat("n", 256)), b.RemoveAll(ctx, "/"), b.RemoveAll(ctx, "full/inner/.."), b.RemoveAll(ctx, "."),
			stack.ErrOf(b.Move(ctx, "full", "full/inner/self")),
		},
	} {
		for i, err := range errs {
			wantCode(t, fmt.Sprint("case ", i), err, code)
		}
	}
	b.want(t, sh(`find . -mindepth 1 | sort | xargs`), "./file ./full ./full/inner ./locked ./loop ./pipe\n")
}

func TestStat(t *testing.T) {
	t.Parallel()
	b := newBox(t, options{})
	b.want(t, sh(`printf 12345 > file; chmod 640 file; mkdir -m 700 folder; ln -s absent link; mkfifo pipe; touch -hd @1700000000 *`), "")
	for name, want := range map[string]string{"file": "file 640 ", "folder": "folder 700 ", "link": "link 777 absent", "pipe": "other 644 "} {
		info, err := b.Stat(bounded(t), name)
		check(t, err)
		if got := fmt.Sprintf("%s %o %s", info.Type, info.Mode, info.LinkTarget); got != want || info.Name != name ||
			info.ModifiedAt.Seconds != 1700000000 || name == "file" && info.Size != 5 {
			t.Errorf("got %v, want %s", info, want)
		}
	}
}

func TestListInPages(t *testing.T) {
	t.Parallel()
	b := newBox(t, options{})
	b.want(t, sh(`mkdir few; touch {0001..2500} few/{a,b,$'c\xfe',$'c\xff',d}`), "")
	var names []string
	for info, err := range b.List(bounded(t), ".") {
		check(t, err)
		names = append(names, info.Name)
	}
	if len(names) != 2501 || !slices.IsSorted(names) || len(slices.Compact(names)) != 2501 {
		t.Errorf("listed %d names", len(names))
	}
	var pages []string
	for request := (&gloveboxv1.ListFilesRequest{SandboxId: b.ID, Path: "few", PageSize: 3}); len(pages) == 0 || request.PageToken != ""; {
		page, err := b.client.Files.ListFiles(bounded(t), request)
		check(t, err)
		text := ""
		for _, info := range page.Items {
			text += info.Name
		}
		pages, request.PageToken = append(pages, text), page.NextPageToken
	}
	if !slices.Equal(pages, []string{"abc\uFFFD", "c\uFFFDd"}) {
		t.Errorf("the pages are %q", pages)
	}
}

func TestListIsWholeWhileEntriesComeAndGo(t *testing.T) {
	t.Parallel()
	b := newBox(t, options{})
	b.start(t, python(`
os.mknod('z')
print('ready')
for _ in range(1000000):
    for change in (os.mknod, os.remove):
        for name in 'abcd':
            change(name)`))
	for range 20 {
		last := ""
		for request := (&gloveboxv1.ListFilesRequest{SandboxId: b.ID, Path: ".", PageSize: 1}); last != "z"; {
			page, err := b.client.Files.ListFiles(bounded(t), request)
			check(t, err)
			if len(page.Items) != 1 || page.NextPageToken == "" && page.Items[0].Name != "z" {
				t.Fatalf("after %q the listing ends with %v", last, page)
			}
			last, request.PageToken = page.Items[0].Name, page.NextPageToken
		}
	}
}

// The scratch folders are separate mounts, which must not change what a move means.
func TestMove(t *testing.T) {
	t.Parallel()
	b, ctx := newBox(t, options{}), bounded(t)
	for _, to := range []string{"/workspace/to", "/tmp/to"} {
		b.want(t, sh(`set -e; mkdir -p tree/deep $1; echo leaf > tree/deep/leaf; ln -s deep tree/link; echo one > one; echo two > two; ln -s one link
			chmod 751 one tree; touch -d @1700000000 one tree; cd $1; echo old > one; echo kept > kept; ln -s kept two; touch link`, to), "")
		for _, name := range []string{"tree", "one", "two", "link"} {
			if _, err := b.Move(ctx, name, to+"/"+name); err != nil {
				t.Errorf("move %s to %s: %v", name, to, err)
			}
		}
		b.want(t, sh(`ls -I to; cd $1; cat tree/link/leaf one two kept; readlink link; stat -c '%a %Y' one tree`, to),
			"leaf\none\ntwo\nkept\none\n751 1700000000\n751 1700000000\n")
	}
}

func TestMakeAndRemove(t *testing.T) {
	t.Parallel()
	b, ctx := newBox(t, options{}), bounded(t)
	for _, path := range []string{"a/b/c", "a/b/c", "kept"} {
		check(t, stack.ErrOf(b.MakeFolder(ctx, path)))
	}
	b.want(t, sh(`touch kept/file a/file; ln -s ../kept a/link; ln -s kept link`), "")
	check(t, errors.Join(b.Remove(ctx, "a/b/c"), b.Remove(ctx, "a/file"), b.RemoveAll(ctx, "link/"), b.RemoveAll(ctx, "a")))
	b.want(t, sh(`find . -mindepth 1`), "./kept\n./kept/file\n")
}

func TestWatch(t *testing.T) {
	t.Parallel()
	b := newBox(t, options{})
	next, stop := iter.Pull2(b.Watch(bounded(t), ".", glovebox.WatchOptions{Recursive: true}))
	defer stop()
	for _, step := range [][2]string{
		{`true`, "ready /workspace"},
		{`touch a`, "created /workspace/a"},
		{`echo text >> a`, "written /workspace/a"},
		{`chmod 600 a`, "changed /workspace/a"},
		{`mv a b`, "renamed /workspace/a"},
		{`rm b`, "removed /workspace/b"},
		{`mkdir -p x/y && touch x/y/early`, "created /workspace/x/y/early"},
		{`touch x/y/late`, "created /workspace/x/y/late"},
		{`mv x z`, "created /workspace/z/y/late"},
		{`touch z/y/moved`, "created /workspace/z/y/moved"},
	} {
		b.want(t, sh(step[0]), "")
		for seen := []string{}; !slices.Contains(seen, step[1]); {
			event, err, _ := next()
			if err != nil {
				t.Fatalf("after `%s` came %q, and then: %v", step[0], seen, err)
			}
			seen = append(seen, event.Type+" "+event.Path)
		}
	}
	stop()
	eventually(t, "the watcher has gone", func() bool { return b.exec(t, sh(`pgrep -cf 'guest file[s]'`)).Stdout == "0\n" })
}

func TestInputsAreReadOnly(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"", "files: {root: scratch}"} {
		b := newBox(t, options{Policy: policy, Inputs: []*glovebox.Input{{Name: "first.csv", Content: []byte("1,2\n")}}})
		check(t, stack.ErrOf(b.AddInput(bounded(t), "more/second.csv", strings.NewReader("3,4\n"))))
		for _, user := range users {
			if user == "root" && policy != "" && differs(t, "root-changes-inputs") {
				continue
			}
			b.want(t, as(user, python(`
name = '/inputs/first.csv'
tricks = [(open, name, 'a'), (os.truncate, name, 0), (os.remove, name), (os.chmod, name, 0o666), (os.link, name, '/workspace/link'),
          (open, '/inputs/new', 'w'), (os.rename, '/inputs/more', '/inputs/less'), (os.rename, '/inputs', '/moved')]
print([trick for trick in tricks if attempt(*trick) == 'ok'])`)), "[]\n")
			wantCode(t, "write", stack.ErrOf(b.As(user).WriteFile(bounded(t), "/inputs/first.csv", noise(1), 0)), connect.CodePermissionDenied)
		}
		b.want(t, sh(`cat /inputs/first.csv /inputs/more/second.csv`), "1,2\n3,4\n")
		for _, name := range []string{"../workspace/x", "/etc/x", "."} {
			wantCode(t, "add "+name, stack.ErrOf(b.AddInput(bounded(t), name, noise(1))), connect.CodeInvalidArgument)
		}
	}
}

func TestLinksNeverResolveOnTheHost(t *testing.T) {
	t.Parallel()
	b, ctx, host := newBox(t, options{}), bounded(t), t.TempDir()
	secret := filepath.Join(host, "secret")
	check(t, os.WriteFile(secret, []byte("host"), 0o666))
	b.want(t, sh(`ln -s $1 absolute; ln -s ../../../..$1 relative; ln -s /proc/self/root$1 magic`, host), "")
	for _, folder := range []string{"absolute", "relative", "magic", host, "../../.." + host} {
		wantCode(t, "read through "+folder, stack.ErrOf(b.ReadFile(ctx, folder+"/secret", io.Discard)), connect.CodeNotFound)
		wantCode(t, "copy "+folder, stack.ErrOf(b.OpenFolder(ctx, folder)), connect.CodeNotFound)
		wantCode(t, "remove through "+folder, b.Remove(ctx, folder+"/secret"), connect.CodeNotFound)
	}
	for _, folder := range []string{"absolute", "relative", "magic"} {
		// Whether or not the sandbox has room for such a path, the host's file must not change.
		_, _ = b.WriteFile(ctx, host+"/secret", strings.NewReader("inside"), 0)
		_, _ = b.WriteFile(ctx, folder+"/secret", strings.NewReader("inside"), 0)
	}
	if got := readHost(t, secret); got != "host" {
		t.Errorf("the host's file holds %q", got)
	}
	wantCode(t, "read through the guest's root", stack.ErrOf(b.As("root").ReadFile(ctx, "/proc/1/root/etc/group", io.Discard)), connect.CodePermissionDenied)
}
