package scrub

import (
	"bytes"
	"io"
	"testing"

	"pgregory.net/rapid"
)

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// Any chunking gives what masking the whole would, but for fewer than minHeld
// bytes at the start of a secret. Less than one secret is ever held back.
func TestAnyChunkingMasksTheSame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`[ab/]{8,14}`).Draw(t, "secret")
		needles, longest := Forms(secret), 0
		pieces := [][]byte{[]byte("a"), []byte("-"), []byte(secret[:5]), []byte(secret[3:])}
		for _, needle := range needles {
			pieces, longest = append(pieces, needle), max(longest, len(needle))
		}
		text := bytes.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 12).Draw(t, "pieces"), nil)
		var got []byte
		given := 0
		masked := needles.Reader(readerFunc(func(p []byte) (int, error) {
			if given-len(got) >= longest {
				t.Fatalf("%d bytes are held back", given-len(got))
			} else if given == len(text) {
				return 0, io.EOF
			}
			n := copy(p[:min(len(p), rapid.IntRange(1, 40).Draw(t, "chunk"))], text[given:])
			given += n
			return n, nil
		}))
		for err := error(nil); err == nil; {
			var n int
			buffer := make([]byte, rapid.IntRange(1, 64).Draw(t, "buffer"))
			n, err = masked.Read(buffer)
			got = append(got, buffer[:n]...)
		}
		whole, must := bytes.Clone(text), make([]bool, len(text))
		needles.Mask(whole)
		for at := range text {
			for _, needle := range needles {
				for i := minHeld - 1; i < len(needle) && bytes.HasPrefix(text[at:], needle); i++ {
					must[at+i] = true
				}
			}
		}
		for i := range text {
			if len(got) != len(text) || must[i] && got[i] != mask || got[i] != whole[i] && got[i] != text[i] {
				t.Fatalf("%q became %q, and as a whole %q", text, got, whole)
			}
		}
	})
}
