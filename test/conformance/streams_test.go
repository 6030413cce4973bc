package conformance

import (
	"bytes"
	"errors"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// counted writes blocks of 64 KiB that each say which they are, and notes its progress in a file.
func counted(blocks int) (c command, output []byte) {
	for n := range blocks {
		output = append(output, bytes.Repeat([]byte{byte(n >> 8), byte(n)}, 32<<10)...)
	}
	return python(`
progress = os.open('progress', os.O_WRONLY | os.O_CREAT)
for n in range(int(sys.argv[1])):
    os.write(1, n.to_bytes(2, 'big') * 32768)
    os.pwrite(progress, b'%8d' % (n + 1), 0)
sys.exit(9)`, strconv.Itoa(blocks)), output
}

// awaitStall returns how many blocks a [counted] command has written, once that stops changing.
func awaitStall(t *testing.T, b box) (blocks int) {
	t.Helper()
	eventually(t, "the writer stalls", func() bool {
		time.Sleep(300 * time.Millisecond)
		before := blocks
		blocks, _ = strconv.Atoi(strings.TrimSpace(b.exec(t, sh(`cat progress`)).Stdout))
		return blocks > 0 && blocks == before
	})
	return blocks
}

// valve takes nothing until it is opened.
type valve struct {
	opened chan struct{}
	open   func()
	got    bytes.Buffer
}

func newValve(t *testing.T) *valve {
	v := &valve{opened: make(chan struct{})}
	v.open = sync.OnceFunc(func() { close(v.opened) })
	t.Cleanup(v.open)
	return v
}

func (v *valve) Write(p []byte) (int, error) {
	<-v.opened
	return v.got.Write(p)
}

func wantBytes(t *testing.T, got, want []byte) {
	t.Helper()
	if !bytes.Equal(got, want) {
		t.Errorf("got %d bytes that are not the %d written", len(got), len(want))
	}
}

func TestSlowReaderSlowsTheWriter(t *testing.T) {
	t.Parallel()
	b, reader := newBox(t, options{}), newValve(t)
	c, output := counted(1024)
	c.Stdout = reader
	process, err := b.Start(bounded(t), c)
	check(t, err)
	blocks := awaitStall(t, b)
	t.Logf("the writer got %d KiB ahead", blocks*64)
	if blocks > 512 {
		t.Errorf("the writer got %d MiB ahead of its reader", blocks/16)
	}
	reader.open()
	wantRun(t, wait(t, process), "exited", 9, "")
	wantBytes(t, reader.got.Bytes(), output)
}

func TestSlowReaderGetsAllAfterTheCommandEnds(t *testing.T) {
	t.Parallel()
	b, reader := newBox(t, options{}), newValve(t)
	c, output := counted(1024)
	c.Stdout = reader
	process, err := b.Start(bounded(t), c)
	check(t, err)
	blocks := awaitStall(t, b)
	check(t, process.Signal(bounded(t), "KILL"))
	check(t, stack.ErrOf(b.Kill(bounded(t))))
	reader.open()
	wantRun(t, wait(t, process), "killed", 137, "")
	wantBytes(t, reader.got.Bytes(), output[:max(reader.got.Len(), blocks<<16)])
}

func TestBackgroundRunKeepsItsResult(t *testing.T) {
	t.Parallel()
	b := newBox(t, options{})
	started, err := b.Background(bounded(t), sh(`echo early; read -r word; echo "$word" >&2; exit 6`), glovebox.BackgroundOptions{OpenStdin: true})
	check(t, err)
	// The first attaches to a running command, the second to one that has ended.
	for _, o := range []glovebox.AttachOptions{{Stdin: strings.NewReader("late\n")}, {}} {
		process, err := b.client.Attach(bounded(t), started.Id, o)
		check(t, err)
		run := wait(t, process)
		wantRun(t, run, "exited", 6, "early\n")
		if run.Stderr != "late\n" {
			t.Errorf("stderr is %q", run.Stderr)
		}
	}
}

var errLeft = errors.New("the reader left")

// quitter takes a share of the output, dawdles until every buffer on the way is full, and leaves.
type quitter struct {
	got    *bytes.Buffer
	share  int
	dawdle chan struct{}
	full   chan struct{}
}

func (q *quitter) Write(p []byte) (int, error) {
	if q.share -= len(p); q.share >= 0 {
		return q.got.Write(p)
	}
	close(q.full)
	<-q.dawdle
	return 0, errLeft
}

func TestReattachLosesNothing(t *testing.T) {
	t.Parallel()
	b := newBox(t, options{})
	c, output := counted(640)
	started, err := b.Background(bounded(t), c, glovebox.BackgroundOptions{})
	check(t, err)
	if blocks := awaitStall(t, b); blocks > 80 {
		t.Errorf("%d blocks were written with nobody attached", blocks)
	}
	var got bytes.Buffer
	for _, share := range []int{200_000, 6 << 20} {
		q := &quitter{got: &got, share: share, dawdle: make(chan struct{}), full: make(chan struct{})}
		process, err := b.client.Attach(bounded(t), started.Id, glovebox.AttachOptions{Stdout: q, StdoutOffset: new(uint64(got.Len()))})
		check(t, err)
		select {
		case <-q.full:
			awaitStall(t, b)
		case <-process.Done():
		}
		close(q.dawdle)
		if _, err := process.Wait(); !errors.Is(err, errLeft) {
			t.Fatalf("after %d bytes: %v", got.Len(), err)
		}
	}
	process, err := b.client.Attach(bounded(t), started.Id, glovebox.AttachOptions{Stdout: &got, StdoutOffset: new(uint64(got.Len()))})
	check(t, err)
	wantRun(t, wait(t, process), "exited", 9, "")
	wantBytes(t, got.Bytes(), output)
}

func TestDropOutputNeverBlocksTheWriter(t *testing.T) {
	t.Parallel()
	b := newBox(t, options{})
	c, output := counted(256)
	started, err := b.Background(bounded(t), c, glovebox.BackgroundOptions{DropOutput: true})
	check(t, err)
	eventually(t, "the writer is done", func() bool { return awaitStall(t, b) == 256 })
	var got bytes.Buffer
	process, err := b.client.Attach(bounded(t), started.Id, glovebox.AttachOptions{Stdout: &got})
	check(t, err)
	wantRun(t, wait(t, process), "exited", 9, "")
	wantBytes(t, got.Bytes(), output[len(output)-4<<20:])
}
