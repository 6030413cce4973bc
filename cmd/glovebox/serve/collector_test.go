package serve

import "testing"

func TestOnlyASmallHeapGetsMoreRoomThanTheDefault(t *testing.T) {
	for live, want := range map[uint64]int{0: 300, 8 << 20: 300, 12 << 20: 200, 15 << 20: 150, 24 << 20: 100, 8 << 30: 100} {
		if got := gcPercent(live); got != want {
			t.Errorf("%d MiB live: %d%%, want %d%%", live>>20, got, want)
		}
	}
}
