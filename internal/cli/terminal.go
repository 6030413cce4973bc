package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/term"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
)

// terminalSize returns the local terminal's size, or the customary one where there is none.
func terminalSize() *glovebox.TerminalSize {
	for _, file := range []*os.File{os.Stdout, os.Stdin, os.Stderr} {
		if columns, rows, err := term.GetSize(int(file.Fd())); err == nil && columns > 0 && rows > 0 {
			return &glovebox.TerminalSize{Rows: uint32(rows), Columns: uint32(columns)}
		}
	}
	return &glovebox.TerminalSize{Rows: 24, Columns: 80}
}

func makeRaw() (restore func(), err error) {
	fd := int(os.Stdin.Fd())
	before, err := term.MakeRaw(fd)
	if err != nil {
		return nil, fmt.Errorf("put the terminal in raw mode: %w", err)
	}
	return func() { _ = term.Restore(fd, before) }, nil
}

// watchForCtrlC stands in for the raw terminal, which no longer turns that key into a signal.
func watchForCtrlC(signals chan<- os.Signal) {
	const ctrlC = 3
	for key := make([]byte, 1); ; {
		if _, err := os.Stdin.Read(key); err != nil {
			return
		}
		if key[0] == ctrlC {
			signals <- syscall.SIGINT
		}
	}
}

// followSize keeps the run's terminal the size of the local one, which may have changed already.
func followSize(ctx context.Context, process *glovebox.Process) {
	changes := make(chan os.Signal, 1)
	signal.Notify(changes, syscall.SIGWINCH)
	defer signal.Stop(changes)
	for {
		_ = process.Resize(ctx, terminalSize()) // It fails once the run has ended, which is reported elsewhere.
		select {
		case <-changes:
		case <-ctx.Done():
			return
		}
	}
}
