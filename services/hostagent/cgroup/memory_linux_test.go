package cgroup

import (
	"os"
	"testing"
)

func TestMemoryOfV2LeavesOutTheCache(t *testing.T) {
	tree := v2{top: t.TempDir()}
	if err := os.MkdirAll(tree.commands("box"), 0o700); err != nil {
		t.Fatal(err)
	}
	const stat = "anon 4000\nfile 900000\nkernel 50000\nshmem 300\nanon_thp 20\nshmem_thp 1\n"
	if err := os.WriteFile(tree.commands("box")+"/memory.stat", []byte(stat), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := tree.Memory("box"); got != 4300 {
		t.Errorf("got %d", got)
	}
}
