package conformance

import (
	"strings"
	"testing"

	oci "github.com/google/go-containerregistry/pkg/v1"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/test/images"
)

func TestAStartCommandIsCapturedWhereMemoryIs(t *testing.T) {
	t.Parallel()
	// The server draws a number once, and gives it to whoever asks.
	const draw = `drawn=$(od -An -N8 -tx8 /dev/urandom); `
	name := pulled(t, "started", images.New(t, oci.Config{}, images.Shell(t), images.Programs(t, "od")), &glovebox.StartCommand{
		Command: posix(draw + `echo >/tmp/up; until [ -e /tmp/ask ]; do sleep 0.1; done; echo $drawn >/tmp/answer`).Args, Ready: []string{"cat", "/tmp/up"},
	})
	atStart, later := map[string]bool{}, map[string]bool{}
	for range 2 {
		said := newBox(t, options{Template: name}).output(t, posix(draw+`echo >/tmp/ask; until [ -s /tmp/answer ]; do sleep 0.1; done; cat /tmp/answer; echo $drawn`))
		first, second, _ := strings.Cut(said, "\n")
		atStart[first], later[second] = true, true
	}
	if captured := len(atStart) == 1; captured != keepsMemory(t) || len(later) != 2 || atStart[""] {
		t.Errorf("two sandboxes drew %v at their start, and then %v", atStart, later)
	}
}
