package compute

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"connectrpc.com/connect"
)

func TestShow(t *testing.T) {
	for name, c := range map[string]struct {
		offset uint64
		data   string
		size   uint64
		want   Shown
	}{
		"nothing":                {0, "", 0, Shown{}},
		"text":                   {0, "é\x00", 3, Shown{Text: "é\x00"}},
		"bytes":                  {0, "a\xffb", 3, Shown{Text: "a\uFFFDb", Raw: []byte("a\xffb")}},
		"cut in a last rune":     {0, "a\xf0\x9f\x98", 5, Shown{Text: "a", Truncated: true}},
		"cut after a rune":       {0, "a😀", 6, Shown{Text: "a😀", Truncated: true}},
		"cut in a first rune":    {1, "\x9f\x98\x80a", 5, Shown{Offset: 4, Text: "a", Truncated: true}},
		"an open rune, uncut":    {0, "a\xc3", 2, Shown{Text: "a\uFFFD", Raw: []byte("a\xc3")}},
		"a stray tail, uncut":    {0, "\xa9a", 2, Shown{Text: "\uFFFDa", Raw: []byte("\xa9a")}},
		"cut bytes are all kept": {1, "\x80\xff\xc3", 9, Shown{Offset: 1, Text: "\uFFFD", Raw: []byte("\x80\xff\xc3"), Truncated: true}},
		"purged":                 {0, "", 9, Shown{Truncated: true}},
		"at the limit":           {0, strings.Repeat("a", maxShown), maxShown, Shown{Text: strings.Repeat("a", maxShown)}},
		"past the limit":         {0, strings.Repeat("a", maxShown+1), maxShown + 1, Shown{Text: strings.Repeat("a", maxShown), Truncated: true}},
	} {
		if got := (Kept{c.offset, []byte(c.data)}).Show(c.size); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %.200s", name, fmt.Sprintf("%#v", got))
		}
	}
}

func TestAdd(t *testing.T) {
	var kept Kept
	for _, step := range []struct {
		offset     uint64
		data       string
		wantOffset uint64
		want       string
	}{
		{5, "ab", 5, "ab"},
		{7, "c", 5, "abc"},
		{0, "", 5, "abc"},
		{20, "gap", 20, "gap"},
		{23, strings.Repeat("z", maxKept-1), 22, "p" + strings.Repeat("z", maxKept-1)},
	} {
		if kept.add(step.offset, []byte(step.data)); kept.Offset != step.wantOffset || string(kept.Data) != step.want {
			t.Fatalf("after a piece at %d: %.20q at %d", step.offset, kept.Data, kept.Offset)
		}
	}
}

func TestRest(t *testing.T) {
	kept := Kept{2, []byte("cde")}
	for _, c := range []struct {
		next *uint64
		size uint64
		want string
		gap  bool
	}{
		{nil, 5, "cde", false},
		{new(uint64(2)), 5, "cde", false},
		{new(uint64(4)), 5, "e", false},
		{new(uint64(1)), 5, "", true},
		{new(uint64(6)), 5, "", true},
		{new(uint64(5)), 9, "", true},
		{new(uint64(3)), 9, "de", true},
		{nil, 9, "cde", true},
	} {
		got, err := kept.rest(stdoutStream, c.next, c.size)
		if string(got.Data) != c.want || c.want != "" && got.end() != kept.end() || c.gap != (connect.CodeOf(err) == connect.CodeOutOfRange) {
			t.Errorf("%+v: got %q at %d, %v", c, got.Data, got.Offset, err)
		}
	}
}
