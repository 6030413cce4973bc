package dispatch

import (
	"encoding/json"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestOnlyAPackThatCanBeRiskyListsAnIdempotencyKey(t *testing.T) {
	const two = "{type: object, properties: {z: {type: string}, a: {type: string}}}"
	for _, c := range []struct {
		risk, input, kind string
		properties        int
	}{
		{"read", two, program, 2},
		{"read", "{type: object}", fetch, 0},
		{"read", "{type: object}", strings.Replace(fetch, "GET", "POST", 1), 1},
		{"write", "{type: object, properties: {}}", program, 1},
		{"billing", two, program, 3},
	} {
		p := loadPack(t, c.risk, c.input, c.kind)
		before := string(p.Input.JSON)
		var listed struct{ Properties map[string]any }
		if err := json.Unmarshal(InputSchema(p), &listed); err != nil || len(listed.Properties) != c.properties || string(p.Input.JSON) != before {
			t.Errorf("%v: %s, %v", c, InputSchema(p), err)
		}
	}
}

func TestACutOutputIsWithinTheLimitAndSaysWhereItIsCut(t *testing.T) {
	schema, random := loadPack(t, "read", "{type: object}", program).Output, rand.New(rand.NewPCG(1, 2))
	for range 20 {
		texts := []any{strings.Repeat("x", maxOutputBytes), "short"}
		for range random.IntN(20) {
			texts = append(texts, strings.Repeat([]string{"a", "é", "\x01", "😀", `"`}[random.IntN(5)], random.IntN(20_000)))
		}
		text := shrink(map[string]any{"texts": texts}, schema, "art_1")
		var got struct{ Texts []string }
		if err := json.Unmarshal(text, &got); err != nil || len(text) > maxOutputBytes || !utf8.Valid(text) || len(got.Texts) != len(texts) {
			t.Fatalf("%d bytes, %v", len(text), err)
		}
		for i, shown := range got.Texts {
			start, note, wasCut := strings.Cut(shown, "\n")
			if whole := texts[i].(string); !strings.HasPrefix(whole, start) || wasCut == (shown == whole) || wasCut && !strings.Contains(note, "art_1") {
				t.Fatalf("%.50q became %.50q … %q", whole, start, note)
			}
		}
	}
}

func TestAnyNameBecomesAnArtifacts(t *testing.T) {
	valid := regexp.MustCompile(`^[A-Za-z0-9_-][A-Za-z0-9_.-]{0,127}$`)
	for _, name := range []string{"", "..", "../a b.png", "é\x00", strings.Repeat("a.", 200) + "png"} {
		if got := fileName(name); !valid.MatchString(got) || strings.HasSuffix(name, "png") != strings.HasSuffix(got, ".png") {
			t.Errorf("%q became %q", name, got)
		}
	}
}
