package interpreter

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/cellwire"
)

const (
	// interruptPatience is how long a cell that has timed out may hold its kernel.
	interruptPatience = 5 * time.Second
	remindEvery       = 100 * time.Millisecond

	maxErrorName    = 256
	maxErrorMessage = 16 << 10
	maxTraceback    = 32 << 10
)

// turn is a cell's place in a line.
type turn struct {
	kernel *kernel
	life   *life
	// come closes when the cells before it are over, and over when it is too.
	come, over chan struct{}
}

func (t *turn) leave() {
	go func() {
		<-t.come
		close(t.over)
	}()
}

// run runs a caller's cell when its turn has come.
func (l *life) run(c *caller, place *turn, of cellwire.Kernel) outcome {
	if !c.await(place.come, l) || !l.start(c, of) {
		return l.unready(", so this cell did not run")
	}
	l.count++
	known := cellwire.End{Number: l.count}
	if l.count == 1 && l.loss != "" {
		known.Message = "this cell ran in a new kernel, without the earlier state: " + l.loss
	}
	c.tell(outcome{End: known, Early: true})
	l.process.output.attach(c)
	got := l.follow(c)
	l.process.output.detach()
	got.End.Number, got.End.Message = known.Number, cmp.Or(got.End.Message, known.Message)
	return got
}

// follow hands the kernel a cell, and passes on interrupts until it has ended.
func (l *life) follow(c *caller) outcome {
	// A kernel that is stuck takes nothing. One that has ended says so below.
	go func(number uint32) { _ = l.link.execute(number, strings.Join(c.Args, ""), variables(c.Env)) }(l.count)
	var begun, interrupted bool
	var overdue, remind <-chan time.Time
	for gone := c.gone; ; {
		select {
		case p := <-l.progress:
			if p.Number != l.count {
				continue
			} else if p.Ended {
				return ended(p.Error, interrupted)
			}
			begun = true
		case <-c.interrupts:
			interrupted = true
		case <-gone:
			interrupted, gone, overdue = true, nil, time.After(interruptPatience)
		case <-remind:
			l.process.remind()
			remind = time.After(remindEvery)
			continue
		case <-overdue:
			l.end(fmt.Errorf("the kernel was killed, since a cell went on for %v after its timeout or kill", interruptPatience))
			continue
		case <-l.ctx.Done():
			return failure(cellwire.ExitLost, context.Cause(l.ctx).Error()+", and its state is gone")
		}
		if begun && interrupted {
			l.link.interrupt(l.count)
			l.process.signal(unix.SIGINT)
		}
		if interrupted {
			remind = time.After(remindEvery)
		}
	}
}

func ended(raised *cellwire.Error, interrupted bool) outcome {
	if raised == nil {
		return outcome{}
	}
	got := outcome{Code: cellwire.ExitError, End: cellwire.End{Error: &cellwire.Error{
		Name: abridge(raised.Name, maxErrorName), Message: abridge(raised.Message, maxErrorMessage), Traceback: abridge(raised.Traceback, maxTraceback),
	}}}
	if interrupted {
		got.Code = cellwire.ExitInterrupted
	}
	return got
}

// abridge leaves out the middle of a long text, and says so.
func abridge(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(fmt.Sprintf("%s[... %d bytes left out ...]%s", text[:most/2], len(text)-most, text[len(text)-most/2:]), "")
}
