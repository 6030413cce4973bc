package load

import (
	"strings"
	"testing"
)

func TestEachLimitIsNamedAndReleased(t *testing.T) {
	limits := Limits{Of: "calls", Key: Amount{2, 4 << 20}, Tenant: Amount{3, 5 << 20}, Replica: Amount{4, 8 << 20}}
	var meter Meter
	var releases []func()
	for _, step := range []struct {
		tenant, key string
		mib         int
		refusal     string
	}{
		{"a", "1", 3, ""},
		{"a", "1", 2, "this key has under way would hold more than 4 MiB"},
		{"a", "1", 1, ""},
		{"a", "1", 0, "this key has 2 calls"},
		{"a", "2", 2, "this tenant has under way would hold more than 5 MiB"},
		{"a", "2", 1, ""},
		{"a", "3", 0, "this tenant has 3 calls"},
		{"b", "1", 4, "the tool layer has under way would hold more than 8 MiB"},
		{"b", "1", 3, ""},
		{"c", "1", 0, "the tool layer has 4 calls"},
	} {
		release, err := meter.Admit(limits, step.tenant, step.key, step.mib<<20)
		if (err == nil) != (step.refusal == "") || err != nil && !strings.Contains(err.Error(), step.refusal) {
			t.Fatalf("%v: %v", step, err)
		} else if err == nil {
			releases = append(releases, release)
		}
	}
	for _, release := range releases {
		release()
	}
	if len(meter.held) > 0 {
		t.Errorf("it still holds %v", meter.held)
	}
}
