package redact

import (
	"bytes"
	"errors"
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
)

// Made-up keys are joined here, so that no secret scanner takes this file for a leak.
var (
	awsKey     = "AKIA" + "0123456789ABCDEF"
	githubKey  = "ghp_" + strings.Repeat("a1B", 12)
	jwt        = "eyJ" + "hbGciOiJub25lIn0.eyJzdWIiOiIxIn0.c2ln"
	keyHeader  = "-----BEGIN " + "RSA PRIVATE KEY-----"
	privateKey = keyHeader + "\nProc-Type: 4,ENCRYPTED\nTUlJRQ+/\nb3dJQkFB==\n-----END RSA PRIVATE KEY-----"
)

const ownPatterns = "# Staff\nemployee: EMP-\\d{6}\r\n\nnote: note=.*\nindent: ^>\n"

func redactText(t testing.TB, name, text string) string {
	t.Helper()
	patterns, err := ParsePatterns(ownPatterns)
	if err != nil {
		t.Fatal(err)
	}
	redacted, err := patterns.Bytes(name, []byte(text), 64<<20)
	if err != nil {
		t.Fatal(err)
	}
	return string(redacted)
}

func TestEachKindIsReplaced(t *testing.T) {
	for kind, values := range map[string][]string{
		"email": {"ann@corp.example", "a.b+tag@mail.corp.example", "o'neil@corp.example", "josé@bücher.example", "ann%40corp.example"},
		"phone": {
			"+14155550100", "+1 (415) 555-0100", "(415) 555-0100", "415-555-0100", "1-415-555-0100", "415.555.0100",
			"+44 20 7946 0018", "020 7946 0018", "01 99 00 12 34",
		},
		"card":        {"4111111111111111", "4111 1111 1111 1111", "5555-5555-5555-4444", "3782 822463 10005"},
		"key":         {awsKey, githubKey, jwt, "sk-" + "proj-" + strings.Repeat("x_", 15), "xoxb-" + "1234567890-1234567890-abc"},
		"private_key": {privateKey},
		"employee":    {"EMP-123456"},
	} {
		for _, value := range values {
			for _, around := range []string{"%", "see %.", "'%'", "a\n%\nb", "id=7;x=%;"} {
				text, want := strings.Replace(around, "%", value, 1), strings.Replace(around, "%", placeholder(kind), 1)
				if got := redactText(t, "file", text); got != want {
					t.Errorf("%q became %q", text, got)
				}
			}
		}
	}
}

