package pack

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/glovebox-dev/glovebox/internal/document"
)

// Bounds on a JSON value. Numbers are compared exactly, at a cost that grows with their digits and their exponent.
const (
	maxDepth    = 64
	maxValues   = 500_000
	maxDigits   = 400
	maxExponent = 400
)

// Decode reads one JSON value, with [json.Number] for numbers. It refuses what two programs could read
// differently (a repeated key, bytes that are not UTF-8), and what would be costly to check.
func Decode(text []byte) (any, error) {
	if !utf8.Valid(text) {
		return nil, errors.New("it is not UTF-8")
	}
	d := decoder{Decoder: json.NewDecoder(bytes.NewReader(text))}
	d.UseNumber()
	v, err := d.value()
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errors.New("it is not JSON: it ends too early")
	} else if _, malformed := errors.AsType[*json.SyntaxError](err); malformed {
		return nil, fmt.Errorf("it is not JSON: %w, near byte %d", err, d.InputOffset())
	} else if err != nil {
		return nil, err
	}
	if end := d.InputOffset(); len(bytes.Trim(text[end:], " \t\r\n")) > 0 {
		return nil, fmt.Errorf("it is not one JSON value: more follows byte %d", end)
	}
	return v, nil
}

// Encode writes a value like those of [Decode], with its keys in order and without escapes for HTML.
func Encode(v any) []byte {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // Each such value can be written.
	return bytes.TrimSuffix(encoded.Bytes(), []byte("\n"))
}

type decoder struct {
	*json.Decoder
	path   []string
	values int
}

func (d *decoder) value() (any, error) {
	token, err := d.Token()
	if err != nil {
		return nil, err
	}
	if d.values++; d.values > maxValues {
		return nil, fmt.Errorf("it has more than %d values, which is the limit", maxValues)
	}
	switch token := token.(type) {
	case json.Number:
		if !isModest(token) {
			return nil, fmt.Errorf("the number at %q has more than %d digits, or an exponent beyond %d", pointer(d.path), maxDigits, maxExponent)
		}
	case json.Delim:
		if len(d.path) >= maxDepth {
			return nil, fmt.Errorf("it is nested more than %d deep, which is the limit", maxDepth)
		}
		if token == '[' {
			return d.array()
		}
		return d.object()
	}
	return token, nil
}

func (d *decoder) below(step string) (any, error) {
	d.path = append(d.path, step)
	v, err := d.value()
	d.path = d.path[:len(d.path)-1]
	return v, err
}

func (d *decoder) array() (any, error) {
	list := []any{}
	for d.More() {
		item, err := d.below(strconv.Itoa(len(list)))
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	_, err := d.Token()
	return list, err
}

func (d *decoder) object() (any, error) {
	object := map[string]any{}
	for d.More() {
		token, err := d.Token()
		if err != nil {
			return nil, err
		}
		key, _ := token.(string)
		if _, repeated := object[key]; repeated {
			return nil, fmt.Errorf("the key at %q is repeated", pointer(d.path, key))
		}
		if object[key], err = d.below(key); err != nil {
			return nil, err
		}
	}
	_, err := d.Token()
	return object, err
}

func isModest(number json.Number) bool {
	if len(number) > maxDigits {
		return false
	}
	at := strings.IndexAny(string(number), "eE")
	if at < 0 {
		return true
	}
	exponent, err := strconv.Atoi(string(number[at+1:]))
	return err == nil && exponent >= -maxExponent && exponent <= maxExponent
}

var (
	escapeStep   = strings.NewReplacer("~", "~0", "/", "~1")
	unescapeStep = strings.NewReplacer("~1", "/", "~0", "~")
)

// pointer writes a JSON pointer for a message, so with very long keys cut short.
func pointer(path []string, more ...string) string {
	var written strings.Builder
	for _, steps := range [][]string{path, more} {
		for _, step := range steps {
			written.WriteString("/" + escapeStep.Replace(document.Shorten(step, 128)))
		}
	}
	return written.String()
}

// Pointer is the JSON pointer of a [Problem].
func Pointer(steps ...string) string { return pointer(steps) }
