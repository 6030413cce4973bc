package runtime

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"os"
	"regexp"
	goruntime "runtime"
	"slices"
	"strings"
)

// Processor is the flags of this machine's processor.
type Processor []string

var flagsLine = regexp.MustCompile(`(?m)^(?:flags|Features)\s*:(.*)$`)

// ThisProcessor reads them.
func ThisProcessor() Processor {
	info, _ := os.ReadFile("/proc/cpuinfo")
	return ParseProcessor(info)
}

// ParseProcessor takes the text of /proc/cpuinfo.
func ParseProcessor(info []byte) Processor {
	if match := flagsLine.FindSubmatch(info); match != nil {
		return strings.Fields(string(match[1]))
	}
	return nil
}

// Virtualization says why the machine has no hardware virtualization, if it has none. It goes by the
// flags first: /dev/kvm can exist on a machine that cannot use it, and must not be opened there.
func (p Processor) Virtualization() error {
	if !slices.Contains(p, "vmx") && !slices.Contains(p, "svm") {
		return errors.New("the CPU has no hardware virtualization (vmx or svm)")
	}
	if _, err := os.Stat("/dev/kvm"); err != nil {
		return errors.New("the CPU has hardware virtualization, but there is no /dev/kvm (modprobe kvm_intel or kvm_amd)")
	}
	return nil
}

// Fingerprint is equal on two machines if a process that has looked at the processor of one can go on with the other's.
func (p Processor) Fingerprint() string {
	sum := sha256.Sum256([]byte(strings.Join(slices.Sorted(slices.Values(p)), " ")))
	return goruntime.GOARCH + "-" + hex.EncodeToString(sum[:4])
}
