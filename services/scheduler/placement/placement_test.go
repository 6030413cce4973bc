package placement

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// sketch is what a host is made from.
type sketch struct {
	Beat     *hostv1.Heartbeat
	reserved load
	peakDisk uint32
	promised int32
}

func host(id string, changes ...func(*sketch)) *Host {
	s := &sketch{Beat: &hostv1.Heartbeat{FreeSlots: 10, FreeDiskMib: 1000, MemoryMib: 2048, Host: &gloveboxv1.Host{
		Id: id, Isolations: []string{"process"}, Templates: []*gloveboxv1.Template{{Name: "base"}}, Cpus: 2, CapacityMib: 4096, FreeMib: 1,
	}}}
	for _, change := range changes {
		change(s)
	}
	h := &Host{outlook: outlook{reserved: s.reserved, figures: figures{mostDisk: s.peakDisk}}, pools: []pool{{key: hashPool("key"), promised: s.promised}}}
	h.read(s.Beat)
	return h
}

func idle(*sketch) {}

func cordoned(h *sketch) { h.Beat.Cordon = &hostv1.Cordon{On: true} }

func warm(h *sketch) {
	h.Beat.Host.Pools = []*gloveboxv1.Pool{{Key: "other", Ready: 9}, {Key: "key", Ready: 1}}
}

func request() *Request {
	return &Request{Isolation: "process", Template: "base", MilliCpus: 2000, MemoryMib: 512, DiskMib: 100, PoolKey: "key"}
}

func TestACordonIsBlamedOnlyIfNoOtherHostWouldDo(t *testing.T) {
	unfit, full := func(h *sketch) { h.Beat.Host.Isolations = nil }, func(h *sketch) { h.Beat.Host.FreeMib = 0 }
	if d := Place([]*Host{host("a", cordoned), host("b", unfit)}, request()); !d.Impossible() || !strings.Contains(d.Explain(request()), "out of service") {
		t.Errorf("beside a host that is unfit: %s", d.Explain(request()))
	}
	if d := Place([]*Host{host("a", cordoned), host("b", full)}, request()); d.Host != nil || d.Impossible() {
		t.Errorf("beside a host that is full, the request should wait: %+v", d)
	}
}

func TestFilters(t *testing.T) {
	for _, c := range []struct {
		change     func(*sketch)
		reason     Reason
		impossible bool
		message    string
	}{
		{func(h *sketch) { h.Beat.Host.Isolations = []string{"microvm", "gvisor"} }, NoIsolation, true, "isolation process is not offered by any host; offered: gvisor, microvm"},
		{func(h *sketch) { h.Beat.Host.Isolations = nil }, NoIsolation, true, "none is offered"},
		{func(h *sketch) { h.Beat.Host.Templates = []*gloveboxv1.Template{{Name: "go"}, {Digest: "earlier"}} }, NoTemplate, true, "offered: go. Pass --template go"},
		{func(h *sketch) { h.Beat.Host.Cpus = 1 }, TooFewCPUs, true, "2 CPUs are more than any suitable host has; the most is 1. Pass --cpus 1 or less"},
		{func(h *sketch) { h.Beat.MemoryMib = 511 }, TooLittleMemory, true, "Pass --memory 511MiB"},
		{func(h *sketch) { h.Beat.Host.CapacityMib = 500 }, TooLittleMemory, true, "Pass --memory 500MiB"},
		{func(h *sketch) { h.Beat.FreeDiskMib = 99 }, TooLittleDisk, true, "Pass --disk 99MiB"},
		{func(h *sketch) { h.Beat.FreeDiskMib = 0 }, TooLittleDisk, true, "Leave out --disk"},
		{cordoned, Cordoned, true, "no host takes this sandbox now"},
		{func(h *sketch) { h.Beat.FreeDiskMib, h.peakDisk = 99, 100 }, DiskInUse, false, "disk space is in use"},
		{func(h *sketch) { h.reserved.disk = 901 }, DiskInUse, false, "disk space is in use"},
		{func(h *sketch) { h.Beat.Host.CommittedMib, h.reserved.memory = 3072, 513 }, MemoryCommitted, false, "memory is committed"},
		{func(h *sketch) { h.Beat.Host.CommittedMib = 1<<32 - 1 }, MemoryCommitted, false, "memory is committed"},
		{func(h *sketch) { h.Beat.Host.FreeMib = 0 }, MemoryInUse, false, "no memory is free"},
		{func(h *sketch) { h.reserved.sandboxes = 10 }, NoSlot, false, "limit on sandboxes"},
	} {
		d := Place([]*Host{host("a", c.change)}, request())
		if d.Host != nil || d.Losses[0].Reason != c.reason || d.Impossible() != c.impossible || !strings.Contains(d.Explain(request()), c.message) {
			t.Errorf("want %q; got %+v: %s", c.message, d, d.Explain(request()))
		}
	}
}

