package cgroup

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// These use plain files, so that they run on v1 machines too. The process runtime's tests use a real v2 hierarchy.

func TestV2Settings(t *testing.T) {
	var got []setting
	for _, controller := range v2Controllers {
		got = append(got, v2Settings(controller, Limits{MilliCPUs: 1500, MemoryBytes: 64 << 20, Processes: 20})...)
	}
	want := []setting{{"cpu.max", "150000 100000", false}, {"memory.max", "67108864", false}, {"memory.swap.max", "0", true}, {"pids.max", "20", false}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestV2Counters(t *testing.T) {
	tree := v2{top: t.TempDir()}
	group := filepath.Join(tree.top, "box", "commands")
	if err := os.MkdirAll(group, 0o755); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{"memory.events": "low 0\nhigh 0\nmax 90\noom 5\noom_kill 2\noom_group_kill 1\n", "pids.events": "max 7\n"} {
		if err := os.WriteFile(filepath.Join(group, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if ooms, forks := tree.Counters("box"); ooms != 2 || forks != 7 {
		t.Errorf("got %d and %d, want 2 and 7", ooms, forks)
	}
}

func TestALimitThatCannotBeSetIsAnError(t *testing.T) {
	for _, controller := range v2Controllers {
		if apply(t.TempDir(), v2Settings(controller, Limits{})...) == nil {
			t.Errorf("a group without the %s controller took its limit", controller)
		}
	}
}

func TestV2DiskLimits(t *testing.T) {
	for rate, want := range map[DiskRate]string{
		{Bytes: 1024, Operations: 10}: "7:3 rbps=1024 wbps=1024 riops=10 wiops=10",
		{}:                            "7:3 rbps=max wbps=max riops=max wiops=max",
	} {
		mount := t.TempDir()
		files := map[string]string{"cgroup.subtree_control": "+io", "tree/cgroup.subtree_control": "+io", "tree/box/io.max": want}
		for name := range files {
			path := filepath.Join(mount, name)
			if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, nil, 0o644)); err != nil {
				t.Fatal(err)
			}
		}
		if err := (v2{top: mount + "/tree"}).LimitDisk("box", "7:3", rate); err != nil {
			t.Fatal(err)
		}
		for name, want := range files {
			if got, _ := os.ReadFile(filepath.Join(mount, name)); string(got) != want {
				t.Errorf("%s has %q, want %q", name, got, want)
			}
		}
	}
}
