package cli

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
	"pgregory.net/rapid"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// approvalsSaying returns an approval of each kind, with text wherever an agent, a runner or an approver chooses it.
func approvalsSaying(text string) []*approval {
	base := &approval{
		Id: "apr_1", State: "pending", Summary: text, Reason: text, Owner: text, CoAskers: []string{text}, KeyId: "key_1", Message: text,
		Decisions: []*gloveboxv1.Decision{{Approved: true, Owner: text, KeyId: "key_2", Comment: text}, {Rule: text}},
		History:   &gloveboxv1.TaskHistory{TaskName: text, Steps: []*gloveboxv1.Step{{Kind: "run", Summary: text, Result: text}}},
	}
	all := []*approval{
		{},
		{Request: &gloveboxv1.HeldRequest{Method: text, Url: text, Headers: []*gloveboxv1.Header{{Name: text, Value: text}}, Body: text, BodySize: 1}},
		{Request: &gloveboxv1.HeldRequest{Refs: []*gloveboxv1.RefUpdate{{Name: text, OldId: text, NewId: text}}, Body: text, BodySize: 1}},
		{Execution: &gloveboxv1.Execution{
			RunId: "run_1", Command: []string{text, text}, Policy: text, Template: text, Covers: []string{text}, EnvNames: []string{text},
			Inputs: []*gloveboxv1.ExecutionInput{{Name: text}},
		}},
		{Promotion: &gloveboxv1.Promotion{ArtifactId: "art_1", Path: text, Sha256: "00"}},
	}
	for _, a := range all {
		proto.Merge(a, base)
	}
	return all
}

var hostilePieces = []string{
	"\x1b[2J", "\x1b]0;title\a", "\r", "\n", "\r\n", "\t", "\b", "\v", "\f", "\x00", "\x7f", "\u0085", "\u009b", "\u202e", "\u2066",
	"\u200b", "\u2028", "\u3164", "\ufe0f", "\U000e0041", "日本語", "😀", "é", "a", strings.Repeat(" ", 61), strings.Repeat("w", 90),
	"Forged: yes", "\nForged: yes\n",
}

func TestAnAgentsTextStaysText(t *testing.T) {
	title := regexp.MustCompile(`^([A-Z][A-Za-z0-9 -]*: +|              )(.|$)|^$`)
	texts := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(hostilePieces), 1, 12), func(pieces []string) string { return strings.Join(pieces, "") })
	for seed := range 200 {
		text, columns := texts.Example(seed), []int{0, 60, 80, 133}[seed%4]
		for _, a := range approvalsSaying(text) {
			pages := describeApproval(a, columns, time.Now()) + describeArtifact(&artifact{Path: text, PublishedAs: text}, columns)
			for row := range strings.SplitSeq(pages, "\n") {
				cells := 0
				for _, r := range row {
					cells += min(utf8.RuneLen(r), 2)
				}
				switch {
				case strings.ContainsFunc(row, deceptive):
					t.Fatalf("%q acts on a terminal", row)
				case !title.MatchString(row) || strings.HasPrefix(row, "Forged"):
					t.Fatalf("%q begins at the left edge", row)
				case columns > 0 && cells > columns && !strings.HasPrefix(row, "To "):
					t.Fatalf("%q is left for a terminal of %d columns to break", row, columns)
				}
			}
			var out strings.Builder
			if err := writeJSON(&out, reply{a}, ""); err != nil || strings.ContainsFunc(strings.TrimSuffix(out.String(), "\n"), deceptive) {
				t.Fatalf("--json printed %q, %v", out.String(), err)
			}
		}
		if cell := clip(text, 60); strings.ContainsFunc(cell, deceptive) || strings.Contains(cell, "  ") || utf8.RuneCountInString(cell) > 60 {
			t.Fatalf("a list shows %q", cell)
		}
	}
}

func TestFoldingLosesNothing(t *testing.T) {
	line := strings.Repeat("日本 a  é", 40)
	s := sheet{columns: 40}
	rows := s.quoted([]string{line})
	if got := strings.ReplaceAll(strings.Join(rows, "\n"), "\n"+wrapMark, ""); got != lineMark+line || len(rows) < 2 {
		t.Errorf("got %q", rows)
	}
}

func TestAnApprovalIsDescribed(t *testing.T) {
	now := time.Now()
	post := func(body string, truncated bool) *approval {
		return &approval{Request: &gloveboxv1.HeldRequest{Method: "POST", Url: "https://a.example/", Body: body, BodySize: 2048, BodyTruncated: truncated}}
	}
	zeros := strings.Repeat("0", 40)
	for name, c := range map[string]struct {
		approval    *approval
		says, lacks []string
	}{
		"a whole body":            {post("a\r\n\nb", false), []string{"| POST https://a.example/", "| a\\r\n", "| \n", "| b\n", "in 1m30s", "approve apr_1", "deny apr_1"}, []string{"CUT OFF", "Treated as"}},
		"a body that the API cut": {post("a", true), []string{"\nCUT OFF:", "show apr_1 --body FILE"}, nil},
		"a body of many lines":    {post(strings.Repeat("\n", 5000)+"hidden", false), []string{"\nCUT OFF:", "--body FILE"}, []string{"hidden"}},
		"a push": {&approval{Request: &gloveboxv1.HeldRequest{Body: "PACK", BodySize: 4, Refs: []*gloveboxv1.RefUpdate{
			{Name: "a", OldId: zeros, NewId: "01"}, {Name: "b", OldId: "02", NewId: zeros}, {Name: "c", OldId: "03", NewId: "04"},
		}}}, []string{"create a at 01", "delete b, now at 02", "move c from 03 to 04", "\nNot shown:", "--body FILE"}, []string{"PACK"}},
		"a request in disguise": {&approval{Request: &gloveboxv1.HeldRequest{
			MethodOverride: "DELETE", Websocket: true, RefsTruncated: true,
		}}, []string{"Treated as:   | DELETE\n", "\nWebSocket:", "more refs than are listed"}, nil},
		"a script":           {&approval{Execution: &gloveboxv1.Execution{RunId: "run_1", Command: []string{"sh", "-c", "a\nb"}}}, []string{"Arg 2:        | a\n              | b\n"}, nil},
		"a sandbox":          {&approval{Execution: &gloveboxv1.Execution{MaxWrites: 7}}, []string{"any: this is a sandbox", "at most 7"}, nil},
		"a withheld request": {&approval{Withheld: true, Request: &gloveboxv1.HeldRequest{Method: "POST"}}, []string{"not cleared"}, []string{"Body:"}},
		"one of two":         {&approval{ApproversNeeded: 2, Decisions: []*gloveboxv1.Decision{{Approved: true, Owner: "ann", KeyId: "key_1"}}}, []string{"1 of 2 approvers", "approved by ann (key_1)"}, nil},
		"an unused grant":    {&approval{State: "approved"}, []string{"not been used", "To withdraw:"}, []string{"To approve"}},
		"an unknown outcome": {&approval{State: "approved", Outcome: "unknown"}, []string{"may have arrived"}, []string{"Expires", "To "}},
	} {
		a := &approval{Id: "apr_1", State: "pending", ExpiresAt: timestamppb.New(now.Add(90 * time.Second))}
		proto.Merge(a, c.approval)
		page := describeApproval(a, 0, now)
		holds := func(part string) bool { return strings.Contains(page, part) }
		if slices.ContainsFunc(c.lacks, holds) || slices.ContainsFunc(c.says, func(part string) bool { return !holds(part) }) {
			t.Errorf("%s: want %q and not %q in:\n%s", name, c.says, c.lacks, page)
		}
	}
}
