package volumes

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestOneWriterAndAnyReaders(t *testing.T) {
	t.Parallel()
	tenant := newTenant(t)
	var boxes [4]*glovebox.Sandbox
	var errs [4]error
	var racing sync.WaitGroup
	for i := range boxes {
		racing.Go(func() { boxes[i], errs[i] = tenant.CreateSandbox(t.Context(), with("data")) })
	}
	racing.Wait()
	writer := tenant.Sandbox(stack.Must(tenant.GetVolume(t.Context(), "data"))(t).SandboxId)
	for i, box := range boxes {
		if box == nil || box.ID != writer.ID {
			stack.Refused(t, errs[i], connect.CodeFailedPrecondition, writer.ID, "read-only")
		}
	}
	stack.Refused(t, tenant.DeleteVolume(t.Context(), "data"), connect.CodeFailedPrecondition, writer.ID)
	stack.Refused(t, stack.ErrOf(writer.Fork(t.Context(), glovebox.ForkOptions{})), connect.CodeFailedPrecondition, "has a volume")

	stack.Must(writer.WriteFile(t.Context(), "/volumes/data/note", strings.NewReader("first"), 0))(t)
	stack.Equal(t, "before a save", once(t, tenant.Client, with("data:ro"), "ls -A"), "")
	saved := stack.Must(tenant.SaveVolume(t.Context(), "data"))(t)
	stack.Equal(t, "the save", fmt.Sprint(saved.UsedBytes, " ", saved.SandboxId, " ", saved.SavedAt != nil), "5 "+writer.ID+" true")
	reader := newBox(t, tenant.Client, with("data:ro"))
	output(t, writer, "echo second >note")
	stack.Must(writer.Kill(t.Context()))(t)
	stack.Equal(t, "after the kill", stack.Must(tenant.GetVolume(t.Context(), "data"))(t).UsedBytes, 7)
	stack.Equal(t, "the next writer", once(t, tenant.Client, with("data"), "cat note"), "second")

	stack.Check(t, tenant.DeleteVolume(t.Context(), "data"))
	stack.Equal(t, "an earlier reader", output(t, reader, "cat note; touch note 2>&1 | grep -c Read-only"), "first1")
	stack.Eventually(t, func() error {
		var types []string
		for _, entry := range stack.Must(tenant.Audit.ListEntries(t.Context(), &v1.ListEntriesRequest{}))(t).Items {
			if name, ok := strings.CutPrefix(entry.Type, "volume."); ok {
				types = append(types, name)
			}
		}
		if got := fmt.Sprint(len(types), stored(t, tenant)); got != "9 []" {
			return fmt.Errorf("the log has %v, and the store %v", types, stored(t, tenant))
		}
		return nil
	})
}

func stored(t *testing.T, tenant *stack.Tenant) []string {
	return stack.Must(filepath.Glob(filepath.Join(stack.Shared(t).DataPath("artifacts"), "staging", "_volumes", tenant.Name, "*")))(t)
}

func TestEveryEndSaves(t *testing.T) {
	t.Parallel()
	tenant := newTenant(t)
	ends := map[string]func(*glovebox.Sandbox){
		"expiry": func(box *glovebox.Sandbox) {
			stack.Must(box.SetTTL(t.Context(), time.Millisecond))(t)
			awaitState(t, box, "ended expired")
		},
		"stop": func(box *glovebox.Sandbox) {
			stack.Must(tenant.Tasks.StopTask(t.Context(), &v1.StopTaskRequest{Id: box.Created.TaskId}))(t)
		},
		"paused": func(box *glovebox.Sandbox) {
			stack.Must(box.Pause(t.Context()))(t)
			stack.Must(tenant.SaveVolume(t.Context(), "data"))(t)
			stack.Must(box.Kill(t.Context()))(t)
		},
	}
	for name, end := range ends {
		box := newBox(t, tenant.Client, with("data"))
		output(t, box, "echo "+name+" >note")
		end(box)
		stack.Equal(t, "what is kept", once(t, tenant.Client, with("data:ro"), "cat note"), name)
	}
	timedOut := sh("echo timeout >note; sleep 100")
	timedOut.Timeout = time.Second
	stack.Equal(t, "a run", stack.Must(tenant.Run(t.Context(), with("data"), timedOut))(t).Ending, "timeout")
	stack.Equal(t, "its volume", stack.Must(tenant.GetVolume(t.Context(), "data"))(t).UsedBytes, 8)
}

