package console

import "testing"

func TestSandboxes(t *testing.T) {
	t.Parallel()
	play(t, "sandboxes")
}
