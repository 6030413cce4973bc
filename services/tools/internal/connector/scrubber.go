package connector

import (
	"encoding/json"
	"html"
	"regexp"
	"strconv"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/scrub"
)

// minPassword is the shortest second half of a USER:PASSWORD that is also masked alone.
const minPassword = 8

// scrubber masks the credentials that a call has sent. Its zero value changes nothing.
type scrubber struct{ needles scrub.Needles }

func (s *scrubber) add(secret string) {
	s.needles = append(s.needles, scrub.Forms(secret)...)
	if _, password, _ := strings.Cut(secret, ":"); len(password) >= minPassword {
		s.needles = append(s.needles, scrub.Forms(password)...)
	}
}

var (
	jsonEscape    = regexp.MustCompile(`\\u[0-9A-Fa-f]{4}`)
	percentEscape = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)
)

// unescapers each undo escapes that a server may use for any character, and that a model reads with ease.
var unescapers = []struct {
	mark string
	undo func(string) string
}{
	{`\u`, func(text string) string {
		return jsonEscape.ReplaceAllStringFunc(text, func(escape string) string {
			code, _ := strconv.ParseUint(escape[2:], 16, 16)
			return string(rune(code))
		})
	}},
	{"%", func(text string) string {
		return percentEscape.ReplaceAllStringFunc(text, func(escape string) string {
			code, _ := strconv.ParseUint(escape[1:], 16, 8)
			return string([]byte{byte(code)})
		})
	}},
	{"&", html.UnescapeString},
	// UTF-16 that was not declared.
	{"\x00", func(text string) string { return strings.ReplaceAll(text, "\x00", "") }},
}

// text returns text as it is if it holds no credential. It loses its escapes only if they hid one.
func (s *scrubber) text(text string) string {
	if len(s.needles) == 0 {
		return text
	}
	if data := []byte(text); s.needles.Mask(data) {
		text = string(data)
	}
	for _, u := range unescapers {
		if !strings.Contains(text, u.mark) {
			continue
		}
		if data := []byte(u.undo(text)); s.needles.Mask(data) {
			text = strings.ToValidUTF8(string(data), "\ufffd")
		}
	}
	return text
}

func (s *scrubber) holds(text string) bool { return s.text(text) != text }

// value masks the strings, keys and numbers of decoded JSON.
func (s *scrubber) value(v any) any {
	if len(s.needles) == 0 {
		return v
	}
	switch v := v.(type) {
	case string:
		return s.text(v)
	case json.Number:
		if s.holds(string(v)) {
			return s.text(string(v))
		}
	case []any:
		for i, item := range v {
			v[i] = s.value(item)
		}
	case map[string]any:
		masked := make(map[string]any, len(v))
		for key, member := range v {
			masked[s.text(key)] = s.value(member)
		}
		return masked
	}
	return v
}
