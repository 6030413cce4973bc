package policy

import (
	"strings"
	"testing"
)

func TestAmendOnlyInserts(t *testing.T) {
	const entry, asJSON = "{host: new.example}", `{"host":"new.example"}`
	// What stands between « and » is what is added, with @ for the entry.
	for _, marked := range []string{
		"«egress:\n  allow:\n    - @\n»",
		"# Nothing yet.\n«egress:\n  allow:\n    - @\n»",
		"files: {root: scratch}«\negress:\n  allow:\n    - @\n»",
		"egress: # none\n«  allow:\n    - @\n»limits: {writes: 1}\n",
		"egress:\n    presets: [pip]\n«    allow:\n      - @\n»\n# Files\nfiles: {}\n",
		"Egress:\n  Allow:\n«    - @\n»  deny: []\n",
		"egress:\n  allow:\n  - host: a.example # why\n    paths:\n    - /a\n«  - @\n»\n# End\n",
		"egress:\n  allow:\n    - {host: a.example}\n    # - {host: old.example}\n«    - @\n»  # Never:\n  deny: [{host: b.example}]\n",
		"egress:\r\n  allow:\r\n    - {host: a.example}\r\n«    - @\r\n»",
		"---\negress:\n  allow:\n    - {host: a.example}\n«    - @\n»...\n",
		"egress: {deny: {host: b.example, reason: é}, allow: [«@, »{host: a.example}]}",
		"egress: {«allow: [@], »presets: pip}",
		"egress:\n  allow: [«@»] # none\n",
		"egress:\n  allow: [ # ours\n«    @,\n»    {host: a.example},\n  ]\n",
		"{«\"egress\": {\"allow\": [$]}»}",
		"{\n\t\"egress\": {\n\t\t\"allow\": [\n«\t\t\t$,\n»\t\t\t{\"host\": \"a.example\"}\n\t\t]\n\t}\n}\n",
	} {
		head, rest, _ := strings.Cut(marked, "«")
		added, tail, _ := strings.Cut(rest, "»")
		want := head + strings.NewReplacer("@", entry, "$", asJSON).Replace(added) + tail
		if got, err := Amend(head+tail, entry); got != want {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	}
}

func TestAmendRewritesWhatItCannotInsertInto(t *testing.T) {
	for _, text := range []string{
		"egress:\n  allow: &both\n    - host: a.example # kept\n  deny: *both\n",
		"egress:\n  allow: {host: a.example} # kept\n",
		"egress:\n  allow:\n    host: a.example # kept\n",
		"files: {} # kept\negress: null\n",
	} {
		got, err := Amend(text, "{host: new.example}")
		if err != nil || strings.Count(got, "new.example") != 1 || !strings.Contains(got, "# kept") {
			t.Errorf("%q became %q: %v", text, got, err)
		}
	}
	full := "egress:\n  allow:\n" + strings.Repeat("    - {host: a.example}\n", MaxRules)
	if _, err := Amend(full, "{host: new.example}"); err == nil || !strings.Contains(err.Error(), "1000 rules") {
		t.Errorf("a full policy: %v", err)
	}
}
