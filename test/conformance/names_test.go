package conformance

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestARunHasItsRealProcessID(t *testing.T) {
	t.Parallel()
	process, err := newBox(t, options{}).Start(bounded(t), sh(`echo $$`))
	check(t, err)
	run := wait(t, process)
	wantRun(t, run, "exited", 0, fmt.Sprintln(process.Started.Pid))
	if run.Pid != process.Started.Pid {
		t.Errorf("the result has the pid %d, and the start %d", run.Pid, process.Started.Pid)
	}
}

func TestFilesHaveOwnersAndAttributes(t *testing.T) {
	t.Parallel()
	b, ctx := newBox(t, options{}), bounded(t)
	want := func(info *glovebox.FileInfo, err error) func(string, map[string]string) {
		check(t, err)
		return func(owner string, attributes map[string]string) {
			t.Helper()
			if info.Owner != owner || info.Group != owner || !maps.Equal(info.Attributes, attributes) {
				t.Errorf("got %v, want the owner %s and %v", info, owner, attributes)
			}
		}
	}
	write := func(attributes map[string]string) (*glovebox.FileInfo, error) {
		return b.WriteFileWith(ctx, "a", strings.NewReader("x"), glovebox.WriteOptions{Attributes: attributes})
	}
	given := map[string]string{"origin": "tëst", "empty": ""}
	want(write(given))("user", given)
	want(b.Move(ctx, "a", "/tmp/a"))("user", given)
	want(b.Move(ctx, "/tmp/a", "a"))("user", given)
	large := strings.Repeat("v", 4096)
	wantCode(t, "too many bytes", stack.ErrOf(write(map[string]string{"a": large, "b": large})), connect.CodeInvalidArgument)
	want(b.Stat(ctx, "a"))("user", given)
	want(write(nil))("user", nil)
	want(b.As("root").MakeFolder(ctx, "roots"))("root", nil)

	b.want(t, python(`for i in range(70): os.setxattr('a', 'user.%02d' % i, b'\xff')`), "")
	first := map[string]string{}
	for i := range 64 {
		first[fmt.Sprintf("%02d", i)] = "\uFFFD"
	}
	for info, err := range b.List(ctx, ".") {
		if check(t, err); info.Name == "a" {
			want(info, nil)("user", first)
		}
	}
}
