package console

import "testing"

func TestOverviewAndUsage(t *testing.T) {
	t.Parallel()
	play(t, "overview usage")
}
