package interpreter

import (
	"bufio"
	"encoding/json"
	"os"

	"github.com/glovebox-dev/glovebox/internal/cellwire"
)

// caller is the keeper's end of a call.
type caller struct {
	request
	socket     *os.File
	interrupts chan struct{}
	// gone closes when the call's process has ended, as at its timeout.
	gone chan struct{}
}

// listen reads the request, and from then on the interrupts.
func listen(socket *os.File) (*caller, error) {
	c := &caller{socket: socket, interrupts: make(chan struct{}, 1), gone: make(chan struct{})}
	input := bufio.NewReader(socket)
	line, err := input.ReadBytes('\n')
	if err != nil {
		return nil, err
	}
	go func() {
		defer close(c.gone)
		for {
			if _, err := input.ReadByte(); err != nil {
				return
			}
			select {
			case c.interrupts <- struct{}{}:
			default:
			}
		}
	}()
	err = json.Unmarshal(line, &c.request)
	return c, err
}

// await reports whether done closed before the caller gave up or the kernel's life ended.
func (c *caller) await(done <-chan struct{}, l *life) bool {
	select {
	case <-done:
		return l.ctx.Err() == nil
	case <-l.ctx.Done():
	case <-c.interrupts:
	case <-c.gone:
	}
	return false
}

// Write waits for the caller to read. What a caller that is gone would have got is dropped.
func (c *caller) Write(lines []byte) (int, error) { return c.socket.Write(lines) }

func (c *caller) tell(got outcome) {
	_, _ = c.Write(append([]byte{outcomeMark}, cellwire.Line(got)...))
}
