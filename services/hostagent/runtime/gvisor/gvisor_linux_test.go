package gvisor

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
)

func TestWhichBuildsAreTaken(t *testing.T) {
	for says, refusal := range map[string]string{
		"runsc version 0.0~20240729.0":     "",
		"runsc version release-20261201.0": "",
		"runsc version VERSION_MISSING":    "",
		"runsc version 0.0~20221219.0":     "20240729 or later",
		"runc version 1.1.5":               "does not give a version",
	} {
		program := t.TempDir() + "/runsc"
		if err := os.WriteFile(program, []byte("#!/bin/sh\necho '"+says+"'\n"), 0o700); err != nil {
			t.Fatal(err)
		}
		found, err := Examine(t.Context(), program)
		if refusal == "" && (err != nil || !strings.HasSuffix(says, " "+found.Version)) || refusal != "" && (err == nil || !strings.Contains(err.Error(), refusal)) {
			t.Errorf("%s: got %v, %v", says, found, err)
		}
	}
}

func TestKVMIsNotTriedWithoutTheFlagsOrInAVirtualMachine(t *testing.T) {
	for _, processor := range []runtime.Processor{{"sse"}, {"vmx", "hypervisor"}} {
		if got := Platforms(processor); !slices.Equal(got, []string{"systrap", "ptrace"}) {
			t.Errorf("%v: %v", processor, got)
		}
	}
}
