package console

import "testing"

// An instance of its own, since its one host is cordoned. The specs run one after the other.
func TestHostsAndTenants(t *testing.T) {
	t.Parallel()
	s, _ := ownScene(t)
	s.play(t, "fleet")
}
