package conformance

import (
	"testing"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestAVolumeOutlivesItsSandbox(t *testing.T) {
	t.Parallel()
	client := instance(t).Client
	check(t, stack.ErrOf(client.CreateVolume(bounded(t), "kept", 16)))
	first := newBox(t, options{Cwd: "/volumes/kept", Volumes: []*glovebox.VolumeMount{{Name: "kept"}}})
	first.want(t, sh(`mkdir closed; echo one >closed/file; ln closed/file twin; ln -s /etc link; mkfifo pipe; chmod 0 closed; chmod 400 twin
		truncate -s 32M holes; echo x >>holes; fallocate -l 17M large 2>&1 | grep -o 'No space.*'; rm large`), "No space left on device\n")
	check(t, stack.ErrOf(first.Pause(bounded(t))))
	check(t, stack.ErrOf(first.Resume(bounded(t))))
	first.start(t, sh("exec 3>late; echo two >&3; echo ready; exec sleep 1000"))
	check(t, stack.ErrOf(first.Kill(bounded(t))))
	if saved, err := client.GetVolume(bounded(t), "kept"); saved.GetUsedBytes() != 32<<20+10 {
		t.Errorf("the volume is %v (%v)", saved, err)
	}
	if underTest(t).Emulated {
		return // A second boot would double the time, and a guest fills a volume as it does under gVisor.
	}

	run := once(t, options{Policy: "files: {deny: [/volumes/kept/closed]}", Volumes: []*glovebox.VolumeMount{{Name: "kept", ReadOnly: true}}},
		sh("cd /volumes/kept; echo *; cat twin late; stat -c '%U %a %h %s %N' twin holes link; chmod 700 closed || touch new || echo refused"))
	wantRun(t, run, "exited", 0, "closed holes late link twin\none\ntwo\nuser 400 2 4 'twin'\nuser 644 1 33554434 'holes'\nuser 777 1 4 'link' -> '/etc'\nrefused\n")
}
