package e2b

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

// exchange hands check the reply of handler, in a bubble that fails if a goroutine stays blocked.
func exchange(t *testing.T, handler http.HandlerFunc, check func(t *testing.T, request *io.PipeWriter, reply *http.Response, cancel func())) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		body, sender := io.Pipe()
		request, _ := http.NewRequestWithContext(ctx, http.MethodPost, "http://api/call", body)
		reply, err := transport{handler}.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer reply.Body.Close()
		check(t, sender, reply, cancel)
	})
}

func echo(w http.ResponseWriter, r *http.Request) {
	w.(http.Flusher).Flush()
	_, _ = io.Copy(w, r.Body)
}

func TestBothBodiesStreamAtOnce(t *testing.T) {
	exchange(t, echo, func(t *testing.T, request *io.PipeWriter, reply *http.Response, _ func()) {
		for _, word := range []string{"one", "two"} {
			_, _ = io.WriteString(request, word)
			got := make([]byte, len(word))
			if _, err := io.ReadFull(reply.Body, got); err != nil || string(got) != word {
				t.Fatalf("got %q, %v; want %q", got, err, word)
			}
		}
		_ = request.Close()
		if rest, err := io.ReadAll(reply.Body); err != nil || len(rest) > 0 {
			t.Fatalf("the reply ended with %q, %v", rest, err)
		}
	})
}

func TestSlowReaderHoldsTheHandlerUntilItHangsUp(t *testing.T) {
	var written atomic.Int64
	var ended atomic.Bool
	exchange(t, func(w http.ResponseWriter, r *http.Request) {
		for {
			n, err := w.Write(make([]byte, 1000))
			if written.Add(int64(n)); err != nil {
				ended.Store(r.Context().Err() != nil)
				return
			}
		}
	}, func(t *testing.T, _ *io.PipeWriter, reply *http.Response, _ func()) {
		synctest.Wait()
		if n := written.Load(); n == 0 || n > pipeBytes {
			t.Errorf("the handler wrote %d bytes that nobody read", n)
		}
		_ = reply.Body.Close()
		synctest.Wait()
		if !ended.Load() {
			t.Error("the handler's context outlived its client")
		}
	})
}

func TestCancelingFreesBothSides(t *testing.T) {
	exchange(t, echo, func(t *testing.T, _ *io.PipeWriter, reply *http.Response, cancel func()) {
		cancel()
		if _, err := io.ReadAll(reply.Body); !errors.Is(err, context.Canceled) {
			t.Errorf("the reply ended with %v", err)
		}
	})
}

func TestRefusalFreesAClientThatStillSends(t *testing.T) {
	exchange(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "no", http.StatusForbidden) },
		func(t *testing.T, request *io.PipeWriter, reply *http.Response, _ func()) {
			if _, err := io.Copy(request, strings.NewReader("more")); err == nil {
				t.Error("a send succeeded after the call had ended")
			}
			if body, _ := io.ReadAll(reply.Body); reply.StatusCode != http.StatusForbidden || string(body) != "no\n" {
				t.Errorf("got %d %q", reply.StatusCode, body)
			}
		})
}

func TestAbortedReplyIsNotWhole(t *testing.T) {
	exchange(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "half")
		panic(http.ErrAbortHandler)
	}, func(t *testing.T, _ *io.PipeWriter, reply *http.Response, _ func()) {
		if body, err := io.ReadAll(reply.Body); string(body) != "half" || !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("got %q, %v", body, err)
		}
	})
}
