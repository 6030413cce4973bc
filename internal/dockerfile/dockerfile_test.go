package dockerfile

import (
	"fmt"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	file, err := Parse("\ufeff# syntax=x\r\narg TAG=1\nFROM --platform=linux/amd64 app:${TAG} AS one\n\nrun a \\ \n  # comment\n\n  b\nCOPY --chown=x [\"a b\", \"/c\"]\nCMD [not json] \\", map[string]string{"TAG": "2"})
	if err != nil {
		t.Fatal(err)
	}
	got := file.From
	for _, in := range file.Instructions {
		got += fmt.Sprintf("\n%d %s %v %q %q", in.Line, in.Verb, in.Flags, in.Rest, in.List)
	}
	const want = `app:2
5 RUN map[] "a   b" []
9 COPY map[chown:x] "[\"a b\", \"/c\"]" ["a b" "/c"]
10 CMD map[] "[not json]" []`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestWhatIsNotSupportedIsNamedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                                 "no FROM",
		"RUN true":                         "line 1: only ARG",
		"FROM $UNSET":                      "line 1: FROM takes",
		"FROM a\nFROM b":                   "line 2: a second FROM",
		"FROM a\n\nCOPY --from=b c d":      "line 3: COPY --from is not",
		"FROM a\nRUN --mount=type=cache x": "line 2: RUN --mount is not",
		"FROM a\nRUN <<EOF\nx\nEOF":        "line 2: here-documents",
		"FROM a\nHEALTHCHECK CMD x":        "line 2: HEALTHCHECK is not supported; give",
		"FROM a\nRUM x":                    `line 2: "RUM" is not an instruction`,
		"FROM a\nRUN []":                   "line 2: RUN needs",
		"FROM a\nENV A=\"b":                "line 2: a quote",
		"FROM a\nENV A":                    "line 2: ENV takes NAME=value",
		"FROM a\nENV A=${B#c}":             "line 2: only $NAME",
		"FROM a\nSHELL bash":               "line 2: SHELL takes",
		"# escape=`\nFROM a":               "line 1: the escape directive",
		"ARG A=12345678\n" + strings.Repeat("ARG A=$A$A\n", 40): "more than 128 KiB",
		"FROM a\n" + strings.Repeat("RUN x\n", 201):             "line 202: a build may have 200",
	} {
		if _, err := Parse(text, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func TestAssignments(t *testing.T) {
	scope := map[string]string{"A": "a b", "EMPTY": ""}
	for rest, want := range map[string]string{
		`X some $A`:                           `X="some a b" `,
		`X=$A Y='$A' Z="\$A\n"`:               `X="a b" Y="$A" Z="$A\\n" `,
		`X=one\ two Y=`:                       `X="one two" Y="" `,
		`X=${EMPTY:-${A}}${EMPTY-no}${NONE}$`: `X="a b$" `,
		`X=${A:+yes}${EMPTY:+no}${EMPTY+set}`: `X="yesset" `,
	} {
		all, err := Instruction{Verb: "ENV", Rest: rest}.Assignments(scope)
		got := ""
		for _, a := range all {
			got += fmt.Sprintf("%s=%q ", a.Name, a.Value)
		}
		if err != nil || got != want {
			t.Errorf("ENV %s: got %s, %v; want %s", rest, got, err, want)
		}
	}
}
