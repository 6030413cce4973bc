package mcpserver

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/services/tools/internal/callers"
	"github.com/glovebox-dev/glovebox/services/tools/internal/dispatch"
	"github.com/glovebox-dev/glovebox/services/tools/internal/load"
)

const (
	taskHeader = "Glovebox-Task"
	waitHeader = "Glovebox-Wait"

	// maxRequestBytes leaves room above the limit of arguments, whose own error a model can read.
	maxRequestBytes = 2 * dispatch.MaxArgumentBytes
	// maxBatch bounds the lists of messages that the protocol had before 2025-06-18.
	maxBatch = 16
	// smallBytes is what is read of a request before it must say its length.
	smallBytes = 64 << 10
)

// requestLimits lie above those of calls and streams, so that a key at either can still cancel a call.
var requestLimits = load.Limits{
	Of:      "MCP requests",
	Key:     load.Amount{Count: 256, Bytes: 32 << 20},
	Tenant:  load.Amount{Count: 2048, Bytes: 64 << 20},
	Replica: load.Amount{Count: 32768, Bytes: 512 << 20},
}

// exchange is what the SDK's handlers need of their HTTP request.
type exchange struct {
	// wanted ends when the client hangs up or cancels, its key is revoked, or the service stops.
	wanted context.Context
	task   string
	wait   time.Duration
}

type exchangeKey struct{}

func exchangeOf(ctx context.Context) *exchange { return ctx.Value(exchangeKey{}).(*exchange) }

// envelope is what this package reads of a message. The SDK judges all of it.
type envelope struct {
	ID     any
	Method string
	Params struct{ RequestID any }
}

func (s *Server) post(w http.ResponseWriter, r *http.Request, session sessionID) {
	caller := callers.From(r.Context())
	wait, err := waitOf(r.Header.Get(waitHeader))
	if err != nil {
		callers.Errors.Write(w, r, err)
		return
	}
	body, release := s.read(w, r)
	if release == nil {
		return
	}
	defer release()
	var message envelope
	if !bytes.HasPrefix(bytes.TrimSpace(body), []byte("[")) {
		_ = json.Unmarshal(body, &message)
	} else if batch := new([maxBatch + 1]json.RawMessage); json.Unmarshal(body, batch) == nil && batch[maxBatch] != nil {
		callers.Errors.Write(w, r, fault.Invalid("batch", "it has more than %d messages, which is the limit", maxBatch))
		return
	}

	// The SDK drops its answer when its context ends. Only a canceled call goes without one: any other is told why it ended.
	wanted, giveUp := context.WithCancel(r.Context())
	defer giveUp()
	ctx, drop := context.WithCancel(context.WithValue(context.WithoutCancel(wanted), exchangeKey{}, &exchange{wanted, r.Header.Get(taskHeader), wait}))
	defer drop()
	switch {
	case message.Method == "initialize":
		edition, _ := s.edition(wanted, caller) // Without one, the client is told to list again.
		w.Header().Set(sessionHeader, string(newSession(caller, edition)))
	case session == "":
	case message.Method == "tools/call" && isID(message.ID):
		defer s.open.add(callName{session, message.ID}, func() { drop(); giveUp() })()
	case message.Method == "notifications/cancelled" && isID(message.Params.RequestID):
		s.open.cancel(callName{session, message.Params.RequestID})
	}
	r = r.WithContext(ctx)
	r.Body = io.NopCloser(bytes.NewReader(body))
	s.sdk.ServeHTTP(w, r)
}

func isID(id any) bool {
	switch id.(type) {
	case string, float64:
		return true
	}
	return false
}

func waitOf(header string) (time.Duration, error) {
	if header == "" {
		return dispatch.DefaultWait, nil
	}
	wait, err := time.ParseDuration(header)
	if err != nil || wait < 0 || wait > dispatch.MaxWait {
		return 0, fault.Invalid(waitHeader, "%.32q is not a time from 0s to %.0fm, such as 45s", header, dispatch.MaxWait.Minutes())
	}
	return wait, nil
}

// read returns a request's body, which counts against its key until release is called. If release is nil, it has answered.
func (s *Server) read(w http.ResponseWriter, r *http.Request) (body []byte, release func()) {
	tooLarge := func() {
		http.Error(w, fmt.Sprintf("the request has more than %d MiB, which is the limit", maxRequestBytes>>20), http.StatusRequestEntityTooLarge)
	}
	if r.ContentLength > maxRequestBytes {
		tooLarge()
		return nil, nil
	}
	caller, size := callers.From(r.Context()), int(r.ContentLength)
	admit := func(size int) bool {
		var err error
		if release, err = s.requests.Admit(requestLimits, caller.Tenant, caller.KeyId, size); err != nil {
			callers.Errors.Write(w, r, fault.Throttled(time.Second, "%v", err))
		}
		return err == nil
	}
	if size < 0 {
		size = smallBytes
	}
	if !admit(size) {
		return nil, nil
	}
	from := http.MaxBytesReader(w, r.Body, maxRequestBytes)
	body, err := io.ReadAll(io.LimitReader(from, int64(size)+1))
	if err == nil && len(body) > size { // It did not say its length, so it counts as the largest.
		if release(); !admit(maxRequestBytes) {
			return nil, nil
		}
		body, err = io.ReadAll(io.MultiReader(bytes.NewReader(body), from))
	}
	if err == nil {
		return body, release
	}
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		tooLarge()
	} else {
		callers.Errors.Write(w, r, fault.Invalid("body", "it could not be read"))
	}
	release()
	return nil, nil
}
