package uplink

import (
	"regexp"
	"testing"
)

func FuzzDecode(f *testing.F) {
	f.Add([]byte("\x01\xbb\x0cshop.example"))
	f.Add([]byte("\x01\xbb\xffa"))
	name := regexp.MustCompile(`^[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*$`)
	f.Fuzz(func(t *testing.T, start []byte) {
		message := make([]byte, messageSize)
		copy(message, start)
		size := int(message[2])
		valid := size <= maxName && message[0]|message[1] != 0 && name.Match(message[3:3+size])
		if to, ok := decode(message); ok != valid || ok && len(to.Host) != size {
			t.Errorf("got %+v, %t", to, ok)
		}
	})
}
