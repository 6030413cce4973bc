package cells

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/glovebox-dev/glovebox/internal/cellwire"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

func decodeAll(printed string, pieceBytes int) (events []*v1.CellEvent) {
	d := decoder{to: func(event *v1.CellEvent) error {
		events = append(events, event)
		return nil
	}}
	for piece := range slices.Chunk([]byte(printed), pieceBytes) {
		_ = d.write(piece)
	}
	return events
}

func TestWhatIsNoEventIsNamedOnceAndPassedOver(t *testing.T) {
	tooLong := `{"stdout":"` + strings.Repeat("a", cellwire.MaxLine) + "\"}\n"
	printed := "nonsense\n{}\n\n" + `{"stdout":"a"}` + "\n" + tooLong + "{\"stdout\":\"\xff\"}\n" + `{"stdout":"unfinished`
	var got []string
	for _, event := range decodeAll(printed, 1<<16) {
		got = append(got, event.GetStdout()+event.GetStderr())
		if printed[event.Offset-1] != '\n' {
			t.Errorf("the offset %d is inside a line", event.Offset)
		}
	}
	if want := []string{garbled, "a", garbled, "\uFFFD"}; !slices.Equal(got, want) {
		t.Errorf("got %.100q", got)
	}
}

func TestAnyOutputCanBeSentHoweverItIsCut(t *testing.T) {
	parts := []string{`{"stdout":"`, `{"result":{"forms":{"image/png":"`, `{"result":{"forms":{"`, `":"`, `"}`, `"}}}`, "\n", "\xff", `\ud800`, "é", "AAAA"}
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_ = seed.Set("1")
	}
	rapid.Check(t, func(t *rapid.T) {
		printed := strings.Join(rapid.SliceOf(rapid.SampledFrom(parts)).Draw(t, "parts"), "") + "\n"
		whole, cut := decodeAll(printed, len(printed)), decodeAll(printed, rapid.IntRange(1, 9).Draw(t, "piece"))
		if !slices.EqualFunc(whole, cut, func(a, b *v1.CellEvent) bool { return proto.Equal(a, b) }) {
			t.Fatalf("whole %v, cut %v", whole, cut)
		}
		for _, event := range whole {
			if _, err := proto.Marshal(event); err != nil || !utf8.ValidString(event.GetStdout()) {
				t.Fatalf("%v: %v", event, err)
			}
		}
	})
}

func TestAFormThatIsNotWhatItSaysIsOnlyText(t *testing.T) {
	table := func(row string) string { return fmt.Sprintf(`{"columns":["a","b"],"rows":[%q]}`, row) }
	for _, c := range []struct {
		mediaType, form string
		valid           bool
	}{
		{"application/json", `[NaN,-Infinity,{"NaN\"":Infinity}]`, true},
		{"application/json", `-NaN`, false},
		{"application/json", `NaN1`, false},
		{"application/json", `{NaN:1}`, false},
		{"application/json", `1,"more":2`, false},
		{"application/json", strings.Repeat("[", 200) + strings.Repeat("]", 200), false},
		{"image/png", "iVBO\nRw==", true},
		{"image/png", "<svg>", false},
		{cellwire.TableType, table(`[NaN,[1,2]]`), true},
		{cellwire.TableType, table(`[1]`), false},
		{cellwire.TableType, table(`{"a":1,"b":2}`), false},
	} {
		result := resultOf(&cellwire.Result{Forms: map[string]string{c.mediaType: c.form}})
		if _, asText := result.Extra[c.mediaType]; asText == c.valid {
			t.Errorf("%s %.60s: got %v", c.mediaType, c.form, result)
		}
	}
}
