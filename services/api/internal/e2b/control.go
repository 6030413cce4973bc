package e2b

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/publicport"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
)

const (
	// controlPrefix is where the control plane is, on the API's port.
	controlPrefix = "/e2b"
	// maxBodyBytes holds the largest environment that the API takes.
	maxBodyBytes = 4 << 20
	// lateAfter is how long a refusal may take and still be tried again. Python's client has
	// 60 seconds for four tries, and reports a bare timeout if one of them is cut short.
	lateAfter = 10 * time.Second
)

// route answers a request of the control plane, unless it returns an error. The
// request's context acts as the caller's key, and has it for [auth.From].
type route func(http.ResponseWriter, *http.Request) error

func (serve route) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	began := time.Now()
	if err := serve(w, r); err != nil {
		if time.Since(began) > lateAfter {
			w.Header().Set("Should-Retry", "false")
		}
		writeError(w, r, err)
	}
}

// Beside returns the handler of a port that has the control plane, and api for all else.
func (a *Adapter) Beside(api http.Handler) http.Handler {
	mux := http.NewServeMux()
	for pattern, serve := range map[string]route{
		"POST /sandboxes":                a.create,
		"GET /sandboxes":                 a.list,
		"GET /sandboxes/metrics":         a.latestMetrics,
		"GET /sandboxes/{id}":            a.info,
		"DELETE /sandboxes/{id}":         a.kill,
		"POST /sandboxes/{id}/connect":   a.connect,
		"POST /sandboxes/{id}/resume":    a.resume,
		"POST /sandboxes/{id}/pause":     a.pause,
		"POST /sandboxes/{id}/timeout":   a.setTimeout,
		"POST /sandboxes/{id}/refreshes": a.refresh,
		"POST /sandboxes/{id}/fork":      a.fork,
		"PUT /sandboxes/{id}/network":    a.updateNetwork,
		"GET /sandboxes/{id}/metrics":    a.metrics,
		"POST /sandboxes/{id}/snapshots": a.createSnapshot,
		"GET /snapshots":                 a.listSnapshots,
		"DELETE /templates/{name}":       a.deleteSnapshot,
		"GET /templates/aliases/{name}":  a.findTemplate,
	} {
		method, path, _ := strings.Cut(pattern, " ")
		mux.Handle(method+" "+controlPrefix+path, a.admit(serve))
		mux.Handle(method+" "+controlPrefix+"/v2"+path, a.admit(serve))
	}
	mux.HandleFunc("GET "+controlPrefix+"/health", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	mux.Handle("/", a.admit(unrouted))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == controlPrefix || strings.HasPrefix(r.URL.Path, controlPrefix+"/") {
			mux.ServeHTTP(w, r)
		} else {
			api.ServeHTTP(w, r)
		}
	})
}

// admit checks the key before any of the body is read.
func (a *Adapter) admit(serve route) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		secret := strings.TrimSpace(r.Header.Get("X-API-Key"))
		if digits, ok := strings.CutPrefix(secret, "e2b_"); ok {
			secret = "gbx_" + digits
		}
		ctx, leave, err := a.config.Signin(r, secret)
		if connect.CodeOf(err) == connect.CodeUnauthenticated {
			err = fault.New(connect.CodeUnauthenticated, "the key in X-API-Key is missing, unknown or revoked; `glovebox e2b env` prints yours as E2B_API_KEY")
		}
		if err != nil {
			writeError(w, r, err)
			return
		}
		publicport.Serve(actAs(ctx, r, auth.From(ctx).KeyID), w, r, serve, leave)
	})
}

// readBody decodes a body that may be empty. It skips the fields that it does not know, which newer clients add.
func readBody(w http.ResponseWriter, r *http.Request, into any) error {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return withStatus(http.StatusRequestEntityTooLarge, connect.CodeResourceExhausted, "the body is larger than %d MiB", maxBodyBytes>>20)
	}
	if err != nil {
		return fault.Invalid("body", "it broke off")
	}
	if len(bytes.TrimSpace(body)) == 0 {
		return nil
	}
	return explainJSON(json.Unmarshal(body, into))
}

// explainJSON quotes no value, since that may be a secret.
func explainJSON(err error) error {
	if _, fit := errors.AsType[*connect.Error](err); fit || err == nil {
		return err
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fault.Invalid(cmp.Or(wrong.Field, "body"), "has the wrong type, or is out of range")
	}
	return fault.Invalid("body", "must be one JSON object")
}

// isSet reports whether an option has a value that asks for anything.
func isSet(option json.RawMessage) bool {
	switch strings.Join(strings.Fields(string(option)), "") {
	case "", "null", "{}", "[]":
		return false
	}
	return true
}

// text refuses a parameter that the API's messages cannot carry.
func text(name, value string) error {
	if !utf8.ValidString(value) {
		return fault.Invalid(name, "must be UTF-8")
	}
	return nil
}
