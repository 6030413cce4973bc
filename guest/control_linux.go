package guest

import (
	"context"
	"time"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/guest/files"
	"github.com/glovebox-dev/glovebox/guest/spawn"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/internal/phrase"
)

// killPatience is how long one command's processes are hunted before every process is killed instead.
const killPatience = 3 * time.Second

func refuse(format string, args ...any) error {
	return files.Errorf(guestv1.Code_CODE_FAILED_PRECONDITION, format, args...)
}

// control acts on a running command. For input it returns how much the command has taken in all.
func (r *run) control(ctx context.Context, c *guestv1.Control) (uint64, error) {
	select {
	case <-r.ended:
		return 0, refuse(phrase.RunEnded)
	default:
	}
	switch {
	case c.Input != nil:
		return r.write(ctx, c.Input)
	case c.Resize != nil && !r.stdio.terminal:
		return 0, refuse("the run has no terminal")
	case c.Resize != nil:
		err := r.stdio.resize(c.Resize)
		if err == nil && underGvisor() {
			r.process.SignalTree(unix.SIGWINCH) // Debian's runsc tells nobody.
		}
		return 0, err
	case c.Alone:
		r.limits.look(1)
		_ = unix.Kill(r.process.PID, unix.Signal(c.Signal))
	case unix.Signal(c.Signal) == unix.SIGKILL:
		r.killing.Lock()
		defer r.killing.Unlock()
		r.limits.look(1)
		_ = unix.Kill(r.process.PID, unix.SIGKILL) // It may not have its tag yet.
		if !r.process.KillTree(killPatience) {
			spawn.KillAll()
		}
	default:
		// The process has no group of its own in the first instants of its life.
		if unix.Kill(-r.process.PID, unix.Signal(c.Signal)) != nil {
			_ = unix.Kill(r.process.PID, unix.Signal(c.Signal))
		}
	}
	return 0, nil
}

func (r *run) write(ctx context.Context, input *guestv1.Input) (uint64, error) {
	if !r.takesInput {
		return 0, refuse(phrase.InputClosed + "; start it with open_stdin")
	}
	select {
	case r.inputTurn <- struct{}{}:
		defer func() { <-r.inputTurn }()
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	data := input.Data
	if input.Offset != nil {
		if *input.Offset > r.inputOffset {
			return 0, files.Errorf(guestv1.Code_CODE_OUT_OF_RANGE, "offset %d is past the %d bytes written so far", *input.Offset, r.inputOffset)
		}
		data = data[min(r.inputOffset-*input.Offset, uint64(len(data))):]
	}
	if len(data) > 0 {
		if r.inputClosed {
			return 0, refuse("the run's standard input has been closed")
		}
		n, err := r.writeUntilCancelled(ctx, data)
		if r.inputOffset += uint64(n); err != nil {
			return 0, refuse("the command no longer reads its input")
		}
	}
	if input.Close {
		r.closeInput()
	}
	return r.inputOffset, nil
}

func (r *run) closeInput() {
	switch {
	case r.inputClosed || r.stdio.input == nil:
	case r.stdio.terminal:
		go r.stdio.typeEndOfFile()
	default:
		_ = r.stdio.input.Close()
	}
	r.inputClosed = true
}

func (r *run) writeUntilCancelled(ctx context.Context, data []byte) (int, error) {
	file, interrupted := r.stdio.input, make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = file.SetWriteDeadline(time.Unix(1, 0))
		close(interrupted)
	})
	n, err := file.Write(data)
	if !stop() {
		<-interrupted
		_ = file.SetWriteDeadline(time.Time{})
	}
	return n, err
}
