package runtime

import (
	"strings"
	"testing"
)

func TestVirtualizationGoesByWholeFlags(t *testing.T) {
	for cpuinfo, has := range map[string]bool{
		"processor\t: 0\nflags\t\t: fpu vmx sse\n":                 true,
		"flags\t\t: fpu svm\nbugs\t\t:\n":                          true,
		"flags\t\t: fpu svm_lock hypervisor\nmodel name\t: vmx \n": false,
		"": false,
	} {
		err := ParseProcessor([]byte(cpuinfo)).Virtualization()
		if lacks := err != nil && strings.Contains(err.Error(), "no hardware virtualization"); lacks == has {
			t.Errorf("%q: %v", cpuinfo, err)
		}
	}
}

func TestFingerprintIgnoresOnlyOrder(t *testing.T) {
	a, b, c := Processor{"avx", "sse"}, Processor{"sse", "avx"}, Processor{"sse"}
	if a.Fingerprint() != b.Fingerprint() || a.Fingerprint() == c.Fingerprint() {
		t.Errorf("got %s, %s and %s", a.Fingerprint(), b.Fingerprint(), c.Fingerprint())
	}
}
