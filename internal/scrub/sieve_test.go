package scrub

import (
	"bytes"
	"io"
	"testing"
)

func TestALargeChunkHidesNoSecretAtAnyOffset(t *testing.T) {
	for _, secret := range []string{"8 bytes!", "sk-0123456789abcdefghijklmnopqrstuvwxyz"} {
		needles := Forms(secret)
		for _, form := range needles {
			for offset := range 2 * len(secret) {
				for _, at := range []int{offset, 2*sieveFrom - len(form) - offset} {
					data := make([]byte, 2*sieveFrom)
					copy(data[at:], form)
					var got bytes.Buffer
					_, err := io.CopyBuffer(struct{ io.Writer }{&got}, needles.Reader(bytes.NewReader(data)), make([]byte, 4*sieveFrom))
					if err != nil || got.Len() != len(data) || bytes.Count(got.Bytes(), []byte{mask}) != len(form) {
						t.Fatalf("%q at %d was not masked: %v", form, at, err)
					}
				}
			}
		}
	}
}
