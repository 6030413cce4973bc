package ids

import (
	"testing"
	"time"
)

func TestLaterIDsSortLater(t *testing.T) {
	previous := ""
	for range 200 {
		id := Run.New()
		if id <= previous {
			t.Fatalf("%s was made after %s", id, previous)
		}
		previous = id
		time.Sleep(2 * time.Microsecond)
	}
}

func TestValid(t *testing.T) {
	id := Run.New()
	for text, want := range map[string]bool{
		id:                         true,
		"":                         false,
		"run_":                     false,
		id + "0":                   false,
		Sandbox.New():              false,
		id[:10] + "\x00" + id[11:]: false,
		id[:10] + "/" + id[11:]:    false,
	} {
		if got := Run.Valid(text); got != want {
			t.Errorf("Valid(%q) = %v, want %v", text, got, want)
		}
	}
}
