package egress

import (
	"io"
	"strings"
	"testing"
	"time"
)

func TestRebindingIsRefused(t *testing.T) {
	inward := []string{"127.0.0.1", "10.0.0.7", "169.254.169.254", "::1", "::ffff:192.168.0.1", "fe80::1", "fd00:ec2::254"}
	r := newRig(t, "", append([]string{public}, inward...)...)
	g := r.guest("acme", "one")
	g.get("shop.example", "/close", "200", "")
	for _, address := range inward {
		if reason := g.get("shop.example", "/", "403", "resolves to a"); strings.Contains(reason, address) {
			t.Errorf("%s gives the address away", reason)
		}
	}
	r.saw(strings.TrimSpace(strings.Repeat("shop.example ", 1+len(inward))), public+":80")
}

func TestARefusedNameIsNeverResolved(t *testing.T) {
	r := newRig(t, "", public)
	g := r.guest("acme", "one")
	g.get("loot.attacker.example", "/", "403", "")
	g.get("198.18.0.9", "/", "403", "IP address")
	r.saw("", "")
}

func TestNoPoolServesTwoTenants(t *testing.T) {
	r := newRig(t, "", public)
	connection := func(tenant, id string) string {
		return r.guest(tenant, id).get("shop.example", "/", "200", "127.0.0.1")
	}
	if first, rival, second := connection("acme", "one"), connection("rival", "two"), connection("acme", "three"); first == rival || first != second {
		t.Errorf("acme used %s and %s, and its rival %s", first, second, rival)
	}
}

func TestAnEvaluationErrorRefuses(t *testing.T) {
	r := newRig(t, "package glovebox.tenant\nx := 1 if input.port > 0\nx := 2 if input.port > 1\ndeny contains \"no\" if x == 3", public)
	r.guest("acme", "one").get("shop.example", "/", "503", "could not be evaluated")
	r.saw("", "")
}

func TestConnectionLimit(t *testing.T) {
	r := newRig(t, "", public)
	g := r.guest("acme", "one")
	for range maxConnections {
		g.dial("shop.example")
	}
	if _, err := io.ReadAll(g.dial("shop.example")); err == nil {
		t.Error("a connection past the limit was not reset")
	}
	if tried, err := r.link.Attempts("one", time.Time{}); err != nil || len(tried) != 1 || !strings.Contains(tried[0].Denial, "the limit") {
		t.Errorf("got %v, %v", tried, err)
	}
	r.guest("rival", "two").get("shop.example", "/", "200", "")
}
