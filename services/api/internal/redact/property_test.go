package redact

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
)

type planted struct{ kind, value string }

var plantable = []planted{
	{"email", "josé.silva@corp.example"}, {"phone", "+44 20 7946 0018"}, {"phone", "(415) 555-0100"}, {"card", "4111 1111 1111 1111"},
	{"key", awsKey}, {"key", jwt}, {"private_key", privateKey}, {"employee", "EMP-123456"},
}

// seeded runs a property with fixed seeds, and names the one that fails.
func seeded(t *testing.T, seeds uint64, property func(random *rand.Rand)) {
	for seed := range seeds {
		if property(rand.New(rand.NewPCG(seed, 0))); t.Failed() {
			t.Fatalf("with seed %d", seed)
		}
	}
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

// choppy reads in pieces of any size.
type choppy struct {
	io.Reader
	random *rand.Rand
}

func (c choppy) Read(into []byte) (int, error) {
	return c.Reader.Read(into[:min(len(into), 1+c.random.IntN(pick(c.random, 3, 5000)))])
}

// Values stand back to back over several windows, so every border falls in or beside one.
func TestNoBorderChangesTheResult(t *testing.T) {
	patterns, err := ParsePatterns(ownPatterns)
	if err != nil {
		t.Fatal(err)
	}
	seeded(t, 6, func(random *rand.Rand) {
		separators := pick(random, []string{"\n", " é ", "; "}, []string{"/"}, []string{"/", "\n"})
		var text, want strings.Builder
		for text.Len() < 3*windowBytes {
			next, separator := pick(random, plantable...), pick(random, separators...)
			text.WriteString(next.value + separator)
			want.WriteString(placeholder(next.kind) + separator)
		}
		got, err := io.ReadAll(patterns.Reader("file", choppy{strings.NewReader(text.String()), random}))
		if err != nil || string(got) != want.String() {
			t.Errorf("got %d bytes, want %d: %v", len(got), want.Len(), err)
		}
	})
}

// field mixes values with what a format has to escape. With greedy, a tenant's pattern runs on through the structure.
func field(random *rand.Rand, greedy bool) string {
	var parts []string
	for range random.IntN(4) {
		parts = append(parts, pick(random, pick(random, plantable...).value, "word", `"`, `\`, ",", "\n", "é😀", "<&", "{[:"))
	}
	if greedy && random.IntN(20) == 0 {
		parts = append(parts, "note=")
	}
	return strings.Join(parts, pick(random, " / ", "\t", "\n"))
}

func noneLeft(t *testing.T, text string) {
	t.Helper()
	for _, trace := range []string{"silva", "7946", "0100", "4111", "AKIA", "eyJ", "TUlJRQ", "123456"} {
		if i := strings.Index(text, trace); i >= 0 {
			t.Errorf("left in: %.80q", text[max(0, i-30):])
		}
	}
}

func TestJSONStaysWellFormed(t *testing.T) {
	seeded(t, 6, func(random *rand.Rand) {
		greedy := random.IntN(2) == 0
		var records []any
		for range 6000 {
			records = append(records, map[string]any{field(random, greedy): []any{field(random, greedy), 4111111111111111, 1.5, true, nil}})
		}
		text, _ := json.Marshal(records)
		if greedy {
			text, _ = json.MarshalIndent(records, "", " ")
		}
		got := redactText(t, pick(random, "a.json", "unnamed"), strings.ReplaceAll(string(text), "é", `\u00e9`))
		var decoded []map[string][]any
		if err := json.Unmarshal([]byte(got), &decoded); err != nil || len(decoded) != len(records) {
			t.Errorf("%d records: %v", len(decoded), err)
		}
		noneLeft(t, got)
	})
}

func TestCSVKeepsItsRowsAndColumns(t *testing.T) {
	seeded(t, 6, func(random *rand.Rand) {
		const rows, columns = 6000, 3
		var text bytes.Buffer
		writer := csv.NewWriter(&text)
		writer.Comma, writer.UseCRLF = pick(random, ',', ';', '\t'), pick(random, true, false)
		for range rows {
			_ = writer.Write([]string{field(random, true), field(random, true), field(random, true)}) // A buffer takes all.
		}
		writer.Flush()
		got := redactText(t, "a.csv", text.String())
		reader := csv.NewReader(strings.NewReader(got))
		reader.Comma, reader.FieldsPerRecord = writer.Comma, columns
		if records, err := reader.ReadAll(); err != nil || len(records) != rows {
			t.Errorf("%d rows: %v", len(records), err)
		}
		noneLeft(t, got)
	})
}
