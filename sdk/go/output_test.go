package glovebox

import (
	"strings"
	"testing"

	"connectrpc.com/connect"
)

func TestOutputDropsRepeatsAndRefusesGaps(t *testing.T) {
	var got strings.Builder
	o := newOutput("stdout", &got, new(uint64))
	for _, piece := range []struct {
		offset uint64
		data   string
	}{{0, "abc"}, {0, "ab"}, {1, "bcde"}, {5, "f"}} {
		if err := o.take(piece.offset, []byte(piece.data)); err != nil {
			t.Fatal(err)
		}
	}
	if err := o.take(7, []byte("h")); connect.CodeOf(err) != connect.CodeOutOfRange || got.String() != "abcdef" || *o.position() != 6 {
		t.Errorf("got %q, %v", got.String(), err)
	}
}

func TestOutputWithoutAnOffsetStartsAnywhere(t *testing.T) {
	o := newOutput("stdout", nil, nil)
	if o.position() != nil || o.take(100, []byte("a\xffb")) != nil {
		t.Fatal("it insisted on a position")
	}
	if text, raw, offset := o.collected(); text != "a\uFFFDb" || string(raw) != "a\xffb" || *offset != 100 {
		t.Errorf("got %q, %q, %d", text, raw, *offset)
	}
}

func TestTruncationInsideACharacterLeavesText(t *testing.T) {
	o := newOutput("stdout", nil, nil)
	if err := o.take(0, []byte(strings.Repeat("€", maxCollected/3+1))); err != nil {
		t.Fatal(err)
	}
	if text, raw, _ := o.collected(); !o.truncated || raw != nil || text != strings.Repeat("€", maxCollected/3) {
		t.Errorf("truncated %v, %d bytes of text, %d raw", o.truncated, len(text), len(raw))
	}
}
