package pack

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// Bounds on a request.
const (
	MaxURLBytes    = 8 << 10
	MaxHeaderBytes = 8 << 10
	MaxBodyBytes   = 8 << 20
)

// HTTP is one request that the tool layer sends itself.
type HTTP struct {
	// Method is empty if an argument gives it.
	Method string
	// Origin is the scheme, Host and any port. No argument changes it.
	Origin, Host string
	// URL is as the manifest has it.
	URL   string
	Reply Reply

	method template
	// path has a template for each segment, whose literals are already escaped.
	path                 []template
	query, headers, form []field
	// json is a JSON value with a template for each string, and [members] for each object.
	json               any
	hasJSON, hasForm   bool
	anyHost            bool
	secrets, arguments []string
}

// AnyHost reports whether this is the built-in pack whose arguments are the whole request. It has nothing else.
func (h *HTTP) AnyHost() bool { return h.anyHost }

// Arguments returns the names of those that are sent.
func (h *HTTP) Arguments() []string { return slices.Clone(h.arguments) }

// field is a name that the manifest fixes, and its value.
type field struct {
	name  string
	value template
}

type member struct {
	name  string
	value any
}

type members []member

// Request is what is sent.
type Request struct {
	Method string
	URL    *url.URL
	Header http.Header
	Body   []byte
}

// Methods returns those that a pack can send. TRACE, which echoes a credential, is not one.
func Methods() []string { return []string{"GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"} }

// IsSafe reports whether a method only reads.
func IsSafe(method string) bool { return slices.Contains(Methods()[:3], method) }

func (h *HTTP) hints(risk string) Hints {
	return Hints{
		ReadOnly:    IsSafe(h.Method) && (risk == "read" || risk == "pii"),
		Destructive: !IsSafe(h.Method) && h.Method != http.MethodPost,
		Idempotent:  IsSafe(h.Method) || h.Method == http.MethodPut || h.Method == http.MethodDelete,
	}
}

// Request fills in arguments that fit the pack's schema, and the values of its credentials by name.
// Without those it gives the same method and URL.
func (h *HTTP) Request(arguments map[string]any, secrets map[string]string) (*Request, []Problem) {
	f := &filling{arguments: arguments, secrets: secrets}
	r := &Request{Method: h.Method, Header: http.Header{}}
	switch {
	case h.hasJSON:
		if body, has := f.json(h.json); has {
			r.Body = Encode(body)
			r.Header.Set("Content-Type", "application/json")
		}
	case h.hasForm:
		r.Body = []byte(f.encode(h.form))
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	if name, chosen := h.method.whole(); chosen {
		method, _ := arguments[name].(string)
		if r.Method = strings.ToUpper(method); !slices.Contains(Methods(), r.Method) {
			f.refuse(name, "one of "+strings.Join(Methods(), ", "))
		} else if IsSafe(r.Method) {
			r.Body, r.Header = nil, http.Header{}
		}
	}
	for _, header := range h.headers {
		if text, has := f.text(header.value, f.inHeader); has {
			r.Header.Set(header.name, text)
		}
	}
	address := h.Origin
	for _, segment := range h.path {
		address += "/" + f.segment(segment)
	}
	if query := f.encode(h.query); query != "" {
		address += "?" + query
	}
	var err error
	if r.URL, err = url.Parse(address); err != nil || len(address) > MaxURLBytes {
		f.problems = append(f.problems, Problem{"", fmt.Sprintf("shorter values; the URL may have %d bytes", MaxURLBytes)})
	}
	if len(r.Body) > MaxBodyBytes {
		f.problems = append(f.problems, Problem{"", fmt.Sprintf("shorter values; the body may have %d MiB", MaxBodyBytes>>20)})
	}
	if f.problems != nil {
		return nil, f.problems[:min(len(f.problems), maxProblems)]
	}
	return r, nil
}

// escape leaves only the characters that mean nothing anywhere in a URL.
func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// IsHeaderText reports whether text can be a header's value and no more.
func IsHeaderText(text string) bool {
	return len(text) <= MaxHeaderBytes && !strings.ContainsFunc(text, func(c rune) bool { return c < ' ' || c > '~' })
}

// ExpectedInHeader is the problem of text that is not [IsHeaderText].
const ExpectedInHeader = "printable ASCII on one line, in at most 8192 bytes"

func (f *filling) inHeader(p part, text string) string {
	if !IsHeaderText(text) {
		f.refuse(p.argument, ExpectedInHeader)
	}
	return text
}

// encode writes a query or a form. A list repeats its name, unless it is joined.
func (f *filling) encode(fields []field) string {
	var encoded strings.Builder
	add := func(name, text string) {
		// Past the limit the request is refused.
		if encoded.Len() <= MaxBodyBytes+1 {
			encoded.WriteString("&" + escape(name) + "=" + escape(text))
		}
	}
	for _, field := range fields {
		name, _ := field.value.whole()
		if list, isList := f.arguments[name].([]any); isList && name != "" {
			for _, item := range list {
				add(field.name, f.scalar(name, item))
			}
		} else if text, has := f.text(field.value, asItIs); has {
			add(field.name, text)
		}
	}
	return strings.TrimPrefix(encoded.String(), "&")
}

// json reports false for a value that an argument is missing from.
func (f *filling) json(v any) (any, bool) {
	switch v := v.(type) {
	case template:
		if name, ok := v.whole(); ok {
			given, has := f.arguments[name]
			return given, has
		}
		return f.text(v, asItIs)
	case members:
		object := map[string]any{}
		for _, m := range v {
			if filled, has := f.json(m.value); has {
				object[m.name] = filled
			}
		}
		return object, true
	case []any:
		list := []any{}
		for _, item := range v {
			if filled, has := f.json(item); has {
				list = append(list, filled)
			}
		}
		return list, true
	}
	return v, true
}
