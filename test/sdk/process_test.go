package sdk

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

type writerFunc func([]byte) error

func (f writerFunc) Write(p []byte) (int, error) { return len(p), f(p) }

func TestARunThatIsGivenUpIsKilled(t *testing.T) {
	client := stack.Shared(t).NewTenant(t).Client
	broken := errors.New("broken")
	for name, c := range map[string]struct {
		arrange func(*glovebox.Command, context.CancelFunc)
		want    error
	}{
		"its context ends": {func(c *glovebox.Command, cancel context.CancelFunc) {
			c.Stdout = writerFunc(func([]byte) error { cancel(); return nil })
		}, context.Canceled},
		"its writer fails": {func(c *glovebox.Command, _ context.CancelFunc) {
			c.Stdout = writerFunc(func([]byte) error { return broken })
		}, broken},
		"its reader fails": {func(c *glovebox.Command, _ context.CancelFunc) { c.Stdin = iotest.ErrReader(broken) }, broken},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			command := script("echo ready; sleep 600")
			command.Timeout = 10 * time.Minute
			c.arrange(&command, cancel)
			started, err := client.Start(ctx, process, command)
			must(t, err)
			if _, err := started.Wait(); !errors.Is(err, c.want) {
				t.Errorf("Wait returned %v", err)
			}
			run, err := client.Runs.GetRun(t.Context(), &gloveboxv1.GetRunRequest{Id: started.ID(), Wait: durationpb.New(time.Minute)})
			if err != nil || run.GetExitCode() != 128+9 {
				t.Errorf("the run is %v, %v", run, err)
			}
		})
	}
}

func TestDetachAndAttach(t *testing.T) {
	s := stack.Shared(t)
	tenant := s.NewTenant(t)
	input, typed := io.Pipe()
	defer typed.Close()
	echoed, screen := io.Pipe()
	command := script("cat; exit 5")
	command.Stdin, command.Stdout = input, screen
	first, err := newSandbox(t, tenant.Client).Start(t.Context(), command)
	must(t, err)
	_, err = io.WriteString(typed, "one ")
	must(t, err)
	seen, err := io.CopyN(io.Discard, echoed, 4)
	must(t, err)
	first.Detach()
	if _, err := first.Wait(); !errors.Is(err, glovebox.ErrDetached) {
		t.Fatalf("after Detach, Wait returned %v", err)
	}

	// One who only attached does not kill the run by leaving.
	other := s.ClientFor(t, tenant.Key)
	ctx, cancel := context.WithCancel(t.Context())
	watcher, err := other.Attach(ctx, first.ID(), glovebox.AttachOptions{})
	cancel()
	must(t, err)
	if _, err := watcher.Wait(); !errors.Is(err, context.Canceled) {
		t.Fatalf("after a cancel, Wait returned %v", err)
	}

	last, err := other.Attach(t.Context(), first.ID(), glovebox.AttachOptions{Stdin: strings.NewReader("two"), StdoutOffset: new(uint64(seen))})
	must(t, err)
	run, err := last.Wait()
	if err != nil || run.GetStdout() != "two" || run.GetStdoutOffset() != 4 || run.GetExitCode() != 5 {
		t.Errorf("got %v, %v", run, err)
	}
}

func TestCollectedOutputIsBounded(t *testing.T) {
	run, err := stack.Shared(t).NewTenant(t).Run(t.Context(), process, script("yes | head -c 5M"))
	must(t, err)
	if run.GetStdout() != strings.Repeat("y\n", 2<<20) || !run.GetTruncated() || run.GetExitCode() != 0 {
		t.Errorf("kept %d bytes; truncated %v, exit code %d", len(run.GetStdout()), run.GetTruncated(), run.GetExitCode())
	}
}
