package e2b

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"strings"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/pace"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

const (
	// chartsVariable makes a Python kernel add each figure's data to its forms.
	chartsVariable = "GLOVEBOX_CHART_DATA"
	// refusalWait is how long a reply's status waits to learn that a context does not exist.
	refusalWait = time.Second
	// keepAliveEvery keeps proxies from closing the stream of a silent cell.
	keepAliveEvery    = 20 * time.Second
	interruptPatience = 10 * time.Second
	endPatience       = 2 * time.Second
)

type executeRequest struct {
	Code      string            `json:"code"`
	ContextID string            `json:"context_id"`
	Language  string            `json:"language"`
	Env       map[string]string `json:"env_vars"`
}

func (e executeRequest) cell(sandboxID string) (*v1.RunCellRequest, error) {
	cell := &v1.RunCellRequest{SandboxId: sandboxID, Code: e.Code, KernelId: e.ContextID, Env: map[string]string{chartsVariable: "1"}}
	maps.Copy(cell.Env, e.Env)
	if e.ContextID != "" {
		if e.Language != "" {
			return nil, fault.Invalid("language", "cannot go with context_id")
		}
		return cell, nil
	}
	language, err := languageOf(e.Language)
	if cell.Language = language; language == bash {
		cell.Language, cell.Code = python, "%%bash\n:\n"+e.Code // IPython refuses an empty script.
	}
	return cell, err
}

// execute runs a cell, and answers with a line of JSON for each thing that comes of it. A client that leaves interrupts it.
func (a *Adapter) execute(w http.ResponseWriter, r *http.Request) error {
	var body executeRequest
	if err := readBody(w, r, &body); err != nil {
		return err
	}
	request, err := body.cell(visitOf(r.Context()).Sandbox.Id)
	if err != nil {
		return err
	}
	// The call outlasts a client that leaves, since the interrupt needs the cell's id.
	ctx, stop := context.WithCancel(context.WithoutCancel(r.Context()))
	defer stop()
	defer context.AfterFunc(r.Context(), func() { time.AfterFunc(interruptPatience, stop) })()
	stream, err := a.api.Interpreter.StreamCell(ctx, &v1.StreamCellRequest{Cell: request})
	if err != nil {
		return err
	}
	if !stream.Receive() {
		defer stream.Close()
		return whyCellEnded(stream)
	}
	id, out := stream.Msg().GetStarted().GetId(), newExecution(w, r)
	cell, err := out.follow(r.Context(), body.ContextID != "", receiveAll(ctx, stream))
	if err != nil {
		a.interrupt(ctx, id)
	} else if a.endedWithSandbox(ctx, cell) {
		err = errGone("%s ended while the cell ran", cell.SandboxId)
	}
	switch code := connect.CodeOf(err); {
	case err == nil:
		out.finish(cell)
	case !out.begun:
		return err
	case code == connect.CodeNotFound || code == connect.CodeFailedPrecondition || code == connect.CodeOutOfRange:
		out.fail(&v1.CellError{Name: "KernelError", Message: shown.Public(ctx, err).Message()})
	default:
		panic(http.ErrAbortHandler) // On a broken connection, clients ask whether the sandbox still runs.
	}
	return nil
}

// endedWithSandbox reports whether a cell's sandbox has ended. That is recorded a moment after the cell's end.
func (a *Adapter) endedWithSandbox(ctx context.Context, cell *v1.Cell) bool {
	if cell.Ending != "lost" && cell.Ending != "timeout" {
		return false
	}
	// Of a kernel that ended by itself, the sandbox has told the cell's number.
	for deadline := time.Now().Add(endPatience); ; {
		if _, gone := a.running(ctx, cell.SandboxId, false); connect.CodeOf(gone) == connect.CodeUnavailable {
			return true
		}
		if cell.Ending == "lost" && cell.Number > 0 || time.Now().After(deadline) || pace.Pause(ctx, endPatience/20) != nil {
			return false
		}
	}
}