func TestOtherTextStays(t *testing.T) {
	for _, text := range []string{
		"", "é😀\r\n\tplain", "\ufeffmark", "lodash@4.17.21", "@someone", "user@localhost", "4111111111111112", "0.4111111111111111",
		"1700000000000", "4155550100", "2024-01-15 10:30:00 +0100", "192.168.100.200", "550e8400-e29b-41d4-a716-446655440000",
		"task-management-and-other-long-words", "-----BEGIN PUBLIC KEY-----\nTUlJRQ\n-----END PUBLIC KEY-----", "EMP-12345", "a > b",
	} {
		if got := redactText(t, "file", text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestNeighboursAndFormats(t *testing.T) {
	short := strings.NewReplacer("[REDACTED:", "<", "email]", "email>", "card]", "card>", "phone]", "phone>", "key]", "key>", "note]", "note>", "indent]", "indent>")
	for _, c := range []struct{ name, text, want string }{
		{"a", "123 4111 1111 1111 1111 12/30", "123 <card> 12/30"},
		{"a", "4111111111111111 5555555555554444", "<card> <card>"},
		{"a", "415-555-0100 415-555-0101", "<phone> <phone>"},
		{"a", "aws_secret_access_key = " + strings.Repeat("a/B+", 10), "aws_secret_access_key = <key>"},
		{"a", `log\n` + awsKey, `log\n<key>`},
		{"a", keyHeader + "\nTUlJRQ\nb3dJ. Next", "<private_key>. Next"},
		{"a", ">>a\n>b", "<indent>>a\n<indent>b"},
		{"a.csv", "1,note=x,\"y,\"\"z\"\r\n2,b,c", "1,<note>,\"<note>,\"\"<note>\"\r\n2,b,c"},
		{"a.json", `{"card":4111111111111111,"n":-4111111111111111.0}`, `{"card":"<card>","n":"<card>"}`},
		{"a", `{"to":"hi\nann@corp.example","k":"\u00e9\/"}`, `{"to":"hi\n<email>","k":"\u00e9\/"}`},
		{"a", `["jos\u00e9\u0040corp.example", "\ud83d\ude00\ud83d"]`, `["<email>", "\ud83d\ude00\ud83d"]`},
		{"a.json", `{"a":"note=\"x","b":[true]}`, `{"a":"<note>","<note>":["<note>"]}`},
		{"a.json", `{"key":"` + strings.ReplaceAll(privateKey, "\n", `\n`) + `\n"}`, `{"key":"<private_key>\n"}`},
		{"damaged.json", `{"a: (415) 555-0100" ann@corp.example`, `{"a: <phone>" "<email>"`},
		{"a.log", "[10:30] ann@corp.example", "[10:30] <email>"},
	} {
		if got := short.Replace(redactText(t, c.name, c.text)); got != c.want {
			t.Errorf("%s: %q became %q", c.name, c.text, got)
		}
	}
}

func TestUTF16IsDecoded(t *testing.T) {
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		padding := strings.Repeat("😀 ", 100_000)
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(padding + "ann@corp.example")
		if err != nil {
			t.Fatal(err)
		}
		if got := redactText(t, "a.txt", encoded); got != padding+placeholder("email") {
			t.Errorf("it ends in %q", got[len(got)-30:])
		}
	}
}

func TestWhatCannotBeSearchedIsRefused(t *testing.T) {
	for name, text := range map[string]string{
		"UTF-16 without a mark": "a\x00@\x00b\x00",
		"UTF-32":                "\xff\xfe\x00\x00a\x00\x00\x00",
		"Latin-1":               "jos\xe9@corp.example",
		"gzip":                  "\x1f\x8b\x08\x00",
		"a PDF":                 "%PDF-1.4\n",
		"binary after text":     strings.Repeat("text\n", windowBytes) + "\x00",
		"a cut character":       "a\xc3",
		"an endless key":        "sk-" + strings.Repeat("a", 2*windowBytes),
	} {
		if got, err := Patterns(nil).Bytes("file", []byte(text), 64<<20); got != nil || !errors.As(err, new(Refusal)) {
			t.Errorf("%s: %d bytes, %v", name, len(got), err)
		}
	}
	if _, err := Patterns(nil).Bytes("file", []byte("a@b.example"), 11); !errors.Is(err, ErrTooLarge) {
		t.Errorf("a result above its limit: %v", err)
	}
}

func TestABrokenSourceReleasesNoPartOfAMatch(t *testing.T) {
	broken := errors.New("broken")
	text := strings.Repeat("x\n", windowBytes) + "4111 1111 1111"
	got, err := io.ReadAll(Patterns(nil).Reader("file", io.MultiReader(strings.NewReader(text), iotest.ErrReader(broken))))
	if !errors.Is(err, broken) || len(got) == 0 || bytes.Contains(got, []byte("4111")) {
		t.Errorf("%d bytes, %v", len(got), err)
	}
}

func TestBadPatternsAreNamedByLine(t *testing.T) {
	for text, want := range map[string]string{
		`EMP-\d+`:                          "line 1: write `NAME: RE2`",
		"# a\nid: (":                       "line 2: error parsing regexp",
		"id: a*":                           "matches empty text",
		"id: (?:abc){999}":                 "too complex",
		"id: " + strings.Repeat("a", 1025): "at most 1024 bytes",
		strings.Repeat("id: a\n", 33):      "line 33: there may be at most 32",
	} {
		if _, err := ParsePatterns(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: %v", text, err)
		}
	}
}

func TestMemoryDoesNotGrowWithTheInput(t *testing.T) {
	block := strings.Repeat("a line without a break for ann@corp.example ", 1<<12)
	var blocks []io.Reader
	for range 150 {
		blocks = append(blocks, strings.NewReader(block))
	}
	redacted := Patterns(nil).Reader("file", io.MultiReader(blocks...))
	if n, err := io.Copy(io.Discard, redacted); err != nil || n != int64(150*len(block)) {
		t.Fatalf("%d bytes, %v", n, err) // The address and its placeholder are equally long.
	}
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	if runtime.KeepAlive(redacted); stats.HeapAlloc > 8<<20 {
		t.Errorf("%d bytes are held after %d", stats.HeapAlloc, 150*len(block))
	}
}
