package cells

import (
	"bytes"
	"encoding/json"

	"github.com/glovebox-dev/glovebox/internal/cellwire"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// garbled stands for what a sandbox printed in place of an event.
const garbled = "[glovebox: output that is not well formed was left out]\n"

// decoder turns a call's standard output into events. It holds at most one line.
type decoder struct {
	to func(*v1.CellEvent) error
	// offset is where the next line begins.
	offset uint64
	line   []byte
	// length counts the line's bytes, also those past the limit.
	length uint64
	// midLine is set when the first bytes are the rest of a line.
	midLine bool
	// excused is set from one garbled line to the next good one, so that many short ones do not multiply.
	excused bool
}

func (d *decoder) write(data []byte) error {
	for piece := range bytes.Lines(data) {
		if d.length += uint64(len(piece)); d.length <= cellwire.MaxLine {
			d.line = append(d.line, piece...)
		}
		if piece[len(piece)-1] != '\n' {
			break
		}
		var event *v1.CellEvent
		if d.length <= cellwire.MaxLine {
			event = decode(d.line)
		}
		quiet := d.midLine || event == nil && d.excused
		d.offset, d.line, d.length, d.midLine, d.excused = d.offset+d.length, nil, 0, false, event == nil
		if quiet {
			continue
		} else if event == nil {
			event = &v1.CellEvent{Event: &v1.CellEvent_Stderr{Stderr: garbled}}
		}
		event.Offset = d.offset
		if err := d.to(event); err != nil {
			return err
		}
	}
	return nil
}

// decode returns nil for a line that is no event.
func decode(line []byte) *v1.CellEvent {
	var event cellwire.Event
	switch {
	case json.Unmarshal(line, &event) != nil:
	case event.Stdout != "":
		return &v1.CellEvent{Event: &v1.CellEvent_Stdout{Stdout: event.Stdout}}
	case event.Stderr != "":
		return &v1.CellEvent{Event: &v1.CellEvent_Stderr{Stderr: event.Stderr}}
	case event.Result != nil:
		return &v1.CellEvent{Event: &v1.CellEvent_Result{Result: resultOf(event.Result)}}
	}
	return nil
}
