package cells

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/cellwire"
	"github.com/glovebox-dev/glovebox/internal/fault"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/compute"
)

const (
	// maxEndBytes holds the longest error, even if all of it is escaped.
	maxEndBytes     = 512 << 10
	maxMessageBytes = 4 << 10
)

func describe(run compute.Run) Cell {
	cell := &v1.Cell{Id: run.ID, SandboxId: run.SandboxID, KernelId: run.Command[2], Withheld: run.Withheld}
	if run.Withheld {
		cell.Message = run.Message
	}
	return Cell{cell, run}
}

// readEnd returns what a call said last on standard error, or nothing where that is withheld or garbled.
func readEnd(run compute.Run, stderr []byte) (end cellwire.End) {
	stderr = bytes.TrimSpace(stderr[:min(len(stderr), maxEndBytes)])
	if run.Withheld || json.Unmarshal(stderr[bytes.LastIndexByte(stderr, '\n')+1:], &end) != nil {
		return cellwire.End{}
	}
	end.Message = strings.ToValidUTF8(end.Message[:min(len(end.Message), maxMessageBytes)], "")
	return end
}

// conclude returns the cell that a finished run was, or the error for one that no kernel took.
func conclude(run compute.Run, stderr []byte) (Cell, error) {
	end, cell := readEnd(run, stderr), describe(run)
	if err := refusal(run, end); err != nil {
		return Cell{}, err
	}
	if run.Ending != "exited" && run.Ending != "timeout" {
		end = cellwire.End{} // It is from the cell's beginning.
	}
	cell.Number, cell.LimitsHit, cell.Message = end.Number, run.LimitsHit, join(end.Message, run.Message)
	var stopped *v1.CellError
	switch {
	case run.ExitCode == cellwire.ExitOK:
		cell.Ending = "ok"
	case run.ExitCode == cellwire.ExitError:
		cell.Ending, stopped = "error", &v1.CellError{Name: "Error", Message: "the error was not kept"}
	case run.ExitCode == cellwire.ExitInterrupted:
		cell.Ending, stopped = "interrupted", &v1.CellError{Name: "Interrupted", Message: "the cell was interrupted before it began"}
	case run.Ending == "timeout":
		cell.Message = strings.Replace(cell.Message, "the command", "the cell", 1)
		cell.Ending, stopped = "timeout", &v1.CellError{Name: "Timeout", Message: cell.Message}
	default:
		cell.Message = cmp.Or(cell.Message, "the cell's run was killed, or its sandbox was")
		cell.Ending, stopped = "lost", &v1.CellError{Name: "Lost", Message: cell.Message}
	}
	if stopped != nil && end.Error != nil {
		stopped = &v1.CellError{Name: end.Error.Name, Message: end.Error.Message, Traceback: end.Error.Traceback}
	}
	if !run.Withheld {
		cell.Error = stopped
	}
	return cell, nil
}

// refusal returns the error for a call that found no kernel to serve it.
func refusal(run compute.Run, end cellwire.End) error {
	const exitCannotRun = 126
	reason := join(end.Message, run.Message)
	switch run.ExitCode {
	case cellwire.ExitNoKernel:
		return fault.NotFound("kernel", run.Command[min(len(run.Command)-1, 2)])
	case cellwire.ExitTooMany:
		return fault.New(connect.CodeResourceExhausted, "%s", cmp.Or(reason, "the sandbox has too many kernels"))
	case cellwire.ExitCannotStart, exitCannotRun:
		if end.Message == "" {
			reason = join("the kernel cannot start", reason)
		}
		return fault.Precondition("%s", reason)
	}
	return nil
}

func join(messages ...string) string {
	return strings.Join(slices.DeleteFunc(messages, func(message string) bool { return message == "" }), "; ")
}
