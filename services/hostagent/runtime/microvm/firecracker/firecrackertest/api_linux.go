package firecrackertest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
)

const maxRequest = 51200

// serve is Firecracker's main function.
func serve(arguments []string, guest Guest) error {
	values, _, err := parse(arguments, []string{"id"}, "api-sock", "level")
	if err != nil {
		return err
	}
	if level, ok := values["level"]; ok && !slices.Contains([]string{"off", "trace", "debug", "info", "warn", "warning", "error"}, strings.ToLower(level)) {
		return fmt.Errorf("invalid level %q", level)
	}
	path, ok := values["api-sock"]
	if !ok {
		path = "/run/firecracker.socket"
	}
	listener, err := net.Listen("unix", path)
	if err != nil {
		return err
	}
	v := newVMM(guest)
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		reply(w, fmt.Errorf("invalid request method and/or path: %s %s", r.Method, r.URL.Path))
	})
	for pattern := range calls {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			v.mutex.Lock()
			defer v.mutex.Unlock()
			reply(w, v.handle(r))
			if v.doomed {
				_ = http.NewResponseController(w).Flush()
				os.Exit(1)
			}
		})
	}
	return http.Serve(listener, mux)
}

func (v *vmm) handle(r *http.Request) error {
	if r.ContentLength <= 0 || r.ContentLength > maxRequest {
		return fmt.Errorf("a request needs a Content-Length of 1 to %d", maxRequest)
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return err
	}
	fmt.Printf("%s %s %s\n", r.Method, r.URL.Path, bytes.TrimSpace(body))
	call := calls[r.Pattern]
	if err := call.body.check(body); err != nil {
		return fmt.Errorf("deserializing the body: %w", err)
	}
	switch {
	case v.started && call.when != afterStart:
		return errors.New("not supported after starting the microVM")
	case !v.started && call.when == afterStart:
		return errors.New("not supported before starting the microVM")
	case call.when == configuring:
		v.configured = true
	}
	return call.do(v, r, body)
}

func reply(w http.ResponseWriter, err error) {
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
		return
	}
	body, _ := json.Marshal(map[string]string{"fault_message": err.Error()})
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(http.StatusBadRequest)
	_, _ = w.Write(body)
}