func TestAFullVolumeFitsAgain(t *testing.T) {
	t.Parallel()
	tenant, o := newTenant(t), with("data")
	o.MemoryMiB = 24
	stack.Contains(t, once(t, tenant.Client, o, "yes | head -c 16M >large && echo fits; yes >more"), "fits", "No space left")
	stack.Equal(t, "all but a little", once(t, tenant.Client, o, "stat -c %s large; rm large; [ $(stat -c %s more) -le 131072 ] && rm more && echo little"), "16777216\nlittle")
	stack.Contains(t, once(t, tenant.Client, o, "for i in {1..5000}; do echo >$i || break; done"), "No space left")
	box := newBox(t, tenant.Client, o)
	stack.Equal(t, "small files", output(t, box, "ls | wc -l | cut -c1-2"), "41")
	stack.Refused(t, stack.ErrOf(box.WriteFile(t.Context(), "/volumes/data/more", strings.NewReader(strings.Repeat("y", 1<<20)), 0)), connect.CodeResourceExhausted, "the volume is full")
}

func TestWhatASandboxPlantsHarmsOnlyItsOwnSave(t *testing.T) {
	t.Parallel()
	tenant := newTenant(t)
	once(t, tenant.Client, with("data"), "echo kept >note; truncate -s 1T holes; ln -s / top; ln -s /workspace out; mkdir secrets; echo key >secrets/key")
	stack.Equal(t, "the size of its files", stack.Must(tenant.GetVolume(t.Context(), "data"))(t).UsedBytes, 1<<40+9)

	once(t, tenant.Client, with("data"), "mkdir -p $(printf 'd/%.0s' {1..2000})")
	stack.Contains(t, once(t, tenant.Client, with("data"), "rm note; cd $(printf 'd/%.0s' {1..2000}) && mkdir -p $(printf 'd/%.0s' {1..50})"), "volume data", "are lost", "nested more than 2048")
	stack.Refused(t, stack.ErrOf(tenant.SaveVolume(t.Context(), "data")), connect.CodeDataLoss, "nested more than 2048")
	stack.Equal(t, "the last good save", once(t, tenant.Client, with("data"), "rm -r d; cat note"), "kept")

	ruled := func(rules string) options {
		o := with("data")
		o.Policy = "files: " + rules
		return o
	}
	for _, rules := range []string{"{write: [/volumes/data/out]}", "{deny: [/volumes/data/top/etc]}"} {
		stack.Refused(t, stack.ErrOf(tenant.CreateSandbox(t.Context(), ruled(rules))), connect.CodeInvalidArgument, "has a link")
	}
	const try = "for f in note secrets/key; do cat $f 2>/dev/null || echo denied; done; for f in new results/new; do touch $f 2>/dev/null && echo wrote $f; done"
	stack.Equal(t, "under rules", once(t, tenant.Client, ruled("{deny: [/volumes/data/secrets, /volumes/data/absent], write: [/volumes/data/results, /volumes/other]}"), try), "kept\ndenied\nwrote results/new")
	stack.Equal(t, "under a writable root", once(t, tenant.Client, ruled("{root: scratch}"), "echo *; "+try), "holes note out results secrets top\nkept\nkey\nwrote new\nwrote results/new")
	stack.Equal(t, "its message after a good save", stack.Must(tenant.GetVolume(t.Context(), "data"))(t).Message, "")
}

func TestStoredBytesAreSealed(t *testing.T) {
	t.Parallel()
	tenant := newTenant(t)
	once(t, tenant.Client, with("data"), "echo marker7f3a >marker7f3a")
	path := stored(t, tenant)[0]
	content := stack.Must(os.ReadFile(path))(t)
	stack.Equal(t, "whether the bucket can read it", strings.Contains(string(content), "marker"), false)
	stack.Check(t, os.WriteFile(path, content[:len(content)-1], 0))
	stack.Refused(t, stack.ErrOf(tenant.CreateSandbox(t.Context(), with("data"))), connect.CodeDataLoss, "volume data is damaged")
	stack.Check(t, os.WriteFile(path, content, 0))
	stack.Equal(t, "once it is mended", once(t, tenant.Client, with("data"), "ls"), "marker7f3a")
}

