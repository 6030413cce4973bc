package console

import "testing"

func TestHarnessAndFirstPage(t *testing.T) {
	t.Parallel()
	play(t, "harness weight")
}
