package publicport

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"connectrpc.com/connect"
	"connectrpc.com/vanguard"
	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/internal/fault"
)

// rest serves the routes that the proto files declare. Vanguard transcodes
// them; this bounds what it reads, and gives its errors Connect's shape.
type rest struct {
	transcoder *vanguard.Transcoder
	maxBytes   int64
	config     Config
}

func newREST(services []*vanguard.Service, config Config) (rest, error) {
	transcoder, err := vanguard.NewTranscoder(services,
		vanguard.WithCodec(func(vanguard.TypeResolver) vanguard.Codec { return restCodec{jsonCodec{"json", config.RewriteJSON}} }),
		vanguard.WithUnknownHandler(http.HandlerFunc(config.Errors.noRoute)),
		vanguard.WithDefaultServiceOptions(vanguard.WithTargetProtocols(vanguard.ProtocolConnect), vanguard.WithNoTargetCompression()),
	)
	if err != nil {
		return rest{}, fmt.Errorf("build the REST routes: %w", err)
	}
	return rest{transcoder, int64(config.MaxRequestBytes), config}, nil
}

// serve checks what it can of a request before its body is read.
func (s rest) serve(route restRoute) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, err := s.config.Authorize(r.Context(), connect.Spec{Procedure: route.procedure}, connect.Peer{}, r.Header)
		if err == nil {
			err = route.check(r)
		}
		if err != nil {
			s.config.Errors.Write(w, r, err)
			return
		}
		s.transcode(w, r)
	})
}

func (s rest) transcode(w http.ResponseWriter, r *http.Request) {
	body, err := s.readBody(w, r)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		noteCode(r.Context(), connect.CodeResourceExhausted)
		writeJSONError(w, http.StatusRequestEntityTooLarge, connect.CodeResourceExhausted,
			fmt.Sprintf("the request is larger than the limit of %d bytes; %s", s.maxBytes, s.config.TooLargeAdvice))
		return
	} else if refusal, ok := errors.AsType[*connect.Error](err); ok {
		s.config.Errors.Write(w, r, refusal)
		return
	} else if err != nil {
		s.config.Errors.Write(w, r, fault.Invalid("body", "it broke off: %v", err))
		return
	}
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	// A body here is JSON whatever it is labelled, so that `curl -d` needs no header.
	r.Header.Set("Content-Type", "application/json")
	r.Header.Del("Connect-Protocol-Version")
	r.Header.Del("Accept-Encoding")

	response := &restResponse{ResponseWriter: w}
	s.transcoder.ServeHTTP(response, r)
	if response.status >= http.StatusBadRequest {
		status, code, message := reshape(response.status, response.failure.Bytes())
		writeJSONError(w, status, code, message)
	}
}

func (s rest) readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	if r.ContentLength > s.maxBytes && r.Header.Get("Expect") != "" {
		return nil, &http.MaxBytesError{Limit: s.maxBytes}
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, s.maxBytes))
	if err != nil {
		// Many clients read no answer until they have sent everything.
		_, _ = io.CopyN(io.Discard, r.Body, 4*s.maxBytes)
	}
	return body, err
}

// PlainQuery returns the query of a request, and refuses a compressed body, whose real size is unknown.
func PlainQuery(r *http.Request) (url.Values, error) {
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return nil, fault.Invalid("Content-Encoding", "REST routes take no compressed body")
	}
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, fault.Invalid("query", "%v", err)
	}
	return query, nil
}

// restResponse holds back the body of an error.
type restResponse struct {
	http.ResponseWriter
	status  int
	failure bytes.Buffer
}

func (r *restResponse) WriteHeader(status int) {
	if r.status = status; status < http.StatusBadRequest {
		r.ResponseWriter.WriteHeader(status)
	}
}

func (r *restResponse) Write(data []byte) (int, error) {
	if r.status >= http.StatusBadRequest {
		return r.failure.Write(data)
	}
	return r.ResponseWriter.Write(data)
}

// Flush does nothing: Vanguard demands it, and every REST reply is one message.
func (*restResponse) Flush() {}

// reshape reads one of Vanguard's errors, which is a google.rpc.Status or plain text.
func reshape(status int, body []byte) (int, connect.Code, string) {
	var failure struct {
		Code    json.RawMessage
		Message string
	}
	code := connect.CodeUnknown
	if json.Unmarshal(body, &failure) != nil {
		failure.Message = strings.TrimSpace(string(body))
	} else if json.Unmarshal(failure.Code, (*uint32)(&code)) != nil {
		_ = json.Unmarshal(failure.Code, &code) // Already in Connect's shape.
	}
	switch {
	case status == http.StatusMethodNotAllowed:
		return status, connect.CodeUnimplemented, "this route does not take that method; the Allow header lists those it does"
	case code == connect.CodeUnknown:
		// Handlers always give a code, so Vanguard could not make a message of the request.
		return http.StatusBadRequest, connect.CodeInvalidArgument, failure.Message
	}
	return status, code, strings.TrimPrefix(failure.Message, "unmarshal message: ")
}

// restCodec is jsonCodec with the signatures that Vanguard wants.
type restCodec struct{ jsonCodec }

func (c restCodec) MarshalAppend(base []byte, message proto.Message) ([]byte, error) {
	return c.jsonCodec.MarshalAppend(base, message)
}

func (c restCodec) Unmarshal(data []byte, message proto.Message) error {
	return c.jsonCodec.Unmarshal(data, message)
}
