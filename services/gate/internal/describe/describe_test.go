package describe

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/glovebox-dev/glovebox/internal/gen/gatev1"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

func lines(all ...string) (body string) {
	for _, line := range all {
		body += fmt.Sprintf("%04x%s", len(line)+4, line)
	}
	return body + "0000PACK"
}

func TestAPushIsShownWithItsRefs(t *testing.T) {
	move := strings.Repeat("a", 40) + " " + strings.Repeat("B", 40) + " "
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, _ = zipper.Write([]byte(lines(move + "refs/heads/zipped")))
	_ = zipper.Close()
	for body, want := range map[string]string{
		lines(move+"refs/heads/main\x00 report-status", move+"refs/tags/v1\n"):                       ": git push of refs/heads/main and 1 more",
		lines("shallow "+move[:40], move+"refs/heads/main"):                                          ": git push of refs/heads/main",
		lines("push-cert\x00", "certificate version 0.1\n", "\n", move+"refs/heads/signed\n"):        ": git push of refs/heads/signed",
		lines("push-cert\x00", "pusher a\n\n"+move+"refs/heads/a\n"+move+"refs/heads/b\n"):           ": git push of refs/heads/a and 1 more",
		lines("push-cert\x00", "\n", move[:30], move[30:]+"refs/heads/split\n", "push-cert-end\n"):   ": git push of refs/heads/split",
		lines(strings.Split(strings.Repeat(move+"refs/heads/many,", maxRefs+5), ",")[:maxRefs+5]...): ": git push of refs/heads/many and 1004 more",
		lines(move + "refs/\x1b[2J"):               `: git push of refs/\x1b[2J`,
		zipped.String():                            ": git push of refs/heads/zipped",
		lines(move + "refs/heads/a")[:98] + "zzzz": ": git push of refs/heads/a; it may push refs that cannot be shown",
		lines(strings.Split(strings.Repeat("shallow "+move[:40]+",", 6000)+move+"refs/heads/late", ",")...): "; it may push refs that cannot be shown",
		"ffffshort":     "",
		`{"amount": 5}`: "",
	} {
		held, summary := request(&gatev1.Request{Method: "POST", Tls: true, Host: "git.example", Port: 443, Target: []byte("/r"), Body: []byte(body)})
		if want = "POST https://git.example/r" + want; summary != want || len(held.Refs) > maxRefs {
			t.Errorf("%.200q gave %q and %d refs, want %q", body, summary, len(held.Refs), want)
		}
		if unlisted := strings.HasSuffix(want, "1004 more") || strings.HasSuffix(want, "cannot be shown"); held.RefsTruncated != unlisted {
			t.Errorf("%q has refs_truncated %t", summary, held.RefsTruncated)
		}
	}
}

func TestAnOverrideDoesNotHideAnUpgrade(t *testing.T) {
	if held, _ := request(&gatev1.Request{Method: "GET", Override: "DELETE", Upgrade: true}); held.MethodOverride != "DELETE" || !held.Websocket {
		t.Errorf("got %v", held)
	}
}

func TestASummaryIsOnePrintableLine(t *testing.T) {
	random := rand.NewChaCha8([32]byte{4})
	for size := range 600 {
		raw := make([]byte, size)
		_, _ = random.Read(raw)
		text := string(raw)
		for _, intent := range []*gatev1.Intent{
			{Act: &gatev1.Intent_Request{Request: &gatev1.Request{Method: text, Override: text, Target: raw}}},
			{Act: &gatev1.Intent_Execution{Execution: &v1.Execution{Command: []string{"sh", text, text}}}},
			{Act: &gatev1.Intent_Promotion{Promotion: &v1.Promotion{Path: text}}},
		} {
			if summary := Intent(intent).Summary; len(summary) > 1000 || strings.ContainsFunc(summary, func(r rune) bool { return r < ' ' || r > '~' }) {
				t.Fatalf("%q", summary)
			}
		}
	}
}
