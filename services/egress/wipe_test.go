package egress

import (
	"testing"
	"time"
)

func TestAWipeForgetsAttemptsAndUpstreamConnections(t *testing.T) {
	r := newRig(t, "", public)
	g := r.guest("acme", "one")
	before := g.get("shop.example", "/", "200", "127.0.0.1")
	g.get("other.example", "/", "403", "")
	check(t, g.uplink.Close())
	remembered := func() bool {
		attempts, err := r.link.Attempts("one", time.Time{})
		check(t, err)
		return len(attempts) > 0
	}
	if !remembered() {
		t.Fatal("there is nothing to wipe")
	}
	check(t, r.link.Wipe(t.Context()))
	if after := r.guest("acme", "two").get("shop.example", "/", "200", "127.0.0.1"); remembered() || after == before {
		t.Errorf("the attempts are remembered: %v; the connection was %s and is %s", remembered(), before, after)
	}
}