func (a *Adapter) interrupt(ctx context.Context, cellID string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), interruptPatience)
	defer cancel()
	if _, err := a.api.Interpreter.InterruptCell(ctx, &v1.InterruptCellRequest{Id: cellID}); err != nil {
		slog.Warn("a cell whose client has left could not be interrupted", "run", cellID, "error", err)
	}
}

type cellStream = connect.ServerStreamForClient[v1.CellEvent]

func whyCellEnded(stream *cellStream) error {
	return cmp.Or(stream.Err(), errors.New("a cell's stream ended before the cell"))
}

// cellNews has one of its fields.
type cellNews struct {
	event *v1.CellEvent
	err   error
}

// receiveAll takes over a stream, and passes on its events and then an error, until ctx ends.
func receiveAll(ctx context.Context, stream *cellStream) <-chan cellNews {
	news := make(chan cellNews)
	go func() {
		defer stream.Close()
		for next := (cellNews{}); next.err == nil; {
			if stream.Receive() {
				next.event = stream.Msg()
			} else {
				next = cellNews{err: whyCellEnded(stream)}
			}
			select {
			case news <- next:
			case <-ctx.Done():
				return
			}
		}
	}()
	return news
}

// execution is the reply to one call of execute.
type execution struct {
	w     http.ResponseWriter
	begun bool
	// readsNaN is set for Python's client. JavaScript's takes only plain JSON.
	readsNaN bool
}

func newExecution(w http.ResponseWriter, r *http.Request) *execution {
	return &execution{w: w, readsNaN: strings.Contains(strings.ToLower(r.UserAgent()), python)}
}

// follow sends a cell's output, and returns the cell once it has finished.
func (e *execution) follow(client context.Context, mayNotExist bool, news <-chan cellNews) (*v1.Cell, error) {
	silence := time.NewTimer(refusalWait)
	defer silence.Stop()
	if !mayNotExist {
		e.begin()
	}
	for ; ; silence.Reset(keepAliveEvery) {
		select {
		case <-client.Done():
			return nil, client.Err()
		case <-silence.C:
			e.send(object{"type": "keepalive"})
		case next := <-news:
			switch event := next.event.GetEvent().(type) {
			case *v1.CellEvent_Stdout:
				e.print("stdout", event.Stdout)
			case *v1.CellEvent_Stderr:
				e.print("stderr", event.Stderr)
			case *v1.CellEvent_Result:
				e.send(resultOf(event.Result, e.readsNaN))
			case *v1.CellEvent_Finished:
				return event.Finished, nil
			}
			if next.err != nil {
				return nil, next.err
			}
		}
	}
}

func (e *execution) begin() {
	if !e.begun {
		e.begun = true
		e.w.Header().Set("Content-Type", "application/json")
		e.w.Header().Set("X-Content-Type-Options", "nosniff")
		_ = http.NewResponseController(e.w).Flush()
	}
}

// send leaves a failure to the request's context, which then ends.
func (e *execution) send(message object) {
	e.begin()
	_, _ = e.w.Write(message.line())
	_ = http.NewResponseController(e.w).Flush()
}

func (e *execution) print(stream, text string) {
	e.send(object{"type": stream, "text": text, "timestamp": time.Now().UnixNano()})
}

func (e *execution) fail(why *v1.CellError) {
	e.send(object{"type": "error", "name": why.Name, "value": why.Message, "traceback": why.Traceback})
}

func (e *execution) finish(cell *v1.Cell) {
	if cell.Number > 0 {
		e.send(object{"type": "number_of_executions", "execution_count": cell.Number})
	}
	switch {
	case cell.Withheld:
		e.fail(&v1.CellError{Name: "Withheld", Message: cell.Message})
	case cell.Message != "" && cell.Message != cell.Error.GetMessage():
		e.print("stderr", "[glovebox: "+cell.Message+"]\n")
	}
	if cell.Error != nil {
		e.fail(cell.Error)
	}
	e.send(object{"type": "end_of_execution"})
}
