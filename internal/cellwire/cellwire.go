// Package cellwire is what the API and a sandbox's interpreter say to each other.
//
// A call is a run of the guest program. For a cell it prints an [Event] on each line of
// standard output. Every call prints an [End] on standard error, and exits with one of the codes below.
// A cell also prints one when it begins, in case it is killed. The last counts.
package cellwire

import (
	"bytes"
	"encoding/json"
	"unicode/utf8"
)

// The first argument of the guest program names the call, and the second the kernel.
const (
	// Cell takes the code after that, in as many pieces as it needs.
	Cell = "cell"
	// Create takes the language after that. The kernel starts in the run's folder.
	Create  = "create-kernel"
	Restart = "restart-kernel"
	Delete  = "delete-kernel"
	// List names no kernel.
	List = "list-kernels"
)

// The languages. Each is also the id of its default kernel.
const (
	Python     = "python"
	JavaScript = "javascript"
)

// Exit codes. They are all that a caller learns of a withheld cell.
const (
	ExitOK    = 0
	ExitError = 10
	// ExitLost means that the kernel ended.
	ExitLost     = 11
	ExitNoKernel = 12
	// ExitCannotStart means that the kernel did not start.
	ExitCannotStart = 13
	ExitTooMany     = 14
	// ExitInterrupted is also what SIGINT makes of a call that has not begun.
	ExitInterrupted = 130
)

// MaxLine bounds an encoded event.
const MaxLine = 8 << 20

// Event has one of its fields.
type Event struct {
	Stdout string  `json:"stdout,omitempty"`
	Stderr string  `json:"stderr,omitempty"`
	Result *Result `json:"result,omitempty"`
}

// Result is one value in each of its forms.
type Result struct {
	Main bool `json:"main,omitempty"`
	// Forms are by media type. Those of images and PDF are in base64.
	Forms map[string]string `json:"forms"`
}

// TableType is the media type of a [Table].
const TableType = "application/vnd.glovebox.table+json"

// Table is the first rows of a data frame, each an array in exact JSON.
type Table struct {
	Columns   []string `json:"columns"`
	Rows      []string `json:"rows"`
	TotalRows uint64   `json:"total_rows"`
}

// End is how a call ended.
type End struct {
	Number uint32 `json:"number,omitempty"`
	Error  *Error `json:"error,omitempty"`
	// Message says why the call failed, or what became of the kernel's earlier state.
	Message string   `json:"message,omitempty"`
	Kernels []Kernel `json:"kernels,omitempty"`
}

// Error is an exception.
type Error struct {
	Name      string `json:"name"`
	Message   string `json:"message"`
	Traceback string `json:"traceback"`
}

// Kernel describes one.
type Kernel struct {
	ID       string `json:"id"`
	Language string `json:"language"`
	Cwd      string `json:"cwd"`
}

// Line encodes a message, with its newline.
func Line(message any) []byte {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(message) // Only text and numbers are ever given.
	return line.Bytes()
}

// Pieces cuts code between characters, into arguments that Linux takes.
func Pieces(code string) (pieces []string) {
	const most = 120 << 10
	for len(code) > most {
		cut := most
		for cut > most-utf8.UTFMax && !utf8.RuneStart(code[cut]) {
			cut--
		}
		pieces, code = append(pieces, code[:cut]), code[cut:]
	}
	return append(pieces, code)
}
