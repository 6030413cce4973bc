package cluster

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/instance"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/test/cluster/history"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// fault is a harm, and the way to do it.
type fault struct {
	history.Fault
	// inflict returns what undoes it.
	inflict func(*testing.T) (heal func())
	// least is how long it lasts, if nothing else is waited for.
	least time.Duration
	// bites, if set, returns nil once it has had its effect.
	bites func(began time.Time) error
}

// brief is long enough for calls to time out, and too short to cost a lease.
const brief = 3 * time.Second

func (c *cluster) part(name string) *part {
	return c.parts[slices.IndexFunc(c.parts, func(p *part) bool { return p.name == name })]
}

// faultOf begins the description of one. A part with a twin must not be missed.
func faultOf(p *part, harm history.Harm) fault {
	single := p.host != "" || strings.HasPrefix(p.name, "postgres") || strings.HasPrefix(p.name, "vault")
	return fault{Fault: history.Fault{Harm: harm, Part: p.name, Host: p.host, Redundant: !single}, least: brief}
}

func (l *load) kill(name string) fault {
	p := l.part(name)
	f := faultOf(p, history.Killed)
	f.least, f.EndsEgress = time.Second, strings.HasPrefix(name, "egress")
	f.inflict = func(t *testing.T) func() {
		p.kill()
		return func() { start(t, p) }
	}
	return f
}

// terminate is a kill that gives the part its last word.
func (l *load) terminate(name string) fault {
	p, f := l.part(name), l.kill(name)
	f.Harm = history.Stopped
	f.inflict = func(t *testing.T) func() {
		p.signal(syscall.SIGTERM)
		<-p.process.Done()
		return func() { start(t, p) }
	}
	return f
}

func (l *load) pause(name string) fault {
	p := l.part(name)
	f := faultOf(p, history.Paused)
	f.inflict = func(*testing.T) func() {
		p.signal(syscall.SIGSTOP)
		return func() { p.signal(syscall.SIGCONT) }
	}
	return f
}

// partition cuts a part's machine off from those of one service, or without one from all.
func (l *load) partition(name, from string) fault {
	p := l.part(name)
	f := faultOf(p, history.Partitioned)
	if f.Part = p.machine.name; from != "" {
		f.Part += " from " + from
	}
	f.inflict = func(t *testing.T) func() {
		l.network.cut(t, p.machine, from)
		return func() { l.network.mend(t) }
	}
	return f
}

// outlasting makes a fault last for longer than a lease.
func outlasting(f fault) fault {
	f.least = lease + brief
	return f
}

// away keeps a fault of a host up until the API has given up its sandboxes, and the other hosts do all the work.
func (l *load) away(f fault) fault {
	f.Harm, f.Redundant = history.Away, true
	f.bites = func(time.Time) error {
		for _, n := range l.tenants {
			live, err := collect(n.admin[0].ListSandboxes(l.ctx, glovebox.SandboxFilter{}))
			if err != nil || slices.ContainsFunc(live, func(s *glovebox.SandboxInfo) bool { return s.HostId == f.Host }) {
				return errors.Join(errors.New(n.name+" still has a sandbox there"), err)
			}
		}
		return nil
	}
	return f
}

func (l *load) fillDisk(h *host) fault {
	f := faultOf(h.agent, history.DiskFull)
	f.Part, f.Redundant, f.least = h.agent.machine.name, true, 0
	f.inflict = func(t *testing.T) func() {
		ballast, err := os.Create(filepath.Join(h.disk, "ballast"))
		for block := make([]byte, 1<<20); err == nil; {
			_, err = ballast.Write(block)
		}
		if !errors.Is(err, syscall.ENOSPC) {
			t.Fatal(err)
		}
		return func() { stack.Check(t, errors.Join(ballast.Close(), os.Remove(ballast.Name()))) }
	}
	f.bites = func(began time.Time) (err error) {
		l.record.with(func(record *history.History) {
			if !record.Felt(h.id, began, now()) {
				err = errors.New("the host has refused nothing")
			}
		})
		return err
	}
	return f
}

// reboot is a loss of power: no process gets a last word, and what was in memory is gone.
func (l *load) reboot(h *host) fault {
	f := faultOf(h.agent, history.Rebooted)
	f.Part, f.EndsEgress, f.least = h.agent.machine.name, true, time.Second
	f.inflict = func(t *testing.T) func() {
		h.agent.kill()
		h.egress.kill()
		stack.Check(t, syscall.Unmount(filepath.Join(instance.RunRoot, h.id, "process"), syscall.MNT_DETACH))
		stack.Eventually(t, func() error {
			for pid, groups := range processes("cgroup") {
				if strings.Contains(groups, h.id) {
					_ = syscall.Kill(pid, syscall.SIGKILL)
				}
			}
			return removeHosts(h.id)
		})
		return func() {
			start(t, h.egress)
			start(t, h.agent)
		}
	}
	return f
}

// someFaults is the short form's.
func (l *load) someFaults() []fault {
	return []fault{
		l.kill("api-1"), l.kill("gate-1"), l.kill("ledger-1"), l.kill("postgres-1"), l.pause("scheduler-1"), l.partition("nats-1", ""),
		l.fillDisk(l.hosts[0]), l.away(l.partition("hostagent-2", "")),
	}
}

// allFaults kills, pauses and partitions every part, and adds those that only some parts can have, in an order that follows from the seed.
func (l *load) allFaults() (faults []fault) {
	for _, p := range l.parts {
		faults = append(faults, l.kill(p.name), l.pause(p.name))
		if !strings.HasPrefix(p.name, "egress") {
			faults = append(faults, l.partition(p.name, ""))
		}
	}
	random := rand.New(rand.NewPCG(l.seed, 0))
	anyOf := func(service string) string { return fmt.Sprint(service, "-", 1+random.IntN(2)) }
	anyHost := func() *host { return l.hosts[random.IntN(len(l.hosts))] }
	faults = append(faults,
		l.fillDisk(anyHost()), l.reboot(anyHost()),
		l.away(l.partition(anyHost().agent.name, "")), l.away(l.pause(anyHost().agent.name)),
		// None of these may cost a sandbox.
		l.terminate(anyOf("api")), l.terminate(anyOf("tools")), outlasting(l.pause("postgres-1")), outlasting(l.partition("postgres-1", "")),
		outlasting(l.partition(anyOf("api"), "nats")), outlasting(l.partition(anyOf("api"), "host")),
	)
	random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	return faults
}
