package sandbox

import (
	"slices"
	"testing"
)

func TestASandboxsCommandsShareTheirCPUs(t *testing.T) {
	table := &Table{cpus: newCPUPicker([]uint32{0, 1})}
	busy := &Sandbox{table: table, record: record{MilliCPUs: 1000}, runs: map[string]*Run{}}
	for _, id := range []string{"a", "b", "c"} {
		r := busy.addRun(runRecord{ID: id})
		if r.cpus = busy.pickCPUs(); !slices.Equal(r.cpus, []uint32{0}) {
			t.Errorf("command %s got %v", id, r.cpus)
		}
	}
	other := &Sandbox{table: table, record: record{MilliCPUs: 1000}}
	if got := other.pickCPUs(); !slices.Equal(got, []uint32{1}) {
		t.Errorf("another sandbox got %v", got)
	}
	table.cpus.join([]uint32{0, 0, 0})
	for _, r := range busy.runs {
		close(r.ended)
		table.cpus.give(r.cpus)
	}
	if got := busy.pickCPUs(); !slices.Equal(got, []uint32{1}) {
		t.Errorf("after its commands had ended it got %v, which is the busier", got)
	}
}
