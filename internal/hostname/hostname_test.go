package hostname

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestTheQuickTestAgreesWithTheConversion(t *testing.T) {
	pieces := []string{"a", "shop", "example", ".", ".", ".", "-", "--", "xn--", "0x", "1f", "127", "_", "A", "é", "*", ":", strings.Repeat("b", 62)}
	random, plain := rand.New(rand.NewPCG(1, 2)), 0
	for range 100_000 {
		var written string
		for range random.IntN(12) {
			written += pieces[random.IntN(len(pieces))]
		}
		if isPlain(written) {
			plain++
			if name, err := convert(written); name != written || err != nil {
				t.Fatalf("%q passes as plain, but becomes %q, %v", written, name, err)
			}
		}
	}
	if long := strings.Repeat("a.", 127) + "a"; plain < 1000 || isPlain(long) {
		t.Errorf("%d names were plain, and one of %d bytes: %t", plain, len(long), isPlain(long))
	}
}
