package credential

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
)

const (
	// maxSearchedBody is the largest body that is searched for a token. A larger one passes as it is.
	maxSearchedBody = 1 << 20
	// smallBody is the most that is held without taking room, so that a few long polls stall no other request.
	smallBody = 32 << 10

	formType = "application/x-www-form-urlencoded"
	jsonType = "application/json"
)

// Message is a request as the sandbox sent it. Once its body is held, [Message.Find]
// and [Message.Tokens] only read it, and may be called from any goroutine.
type Message struct {
	request *http.Request
	// room has a place for each body that may be in memory at once.
	room    chan struct{}
	hasRoom bool
	// body is nil unless all of it has been read.
	body []byte
	// searched is the body, if it is of the kind named by format.
	searched []byte
	format   string
	// payloadHash is for a signature.
	payloadHash string
}

// NewMessage reads nothing yet. Call [Message.Release] when the request is over.
func NewMessage(r *http.Request, room chan struct{}) *Message {
	return &Message{request: r, room: room}
}

// Request returns the request, whose body must be left alone.
func (m *Message) Request() *http.Request { return m.request }

// Release gives back the room that the body took. It may be called again.
func (m *Message) Release() {
	if m.hasRoom {
		m.hasRoom = false
		<-m.room
	}
}

// hold reads the body if it has at most limit bytes. Either way the request can still be sent whole.
func (m *Message) hold(limit int64) error {
	r := m.request
	if m.body != nil || r.ContentLength > limit {
		return nil
	}
	start, err := io.ReadAll(io.LimitReader(r.Body, smallBody+1))
	if err == nil && len(start) > smallBody && !m.hasRoom {
		select {
		case m.room <- struct{}{}:
			m.hasRoom = true
		case <-r.Context().Done():
			return r.Context().Err()
		}
	}
	if err == nil && len(start) > smallBody {
		start, err = io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(start), r.Body), limit+1))
	}
	if err != nil {
		return fmt.Errorf("the request's body broke off: %w", err)
	}
	rest := io.Reader(r.Body)
	if int64(len(start)) <= limit {
		m.body, rest = start, http.NoBody
	}
	r.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start), rest), r.Body}
	return nil
}

// HoldBodyFor reads a form or a JSON body if the binding's token may be swapped there.
func (m *Message) HoldBodyFor(binding *egressv1.Binding) error {
	header := m.request.Header
	if m.format != "" || m.request.ContentLength == 0 || !slices.ContainsFunc(binding.SwapIn, func(place string) bool { return strings.HasPrefix(place, "body:") }) {
		return nil
	}
	kind, _, _ := mime.ParseMediaType(header.Get("Content-Type"))
	if strings.HasSuffix(kind, "+json") {
		kind = jsonType
	}
	if kind != formType && kind != jsonType || len(header["Content-Type"]) > 1 || header.Get("Content-Encoding") != "" {
		return nil
	}
	err := m.hold(maxSearchedBody)
	m.format, m.searched = kind, m.body
	return err
}

func (m *Message) inBody(field, own string) edit {
	at, escape := -1, url.QueryEscape
	if m.format == formType && !json.Valid(m.searched) { // A server may read JSON whatever it is labelled.
		at = findPair(string(m.searched), field, own)
	} else if m.format == jsonType {
		at, escape = findMember(m.searched, field, own), func(value string) string {
			quoted, _ := json.Marshal(value)
			return string(quoted[1 : len(quoted)-1])
		}
	}
	if at < 0 {
		return nil
	}
	return func(out *http.Request, value string) {
		body := slices.Concat(m.searched[:at], []byte(escape(value)), m.searched[at+len(own):])
		if out.Body = io.NopCloser(bytes.NewReader(body)); out.ContentLength > 0 {
			out.ContentLength = int64(len(body))
		}
	}
}

// findMember returns where the token stands as the whole value of a member of the outermost object, or -1.
func findMember(body []byte, name, own string) int {
	decoder := json.NewDecoder(bytes.NewReader(body))
	if opening, _ := decoder.Token(); opening != json.Delim('{') || !json.Valid(body) {
		return -1
	}
	for decoder.More() {
		key, _ := decoder.Token()
		var value json.RawMessage
		if decoder.Decode(&value) != nil {
			break
		}
		if key == name && string(value) == `"`+own+`"` {
			return int(decoder.InputOffset()) - len(own) - 1
		}
	}
	return -1
}
