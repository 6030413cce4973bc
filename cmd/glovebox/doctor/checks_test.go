package doctor

import (
	"strings"
	"testing"
)

func TestVirtualizationGoesByWholeFlags(t *testing.T) {
	for _, c := range []struct{ arch, cpuinfo, want string }{
		{"amd64", "processor\t: 0\nflags\t\t: fpu vmx sse\n", "has hardware virtualization (vmx)"},
		{"amd64", "flags\t\t: fpu svm\nbugs\t\t:\n", "has hardware virtualization (svm)"},
		{"amd64", "flags\t\t: fpu svm_lock hypervisor\nmodel name\t: vmx \n", "has no hardware"},
		{"amd64", "", "has no hardware"},
		{"arm64", "Features\t: fp asimd\n", "do not tell"},
	} {
		if got := virtualization(c.arch, []byte(c.cpuinfo)); !strings.Contains(got, c.want) {
			t.Errorf("%s with %q: %q, want %q", c.arch, c.cpuinfo, got, c.want)
		}
	}
}
