package console

import "testing"

func TestHarness(t *testing.T) {
	t.Parallel()
	play(t, "harness")
}
