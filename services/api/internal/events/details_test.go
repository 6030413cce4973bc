package events

import (
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/internal/ledgerlink"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

func TestNoDetailKeepsItsEventOutOfTheLog(t *testing.T) {
	for size, want := range map[int]int{10_000: 30_000, ledgerlink.MaxEventBytes: 510 + len("...")} {
		encoded := Encode(&v1.Event{Type: "sandbox.ended", Details: map[string]string{"long": strings.Repeat("€", size), "short": "kept"}})
		var event v1.Event
		if err := proto.Unmarshal(encoded, &event); err != nil || len(event.Details["long"]) != want || event.Details["short"] != "kept" {
			t.Errorf("of %d characters, %d bytes are left, and %q beside them: %v", size, len(event.Details["long"]), event.Details["short"], err)
		}
	}
}
