package gvisor

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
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

func TestTheGuestNeverSeesItsSocketMissingOrAnothers(t *testing.T) {
	const owner = 4242
	dir := t.TempDir()
	replace := func() error {
		listener, err := replaceSocket(dir+"/a", dir+"/b", owner)
		if err != nil {
			return fmt.Errorf("%w; this test needs root, as `make test` gives it", err)
		}
		return listener.Close()
	}
	if err := replace(); err != nil {
		t.Fatal(err)
	}
	var done atomic.Bool
	var err error
	go func() {
		defer done.Store(true)
		for range 500 {
			err = errors.Join(err, replace())
		}
	}()
	for failed := false; !done.Load(); {
		var found syscall.Stat_t
		if err := syscall.Stat(dir+"/a", &found); !failed && (err != nil || found.Uid != owner || found.Mode&0o777 != 0o600) {
			failed = true
			t.Errorf("found the owner %d and the mode %o: %v", found.Uid, found.Mode, err)
		}
	}
	if err != nil {
		t.Error(err)
	}
}

func TestKVMIsNotTriedWithoutTheFlagsOrInAVirtualMachine(t *testing.T) {
	for _, processor := range []runtime.Processor{{"sse"}, {"vmx", "hypervisor"}} {
		if got := Platforms(processor); !slices.Equal(got, []string{"systrap", "ptrace"}) {
			t.Errorf("%v: %v", processor, got)
		}
	}
}
