package interpreter

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/cellwire"
)

const (
	readBytes = 64 << 10
	// lineWait is how long the start of a line waits for its end, so that one print is one event.
	lineWait = 50 * time.Millisecond
	// maxBetween bounds what is kept of the output between two cells.
	maxBetween = 256 << 10
)

// output turns what a kernel writes and displays into the events of the cell that runs. Its
// lock is held while a caller is written to, so a caller that does not read stops the kernel.
type output struct {
	mu      sync.Mutex
	streams [2]stream
	buffer  []byte
	// cell is nil between cells. The newest events of that time wait for the next one.
	cell                  io.Writer
	between               [][]byte
	betweenBytes, dropped int
}

type stream struct {
	// fd is -1 once the pipe has ended.
	fd     int
	stderr bool
	held   []byte
	// due is set while held has a time to go.
	due bool
}

// newOutput takes over the pipes.
func newOutput(stdout, stderr *os.File) *output {
	o := &output{buffer: make([]byte, readBytes)}
	for i, pipe := range []*os.File{stdout, stderr} {
		s := &o.streams[i]
		conn, _ := pipe.SyscallConn() // It fails only for a nil file.
		_ = conn.Control(func(fd uintptr) { s.fd, s.stderr = int(fd), i == 1 })
		go func() {
			defer pipe.Close()
			_ = conn.Read(func(uintptr) bool { return o.pump(s) })
		}()
	}
	return o
}

// pump reads until the pipe is empty, and reports whether it has ended.
func (o *output) pump(s *stream) (ended bool) {
	for more := true; more; {
		o.mu.Lock()
		more = o.read(s) > 0
		ended = s.fd < 0
		o.mu.Unlock()
	}
	return ended
}

// read takes one piece from a pipe without waiting, and sends the whole lines.
func (o *output) read(s *stream) int {
	if s.fd < 0 {
		return 0
	}
	n, err := unix.Read(s.fd, o.buffer)
	for errors.Is(err, unix.EINTR) {
		n, err = unix.Read(s.fd, o.buffer)
	}
	if n <= 0 {
		if !errors.Is(err, unix.EAGAIN) {
			s.fd = -1
		}
		return 0
	}
	s.held = append(s.held, o.buffer[:n]...)
	if len(s.held) >= readBytes {
		o.release(s, wholeCharacters(s.held))
	} else {
		o.release(s, bytes.LastIndexByte(s.held, '\n')+1)
	}
	if len(s.held) > 0 && !s.due {
		s.due = true
		time.AfterFunc(lineWait, func() {
			o.mu.Lock()
			defer o.mu.Unlock()
			o.read(s)
			s.due = false
			o.release(s, wholeCharacters(s.held))
		})
	}
	return n
}

// wholeCharacters is the length of text without a last character that is not all there.
func wholeCharacters(text []byte) int {
	for start := len(text) - 1; start >= 0 && start > len(text)-utf8.UTFMax; start-- {
		if utf8.RuneStart(text[start]) && !utf8.FullRune(text[start:]) {
			return start
		}
	}
	return len(text)
}

// release sends the first n bytes that a stream holds. Those that are not UTF-8 become U+FFFD.
func (o *output) release(s *stream, n int) {
	if n == 0 {
		return
	}
	event := cellwire.Event{Stdout: string(s.held[:n])}
	if s.stderr {
		event = cellwire.Event{Stderr: event.Stdout}
	}
	s.held = append(s.held[:0], s.held[n:]...)
	o.send(cellwire.Line(event))
}

// catchUp sends what has been written so far, and does not chase a writer that goes on.
func (o *output) catchUp() {
	for i := range o.streams {
		s := &o.streams[i]
		waiting, _ := unix.IoctlGetInt(s.fd, unix.TIOCINQ)
		for n := 1; waiting > 0 && n > 0; waiting -= n {
			n = o.read(s)
		}
		o.release(s, len(s.held))
	}
}

func (o *output) send(line []byte) {
	if o.cell != nil {
		_, _ = o.cell.Write(line)
		return
	}
	o.between, o.betweenBytes = append(o.between, line), o.betweenBytes+len(line)
	for o.betweenBytes > maxBetween {
		oldest := len(o.between[0])
		o.between, o.betweenBytes, o.dropped = o.between[1:], o.betweenBytes-oldest, o.dropped+oldest
	}
}

func (o *output) say(format string, args ...any) {
	o.send(cellwire.Line(cellwire.Event{Stderr: "[glovebox: " + fmt.Sprintf(format, args...) + "]\n"}))
}

// show sends a result after what was written before it, without the forms that make it too large.
func (o *output) show(result *cellwire.Result) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.catchUp()
	const tooLarge = "was left out, since a result may take %d MiB; write it to a file"
	if result == nil {
		o.say("a result "+tooLarge, cellwire.MaxLine>>20)
		return
	}
	for forms := result.Forms; len(forms) > 0; {
		if line := cellwire.Line(cellwire.Event{Result: result}); len(line) <= cellwire.MaxLine {
			o.send(line)
			return
		}
		largest := slices.MaxFunc(slices.Collect(maps.Keys(forms)), func(a, b string) int { return cmp.Compare(len(forms[a]), len(forms[b])) })
		delete(forms, largest)
		o.say("the %.100s of a result "+tooLarge, largest, cellwire.MaxLine>>20)
	}
}

// attach makes cell the reader, and gives it what came since the last one.
func (o *output) attach(cell io.Writer) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.cell = cell; o.dropped > 0 {
		o.say("about %d bytes of output from between cells were dropped", o.dropped)
	}
	for _, line := range o.between {
		o.send(line)
	}
	o.between, o.betweenBytes, o.dropped = nil, 0, 0
}

func (o *output) detach() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.catchUp()
	o.cell = nil
}

// lastWords is what a kernel that never took a cell wrote on standard error.
func (o *output) lastWords() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.catchUp()
	var words strings.Builder
	for _, line := range o.between {
		var event cellwire.Event
		_ = json.Unmarshal(line, &event) // They are this file's own.
		words.WriteString(event.Stderr)
	}
	return abridge(strings.TrimSpace(words.String()), 2<<10)
}
