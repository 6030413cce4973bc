package placement

import (
	"slices"
	"strings"
	"testing"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// held reads tenancy/state/tenant, and a final + for a host with a sandbox.
func held(how string) func(*sketch) {
	return func(h *sketch) {
		how, busy := strings.CutSuffix(how, "+")
		if busy {
			h.Beat.Host.Sandboxes = 1
		}
		if parts := strings.Split(how+"/", "/"); how != "" {
			h.Beat.Host.Dedication = &gloveboxv1.Dedication{Tenancy: parts[0], State: parts[1], Tenant: parts[2]}
		}
	}
}

func from(tenant string, strict bool) *Request {
	r := request()
	r.Tenant, r.Dedicated = tenant, strict
	return r
}

func TestDedicationRulesHostsOut(t *testing.T) {
	const none, shut = "no suitable host is empty", "takes no new sandbox for now"
	for _, c := range []struct{ host, strict, other string }{
		{"any/shared", "", ""},
		{"any/shared+", none, ""},
		{"drain/shared+", "", ""},
		{"shared/shared", "--tenancy any, drain or dedicated", ""},
		{"", "--tenancy any, drain or dedicated", ""},
		{"dedicated/vacant", "", "Pass --trust strict"},
		{"any/dedicated/acme+", "", ""},
		{"any/dedicated/rival", none, shut},
		{"any/wiping/acme", "", shut},
		{"any/wiping/rival", none, shut},
		{"any/wiping", none, shut},
		{"drain/draining/acme+", "still being emptied", shut},
		{"drain/draining/rival+", none, shut},
		{"any/of a later release", none, shut},
	} {
		for r, want := range map[*Request]string{from("acme", true): c.strict, from("acme", false): c.other} {
			d := Place([]*Host{host("a", held(c.host))}, r)
			if got := d.Explain(r); (d.Host == nil) != (want != "") || !strings.Contains(got, want) || strings.Contains(got, "rival") || d.Impossible() != strings.Contains(want, "--") {
				t.Errorf("%s, strict %v: got %+v: %s", c.host, r.Dedicated, d, got)
			}
		}
	}
}

func TestTheOrderOfPreference(t *testing.T) {
	emulated := func(h *sketch) {
		h.Beat.Host.Runtimes = []*gloveboxv1.Runtime{{Isolation: "process", Emulated: true}}
		held("any/shared")(h)
	}
	refusing := func(h *sketch) {
		h.Beat.Refusing = true
		held("any/dedicated/acme")(h)
	}
	for strict, order := range map[bool][]func(*sketch){
		true:  {held("any/dedicated/acme+"), held("dedicated/vacant"), held("any/shared"), emulated, held("drain/shared+"), refusing},
		false: {held("any/shared+"), held("any/dedicated/acme"), emulated, refusing},
	} {
		// The worse a host is, the better it does on warmth, load and id.
		var hosts []*Host
		for i, change := range slices.Backward(order) {
			var emulates bool
			busy := func(h *sketch) { h.Beat.Host.CommittedMib, emulates = uint32(100-i), h.Beat.Host.Runtimes != nil }
			best := host(string(rune('z'-i)), change, busy)
			hosts = append(hosts, best)
			if d := Place(hosts, from("acme", strict)); d.Host != best || d.Emulated != emulates {
				t.Errorf("strict %v: host %d lost: %+v", strict, i, d)
			}
			hosts[len(hosts)-1] = host(best.ID, change, busy, warm)
		}
	}
}

func TestARefusalGivesTheHostsReasons(t *testing.T) {
	lacking := func(reason string) *Host {
		return host(reason, func(h *sketch) {
			h.Beat.Host.Runtimes = []*gloveboxv1.Runtime{{Isolation: "gvisor", Unavailable: "no runsc"}, {Isolation: "microvm", Unavailable: reason}}
		})
	}
	r := request()
	r.Isolation = "microvm"
	const want = "isolation microvm is not offered by any host (no KVM; on another host: no monitor); offered: process"
	if got := Place([]*Host{lacking("no monitor"), lacking("no KVM"), lacking("no KVM"), host("old", idle)}, r).Explain(r); got != want {
		t.Error(got)
	}
}
