// Package scrub masks secrets in what an upstream sends back. A mask is as long
// as what it covers, so lengths and framing hold.
//
// It is a second line of defense: it finds a secret as written and in the usual
// escapes, not in every form that a server could give it.
package scrub

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

const (
	mask = '*'
	// minHeld is the shortest beginning of a secret that waits for the next chunk.
	// A shorter one ends many a message by chance, and holding it would stall a conversation.
	minHeld = 4
)

// Needles are the byte strings to mask.
type Needles [][]byte

// Forms returns a secret as written, escaped for a URL or JSON, and as it appears anywhere inside base64.
func Forms(secret string) Needles {
	quoted, _ := json.Marshal(secret)
	escaped := string(quoted[1 : len(quoted)-1])
	forms := []string{secret, url.QueryEscape(secret), url.PathEscape(secret), escaped, strings.ReplaceAll(escaped, "/", `\/`)}
	for shift := range 3 {
		for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			// The characters at both ends also depend on the secret's neighbours.
			encoded := encoding.EncodeToString(append(make([]byte, shift), secret...))
			forms = append(forms, encoded[min((shift*8+5)/6, len(encoded)):(shift+len(secret))*8/6])
		}
	}
	slices.Sort(forms)
	var needles Needles
	for _, form := range slices.Compact(forms) {
		if len(form) >= minHeld {
			needles = append(needles, []byte(form))
		}
	}
	return needles
}

// Mask covers every needle in data, and reports whether there was one.
func (n Needles) Mask(data []byte) bool {
	// All are found before any is covered, since one may overlap another.
	var found [][]byte
	for _, needle := range n {
		for rest := data; ; {
			at := bytes.Index(rest, needle)
			if at < 0 {
				break
			}
			found, rest = append(found, rest[at:at+len(needle)]), rest[at+1:]
		}
	}
	for _, match := range found {
		for i := range match {
			match[i] = mask
		}
	}
	return len(found) > 0
}

// Header masks a header's values, and drops a field whose name holds a secret.
func (n Needles) Header(header http.Header) {
	if len(n) == 0 {
		return
	}
	for name, values := range header {
		for i, value := range values {
			if data := []byte(value); n.Mask(data) {
				values[i] = string(data)
			}
		}
		for _, needle := range n {
			if len(name) >= len(needle) && strings.Contains(strings.ToLower(name), strings.ToLower(string(needle))) {
				delete(header, name)
			}
		}
	}
}

// begun is the length of the longest end of data that may start a needle, short of a whole needle.
//
// It compares only a needle's first half. A sandbox sees whether its own echoed
// text is held back, and could otherwise guess all of a secret byte by byte.
func (n Needles) begun(data []byte) (longest int) {
	for _, needle := range n {
		for end := data[max(0, len(data)-len(needle)+1):]; len(end) > longest; end = end[1:] {
			if end[0] != needle[0] || !bytes.HasPrefix(needle, end[:min(len(end), (len(needle)+1)/2)]) {
				continue
			}
			// One form of a secret, whole, need not wait to become a longer one that it differs from.
			if bytes.HasPrefix(needle, end) || !slices.ContainsFunc(n, func(whole []byte) bool { return bytes.HasPrefix(end, whole) }) {
				longest = len(end)
			}
		}
	}
	return longest
}

// Reader masks a stream, wherever its chunks end. It waits for more only while what it has could be the start of a secret.
func (n Needles) Reader(from io.Reader) io.Reader { return &reader{needles: n, from: from} }

type reader struct {
	needles Needles
	sieve   *sieve
	from    io.Reader
	// tail is the end of the stream so far that may begin a needle, as it came.
	// held is the part of it that has not been passed on, as masked so far.
	tail, held []byte
	ready      []byte
	err        error
}

func (r *reader) Read(p []byte) (int, error) {
	for len(r.ready) == 0 && r.err == nil && len(p) > 0 {
		r.fill(p)
	}
	n := copy(p, r.ready)
	if r.ready = r.ready[n:]; len(r.ready) > 0 {
		return n, nil
	}
	return n, r.err
}

// fill works in the caller's own buffer where that has room, and then leaves nothing ready that would not fit it.
func (r *reader) fill(data []byte) {
	sent, known := len(r.tail)-len(r.held), len(r.tail)
	if len(data) <= known {
		data = make([]byte, known+len(data))
	}
	var n int
	n, r.err = r.from.Read(data[copy(data, r.tail):])
	data = data[:known+n]
	begun := r.needles.begun(data)
	r.tail = append(r.tail[:0], data[len(data)-begun:]...)

	if r.sieve == nil && len(data) >= sieveFrom {
		r.sieve = newSieve(r.needles)
	}
	if r.sieve == nil || r.sieve.mayHold(data) {
		r.needles.Mask(data)
	}
	for i, c := range r.held {
		if c == mask {
			data[sent+i] = mask
		}
	}
	// What a broken stream leaves held is never passed on.
	end := len(data)
	if begun >= minHeld && r.err != io.EOF { //nolint:errorlint // A wrapped EOF is a broken stream.
		end = max(sent, end-begun)
	}
	r.ready, r.held = data[sent:end], append(r.held[:0], data[end:]...)
}