func TestASnapshotNeedsItsFormatAndItsTemplate(t *testing.T) {
	h := host("a", func(h *sketch) {
		h.Beat.Host.Templates[0].Digest = "sha256:aa"
		h.Beat.Host.Runtimes = []*gloveboxv1.Runtime{{Isolation: "gvisor", SnapshotFormat: "two"}, {Isolation: "process", SnapshotFormat: "one"}}
	})
	for _, c := range []struct{ template, format, digest, refusal string }{
		{"base", "one", "sha256:aa", ""},
		{"", "", "", ""},
		{"", "two", "", `its snapshot format is "two", and hosts with isolation process have "one"`},
		{"", "one", "sha256:bb", "template digest sha256:bb is not on any suitable host"},
	} {
		r := request()
		r.Template, r.SnapshotFormat, r.TemplateDigest = c.template, c.format, c.digest
		if d := Place([]*Host{h}, r); d.Impossible() != (c.refusal != "") || !strings.Contains(d.Explain(r), c.refusal) {
			t.Errorf("%+v: got %+v: %s", c, d, d.Explain(r))
		}
	}
}

func TestScorers(t *testing.T) {
	for name, c := range map[string]struct {
		winner, loser func(*sketch)
		reason        Reason
	}{
		"warm beats idle":      {func(h *sketch) { warm(h); h.Beat.Host.CommittedMib = 3584 }, idle, Cold},
		"a promised pool":      {warm, func(h *sketch) { warm(h); h.promised = 1 }, Cold},
		"reservations count":   {idle, func(h *sketch) { h.reserved.memory = 1 }, Busier},
		"a share, not a total": {func(h *sketch) { h.Beat.Host.CommittedMib, h.Beat.Host.CapacityMib = 2000, 64000 }, idle, Busier},
		"warm but full":        {idle, func(h *sketch) { warm(h); h.Beat.FreeSlots = 0 }, NoSlot},
	} {
		loser, winner := host("a", c.loser), host("b", c.winner)
		if d := Place([]*Host{loser, winner}, request()); d.Host != winner || !slices.Equal(d.Losses, []Loss{{loser, c.reason}}) {
			t.Errorf("%s: got %+v", name, d)
		}
	}
}

func TestAdviceComesFromTheClosestHosts(t *testing.T) {
	large := host("large", func(h *sketch) { h.Beat.Host.Isolations = []string{"gvisor"} })
	small := host("small", func(h *sketch) { h.Beat.MemoryMib = 256 })
	if got := Place([]*Host{large, small}, request()).Explain(request()); !strings.Contains(got, "the most is 256 MiB") {
		t.Error(got)
	}
	full := host("full", func(h *sketch) { h.Beat.FreeSlots = 0 })
	if Place([]*Host{large, small, full}, request()).Impossible() || Place(nil, request()).Impossible() {
		t.Error("waiting could help")
	}
}

func TestAHostIsChosenExactlyWhenOneFitsInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		upTo := func(most uint32) uint32 { return rapid.Uint32Range(0, most).Draw(t, "n") }
		var hosts, fitting []*Host
		anyWarm := false
		for i := range upTo(6) {
			committed, slots, ready, reserved := 512*upTo(8), upTo(3), upTo(1), load{sandboxes: int64(upTo(1)), memory: 512 * int64(upTo(2))}
			h := host(fmt.Sprint(i), warm, func(h *sketch) {
				h.Beat.Host.CommittedMib, h.Beat.FreeSlots, h.Beat.Host.Pools[1].Ready, h.reserved = committed, slots, ready, reserved
			})
			hosts = append(hosts, h)
			if int64(committed)+reserved.memory <= 3584 && int64(slots) > reserved.sandboxes {
				fitting, anyWarm = append(fitting, h), anyWarm || ready > 0
			}
		}
		d := Place(hosts, request())
		if (len(fitting) > 0 || d.Host != nil) && !slices.Contains(fitting, d.Host) || d.Warm != anyWarm {
			t.Fatalf("got %+v of %v", d, fitting)
		}
		if len(d.Losses) != len(hosts)-min(len(fitting), 1) {
			t.Fatalf("%d losses among %d hosts", len(d.Losses), len(hosts))
		}
		if Place(rapid.Permutation(hosts).Draw(t, "order"), request()).Host != d.Host {
			t.Fatal("the order of hosts changed the winner")
		}
	})
}

func TestAHostThatRefusesIsNamedOnlyIfNoOtherIsWorthWaitingFor(t *testing.T) {
	refusing := host("a", func(h *sketch) { h.Beat.Refusing = true })
	if d := Place([]*Host{refusing, host("b", func(h *sketch) { h.Beat.FreeSlots = 0 })}, request()); d.Host != nil || d.Impossible() {
		t.Errorf("beside a host that is full: %+v", d)
	}
	if d := Place([]*Host{refusing, host("b", cordoned)}, request()); d.Host != refusing {
		t.Errorf("beside a host that is cordoned: %+v", d)
	}
}
