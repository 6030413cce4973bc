package e2b

import (
	"bytes"
	"io"
	"sync"
)

// pipeBytes has room for any refusal, so that a handler can end while its client is still sending.
const pipeBytes = 64 << 10

// pipe is an [io.Pipe] with a buffer.
type pipe struct {
	mu      sync.Mutex
	changed sync.Cond
	held    bytes.Buffer
	ended   error
}

func newPipe() *pipe {
	p := new(pipe)
	p.changed.L = &p.mu
	return p
}

func (p *pipe) Write(data []byte) (written int, _ error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for written < len(data) {
		for p.ended == nil && p.held.Len() == pipeBytes {
			p.changed.Wait()
		}
		if p.ended != nil {
			return written, io.ErrClosedPipe
		}
		n, _ := p.held.Write(data[written:min(len(data), written+pipeBytes-p.held.Len())])
		written += n
		p.changed.Broadcast()
	}
	return written, nil
}

func (p *pipe) Read(into []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.held.Len() == 0 {
		if p.ended != nil {
			return 0, p.ended
		}
		p.changed.Wait()
	}
	p.changed.Broadcast()
	return p.held.Read(into)
}

// end fails later writes, and gives the reader err after what is held. The first end counts.
func (p *pipe) end(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ended == nil {
		p.ended = err
	}
	p.changed.Broadcast()
}
