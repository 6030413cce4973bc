package console

import "testing"

func TestApprovalsAndArtifacts(t *testing.T) {
	t.Parallel()
	play(t, "approvals artifacts reading")
}
