package conformance

import (
	"strings"
	"testing"

	oci "github.com/google/go-containerregistry/pkg/v1"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/sdk/go/image"
	"github.com/glovebox-dev/glovebox/test/images"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// pulled returns the name of a template that was imported from a registry.
func pulled(t *testing.T, name string, content oci.Image, start *glovebox.StartCommand) string {
	t.Helper()
	found, err := image.Pull(bounded(t), images.Serve(t, "", "").Push(t, name, content), image.Options{})
	check(t, err)
	_, err = instance(t).Client.ImportTemplate(bounded(t), name, found, start)
	check(t, err)
	return name
}

func posix(script string) command { return command{Args: []string{"sh", "-c", script}} }

func TestAnImageRunsWithItsSettings(t *testing.T) {
	t.Parallel()
	name := pulled(t, "with-settings", images.New(t, oci.Config{Env: []string{"GREETING=hello there", "PATH=/bin"}, User: "app", WorkingDir: "/srv"},
		images.Shell(t), images.NewLayer(t,
			images.File("etc/passwd", "root:x:0:0::/root:/bin/sh\napp:x:4321:4321::/srv:/bin/sh\n"),
			images.Folder("srv").Of(4321, 0o700), images.File("srv/own", "its own\n").Of(4321, 0o600),
			images.File("workspace/notes", "seeded\n"),
		)), &glovebox.StartCommand{Command: posix("echo $GREETING >/tmp/started; sleep 600").Args, Ready: []string{"cat", "/tmp/started"}})
	run := once(t, options{Template: name}, posix(`echo $GREETING $PWD $HOME $(id -un); cat own /tmp/started; echo more >>/workspace/notes; cat /workspace/notes`))
	wantRun(t, run, "exited", 0, "hello there /srv /srv app\nits own\nhello there\nseeded\nmore\n")
}

func TestAnImageWithoutAShellRuns(t *testing.T) {
	t.Parallel()
	name := pulled(t, "without-shell", images.New(t, oci.Config{Env: []string{"GREETING=hello"}}, images.Programs(t, "env")), nil)
	b := newBox(t, options{Template: name})
	stack.Contains(t, b.output(t, command{Args: []string{"env"}}), "GREETING=hello\n")
	wantRun(t, b.exec(t, posix("true")), "exited", 127, "")
	_, err := b.WriteFile(bounded(t), "note", strings.NewReader("text"), 0)
	check(t, err)
}

func TestATemplateIsBuiltInASandbox(t *testing.T) {
	t.Parallel()
	client := instance(t).Client
	from := pulled(t, "to-build-on", images.New(t, oci.Config{}, images.Shell(t),
		images.NewLayer(t, images.File("old/gone", ""), images.File("old/changed", "before\n"))), nil)
	context, err := client.UploadLayer(bounded(t), images.NewLayer(t, images.File("copied", "from the context\n")).Open)
	check(t, err)
	var log strings.Builder
	built, err := client.BuildTemplate(bounded(t), &gloveboxv1.BuildTemplateRequest{
		Name: "built", From: from, Context: context, Isolation: *isolation, MemoryMib: 256, DiskMib: 64,
		Steps: []string{"COPY copied /old/", "RUN rm /old/gone; echo behind >/old/changed; ln -s changed /old/link; echo done"},
	}, func(event *glovebox.BuildEvent) { log.Write(event.GetOutput()) })
	if check(t, err); log.String() != "done\n" {
		t.Errorf("the build wrote %q", &log)
	}
	run := once(t, options{Template: built.Name}, posix("cd /old; ls; cat copied link"))
	wantRun(t, run, "exited", 0, "changed\ncopied\nlink\nfrom the context\nbehind\n")
}
