package interpreter

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"unsafe"

	"github.com/glovebox-dev/glovebox/internal/cellwire"
)

// request is the first line from a call to the keeper. Each later byte is an interrupt.
type request struct {
	// Args are those after the kernel's id.
	Args []string
	Env  []string
	Dir  string
}

// outcome is the keeper's last line to a call, after outcomeMark. The other lines are events.
type outcome struct {
	Code int
	End  cellwire.End
	// Early marks one that is not the last, and stands only if the call is killed, as at its timeout.
	Early bool
}

const outcomeMark = '!'

func failure(code int, message string) outcome {
	return outcome{Code: code, End: cellwire.End{Message: message}}
}

// Call makes the call that args name, prints the answer, and returns the exit code.
func Call(args []string) int {
	keeper := os.Stdin
	dir, _ := syscall.Getwd()
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, syscall.SIGINT)
	rest := args[min(2, len(args)):]
	line := cellwire.Line(request{Args: rest, Env: os.Environ(), Dir: dir})
	// Off the process list, or a cell's `pkill -f NAME` would find NAME here. The arguments lie where Linux put them.
	for _, arg := range rest {
		clear(unsafe.Slice(unsafe.StringData(arg), len(arg)))
	}
	go func() {
		_, err := keeper.Write(line)
		for ; err == nil; _, err = keeper.Write([]byte{0}) {
			<-interrupts
		}
	}()
	got, err := relay(bufio.NewReaderSize(keeper, 64<<10))
	if err != nil {
		got = failure(cellwire.ExitLost, "the process that keeps the sandbox's kernels ended, and their state is gone")
	}
	_, _ = os.Stderr.Write(cellwire.Line(got.End))
	return got.Code
}

// relay prints events until the last outcome comes.
func relay(keeper *bufio.Reader) (got outcome, err error) {
	for atStart := true; ; {
		piece, err := keeper.ReadSlice('\n')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return got, err
		}
		if atStart && piece[0] == outcomeMark {
			line := bytes.Clone(piece[1:])
			if err != nil {
				rest, _ := keeper.ReadBytes('\n')
				line = append(line, rest...)
			}
			got = outcome{}
			if err = json.Unmarshal(line, &got); err != nil || !got.Early {
				return got, err
			}
			_, _ = os.Stderr.Write(cellwire.Line(got.End))
			continue
		}
		atStart = err == nil
		if _, err := os.Stdout.Write(piece); err != nil {
			return got, err
		}
	}
}
