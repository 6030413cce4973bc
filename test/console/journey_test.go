package console

import "testing"

func TestJourneyAndRoles(t *testing.T) {
	t.Parallel()
	play(t, "journey roles")
}
