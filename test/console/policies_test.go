package console

import "testing"

func TestPoliciesTemplatesAndSecrets(t *testing.T) {
	t.Parallel()
	play(t, "policies templates secrets")
}
