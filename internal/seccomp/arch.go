package seccomp

import (
	"maps"
	"strings"
	"sync"

	"github.com/elastic/go-seccomp-bpf/arch"
)

// architecture is one little-endian, 64-bit syscall ABI.
type architecture struct {
	// audit is the value that the kernel shows a filter for this ABI.
	audit   uint32
	numbers map[string]int
}

// architectures is keyed by GOARCH. It corrects the library's tables, and adds the calls that are newer.
var architectures = sync.OnceValue(func() map[string]architecture {
	amd64, arm64 := maps.Clone(arch.X86_64.SyscallNames), maps.Clone(arch.AARCH64.SyscallNames)
	for _, numbers := range []map[string]int{amd64, arm64} {
		maps.Copy(numbers, map[string]int{"file_getattr": 468, "file_setattr": 469, "listns": 470, "rseq_slice_yield": 471})
	}
	amd64["uprobe"] = 336
	arm64["newfstatat"] = arm64["fstatat"]
	maps.DeleteFunc(arm64, func(name string, number int) bool {
		only32Bit := number >= 403 && number <= 423
		return only32Bit || name == "fstatat" || strings.HasPrefix(name, "arch_specific")
	})
	return map[string]architecture{
		"amd64": {audit: uint32(arch.X86_64.ID), numbers: amd64},
		"arm64": {audit: uint32(arch.AARCH64.ID), numbers: arm64},
	}
})

// known reports whether any architecture has the call, since a policy is
// checked on one machine and enforced on another.
func known(name string) bool {
	for _, a := range architectures() {
		if _, ok := a.numbers[name]; ok {
			return true
		}
	}
	return false
}