func TestALastSaveOutlastsAStoreThatIsDown(t *testing.T) {
	t.Parallel()
	tenant := newTenant(t)
	once(t, tenant.Client, with("data"), "echo old >note")
	box := newBox(t, tenant.Client, with("data"))
	output(t, box, "echo new >note")
	folder := filepath.Dir(stored(t, tenant)[0])
	stack.Check(t, errors.Join(os.Rename(folder, folder+".away"), os.WriteFile(folder, nil, 0)))

	stack.Refused(t, stack.ErrOf(tenant.Volumes.SaveVolume(t.Context(), &v1.SaveVolumeRequest{Name: "data"})), connect.CodeUnavailable, "was not saved", "object store")
	stack.Must(tenant.CreateVolume(t.Context(), "other", 16))(t)
	// Each tries for some seconds, so they do that side by side.
	run := stack.Must(tenant.Runs.CreateRun(t.Context(), &v1.CreateRunRequest{Isolation: "process", Volumes: with("other").Volumes, Command: []string{"true"}, Background: true}))(t)
	stack.Contains(t, stack.Must(box.Kill(t.Context()))(t).Message, "volume data", "not saved yet")
	stack.Contains(t, stack.Must(tenant.GetVolume(t.Context(), "data"))(t).Message, "not saved yet")
	reader := &v1.CreateSandboxRequest{Isolation: "process", Volumes: with("data:ro").Volumes}
	stack.Refused(t, stack.ErrOf(tenant.Sandboxes.CreateSandbox(t.Context(), reader)), connect.CodeUnavailable, "not saved yet")

	process := stack.Must(tenant.Attach(t.Context(), run.Id, glovebox.AttachOptions{}))(t)
	stack.Contains(t, stack.Must(process.Wait())(t).Message, "volume other", "not saved yet")
	stack.Check(t, tenant.DeleteVolume(t.Context(), "other"))

	stack.Check(t, os.Remove(folder))
	stack.Equal(t, "its message", awaitFree(t, tenant.Client).Message, "")
	stack.Equal(t, "what it holds", once(t, tenant.Client, with("data:ro"), "cat note"), "new")
	stack.Equal(t, "a second kill", stack.Must(box.Kill(t.Context()))(t).Message, "")
}

func TestLimitsAndBadInput(t *testing.T) {
	t.Parallel()
	tenant, ctx := newTenant(t), t.Context()
	for _, name := range []string{"Data", "a/b", "..", "-a", "a\x00"} {
		stack.Refused(t, stack.ErrOf(tenant.CreateVolume(ctx, name, 16)), connect.CodeInvalidArgument, "name")
		stack.Refused(t, stack.ErrOf(tenant.CreateSandbox(ctx, options{Isolation: "process", Volumes: []*v1.VolumeMount{{Name: name}}})), connect.CodeNotFound, "volume")
	}
	stack.Refused(t, stack.ErrOf(tenant.CreateVolume(ctx, "data", 16)), connect.CodeAlreadyExists, "data")
	stack.Refused(t, stack.ErrOf(tenant.CreateVolume(ctx, "large", 1<<31)), connect.CodeInvalidArgument, "size_mib")
	stack.Refused(t, stack.ErrOf(tenant.CreateVolume(ctx, "large", 85)), connect.CodeResourceExhausted, "room for 84 MiB")
	for _, name := range []string{"c", "b", "a", "a"} {
		stack.Must(tenant.CreateVolume(glovebox.WithIdempotencyKey(ctx, name), name, 16))(t)
	}
	stack.Refused(t, stack.ErrOf(tenant.CreateVolume(ctx, "fifth", 16)), connect.CodeResourceExhausted, "--max-volumes")
	first := stack.Must(tenant.Volumes.ListVolumes(ctx, &v1.ListVolumesRequest{PageSize: 3}))(t)
	stack.Equal(t, "the second page", stack.Must(tenant.Volumes.ListVolumes(ctx, &v1.ListVolumesRequest{PageToken: first.NextPageToken}))(t).Items[0].Name, "data")

	stack.Refused(t, stack.ErrOf(tenant.CreateSandbox(ctx, with("a", "a:ro"))), connect.CodeInvalidArgument, "twice")
	box := newBox(t, tenant.Client, with("c", "a:ro", "data", "b"))
	stack.Equal(t, "four at once", output(t, box, "echo /volumes/*"), "/volumes/a /volumes/b /volumes/c /volumes/data")
	run := &v1.CreateRunRequest{SandboxId: box.ID, Command: []string{"true"}, Volumes: with("a").Volumes}
	stack.Refused(t, stack.ErrOf(tenant.Runs.CreateRun(ctx, run)), connect.CodeInvalidArgument, "volumes")
	stack.Refused(t, stack.ErrOf(tenant.CreateSandbox(ctx, with("a", "b"))), connect.CodeFailedPrecondition, box.ID)
	stack.Equal(t, "the writer of the other", stack.Must(tenant.GetVolume(ctx, "a"))(t).SandboxId, "")
}

func TestCommandLine(t *testing.T) {
	t.Parallel()
	s := stack.Shared(t)
	cli := func(args ...string) string {
		result := s.CLI(t, args...)
		return result.Stdout + result.Stderr
	}
	stack.Equal(t, "create", cli("volume", "create", "cli", "--size", "16MiB"), "cli\n")
	stack.Equal(t, "a run", cli("run", "--isolation", "process", "--volume", "cli", "--", "cp", "/etc/hostname", "/volumes/cli"), "")
	stack.Contains(t, cli("run", "--isolation", "process", "--volume", "cli:ro", "--", "rm", "/volumes/cli/hostname"), "Read-only")
	stack.Contains(t, cli("run", "--volume", "cli:/data", "--", "true"), "NAME:ro")
	stack.Contains(t, cli("volume", "list"), "cli", "16")
	stack.Equal(t, "delete", cli("volume", "delete", "cli"), "cli\n")
}
