package sandbox

import "testing"

func TestShiftsFillInTurnAndThenEvenly(t *testing.T) {
	for count, want := range map[int]shifts{
		100:  {100},
		250:  {100, 100, 50},
		2003: {201, 201, 201, 200, 200, 200, 200, 200, 200, 200},
	} {
		var got shifts
		for range count {
			got.join()
		}
		if got != want {
			t.Errorf("%d sandboxes are in shifts of %v, want %v", count, got, want)
		}
	}
}
